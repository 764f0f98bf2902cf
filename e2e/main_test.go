// Package e2e_test runs the tare binary, as a user would, against real services.
package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// output may be read while the process writes.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

type process struct {
	cmd            *exec.Cmd
	stdout, stderr output
}

// start runs tare with none of the developer's own cluster or settings in its environment.
func start(t *testing.T, args ...string) *process {
	t.Helper()
	p := &process{cmd: exec.Command(testenv.Binary(t), args...)}
	p.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if p.cmd.ProcessState == nil {
			p.stop()
		}
		if t.Failed() {
			t.Logf("tare %s:\n%s", args[0], &p.stderr)
		}
	})
	return p
}

func (p *process) wait() int {
	_ = p.cmd.Wait()
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) stop() int {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	return p.wait()
}

// logged waits for the log to match, and returns the first group.
func (p *process) logged(t *testing.T, pattern string) string {
	t.Helper()
	var match []string
	testenv.Eventually(t, "the log to match "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.stderr.String())
		return match != nil
	})
	return match[len(match)-1]
}

func (p *process) get(t *testing.T, path string) (int, string) {
	t.Helper()
	return get(t, "http://"+p.logged(t, `msg=started listen=(\S+)`)+path)
}

func get(t *testing.T, url string) (int, string) {
	t.Helper()
	reply, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	body, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(body)
}

// tare runs a command that must succeed, and returns what it printed.
func tare(t *testing.T, args ...string) string {
	t.Helper()
	p := start(t, args...)
	if code := p.wait(); code != 0 {
		t.Fatalf("tare %s: exit %d", strings.Join(args, " "), code)
	}
	return p.stdout.String()
}

// rows maps a workload's name to its row.
type rows map[string]map[string]any

func parseRows(t *testing.T, text string) rows {
	t.Helper()
	var list []map[string]any
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		t.Fatal(err)
	}
	byName := rows{}
	for _, row := range list {
		byName[row["workload"].(string)] = row
	}
	if len(byName) != len(list) {
		t.Fatalf("a workload has several rows: %s", text)
	}
	return byName
}

func query[T any](t *testing.T, database, sql string) T {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	var result T
	if err := conn.QueryRow(ctx, sql).Scan(&result); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return result
}
