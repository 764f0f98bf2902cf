package testenv

import (
	"bytes"
	"cmp"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tare-k8s/tare/internal/store/localpg/child"
)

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

// Process is a started program, whose output a test can read.
type Process struct {
	cmd            *exec.Cmd
	child          *child.Process
	stdout, stderr output
}

// StartTare runs tare outside the checkout, with none of the developer's own cluster or settings in its environment.
func StartTare(t testing.TB, args ...string) *Process {
	t.Helper()
	return startProcess(t, exec.Command(Binary(t), args...))
}

// StartProgram runs another program, with the command's own variables.
func StartProgram(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	return startProcess(t, cmd, cmd.Env...)
}

// startProcess gives the command a PATH and an empty HOME, and else only the given variables.
func startProcess(t testing.TB, cmd *exec.Cmd, variables ...string) *Process {
	t.Helper()
	p := &Process{cmd: cmd}
	home := t.TempDir()
	p.cmd.Dir = cmp.Or(cmd.Dir, home)
	p.cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}, variables...)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	var err error
	p.child, err = child.Start(cmd, syscall.SIGTERM)
	must(t, err)
	t.Cleanup(func() {
		p.Stop()
		if t.Failed() {
			t.Logf("%s %s:\n%s", filepath.Base(cmd.Path), cmd.Args[1], &p.stderr)
		}
	})
	return p
}

// Stdout is what it has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what it has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Wait returns the exit status.
func (p *Process) Wait() int {
	<-p.child.Done()
	return p.cmd.ProcessState.ExitCode()
}

// Ended reports whether it has exited, so that a test need not wait for what can no longer come.
func (p *Process) Ended() bool {
	select {
	case <-p.child.Done():
		return true
	default:
		return false
	}
}

// Stop sends SIGTERM, and returns the exit status.
func (p *Process) Stop() int {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill sends SIGKILL, and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Signal sends a signal, such as SIGSTOP, to a process that may have ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Logged waits for the log to match, and returns the first group.
func (p *Process) Logged(t testing.TB, pattern string) string {
	t.Helper()
	var match []string
	Eventually(t, "the log to match "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.stderr.String())
		return match != nil
	})
	return match[len(match)-1]
}

// Get fetches a path from the address in --listen.
func (p *Process) Get(t testing.TB, path string) (int, string) {
	t.Helper()
	return Get(t, "http://"+p.Logged(t, `msg=started listen=(\S+)`)+path)
}

// Succeeds waits for the process to end, with status 0.
func (p *Process) Succeeds(t testing.TB) {
	t.Helper()
	Eventually(t, p.cmd.Args[1]+" to end", p.Ended)
	if status := p.Wait(); status != 0 {
		t.Fatalf("%s: exit %d", p.cmd, status)
	}
}

// AwaitReady waits for what the chart's readiness probe does.
func (p *Process) AwaitReady(t testing.TB) {
	t.Helper()
	Eventually(t, p.cmd.Args[1]+" to be ready", func() bool {
		if p.Ended() {
			t.Fatalf("%s: exit %d", p.cmd, p.Wait())
		}
		if !strings.Contains(p.Stderr(), "msg=started") {
			return false
		}
		status, _ := p.Get(t, "/readyz")
		return status == http.StatusOK
	})
}

// Tare runs a command that must succeed, and returns what it printed.
func Tare(t testing.TB, args ...string) string {
	t.Helper()
	p := StartTare(t, args...)
	if code := p.Wait(); code != 0 {
		t.Fatalf("tare %s: exit %d", strings.Join(args, " "), code)
	}
	return p.stdout.String()
}
