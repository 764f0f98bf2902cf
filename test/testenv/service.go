package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tare-k8s/tare/internal/store/localpg/child"
)

const (
	// startTimeout is generous because many test packages start servers at once on small machines.
	startTimeout = 3 * time.Minute
	pollInterval = 100 * time.Millisecond
)

var errPortTaken = errors.New("another process took the port")

// service is a server, logging to a file.
type service struct {
	name    string
	logPath string
	args    []string
	process *child.Process
}

func startService(dir, name string, args ...string) (*service, error) {
	program, err := Tool(name)
	if err != nil {
		return nil, err
	}
	return startProgram(dir, program, args...)
}

func startProgram(dir, program string, args ...string) (*service, error) {
	name := filepath.Base(program)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	logFile, err := os.Create(filepath.Join(dir, name+".log"))
	if err != nil {
		return nil, err
	}
	defer logFile.Close()

	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, logFile, logFile
	// The data is thrown away, so a graceful stop would only cost time.
	process, err := child.Start(cmd, syscall.SIGKILL)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return &service{name: name, logPath: logFile.Name(), args: args, process: process}, nil
}

func (s *service) stop() {
	_ = s.process.Stop(time.Second) // Always "killed".
}

// await polls until ready returns nil. It stops the service if that never happens.
func (s *service) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := ready(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-s.process.Done():
			tail := child.LogTail(s.logPath)
			if strings.Contains(tail, "address already in use") {
				return fmt.Errorf("start %s: %w", s.name, errPortTaken)
			}
			return fmt.Errorf("%s ended while starting:\n%s", s.name, tail)
		case <-ctx.Done():
			s.stop()
			return fmt.Errorf("wait for %s: %w: %w\n%s", s.name, ctx.Err(), err, child.LogTail(s.logPath))
		case <-time.After(pollInterval):
		}
	}
}

// onFreePort calls start with a free loopback port, and again with another if it was taken in the meantime.
func onFreePort(start func(port int) error) error {
	for attempt := 1; ; attempt++ {
		port, err := child.FreePort(0)
		if err != nil {
			return err
		}
		if err := start(port); !errors.Is(err, errPortTaken) || attempt == 5 {
			return err
		}
	}
}
