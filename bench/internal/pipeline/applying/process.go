package applying

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/internal/store/localpg/child"
)

const patience = 10 * time.Minute

// process is a running `tare apply`.
type process struct {
	*child.Process
	pid          int
	url, logPath string
}

func start(ctx context.Context, r rig.Rig, kubeconfig, database string) (*process, error) {
	var addresses [2]string
	for i := range addresses {
		address, err := child.FreeAddress()
		if err != nil {
			return nil, err
		}
		addresses[i] = address
	}
	log, err := os.Create(filepath.Join(r.Dir, "applier.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := r.Command(ctx, "apply", "--kubeconfig", kubeconfig, "--database-url", database, "--listen", addresses[0],
		"--own-namespace", "default", "--leader-elect=false", "--evict", "--load-taint", "--qos", "--placement", "--extender-listen", addresses[1])
	cmd.Stderr = log
	started, err := child.Start(cmd, syscall.SIGTERM)
	if err != nil {
		return nil, err
	}
	return &process{Process: started, pid: cmd.Process.Pid, url: "http://" + addresses[0], logPath: log.Name()}, nil
}

// await polls until done returns nil.
func (p *process) await(ctx context.Context, what string, done func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := done()
		if err == nil {
			return nil
		}
		select {
		case <-p.Done():
			return fmt.Errorf("the applier ended:\n%s", child.LogTail(p.logPath))
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w: %w\n%s", what, ctx.Err(), err, child.LogTail(p.logPath))
		case <-time.After(time.Second):
		}
	}
}
