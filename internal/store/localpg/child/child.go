// Package child runs servers as child processes that stop in an orderly way.
// On Linux they also end when their parent does, however it dies.
package child

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Process is a started command.
type Process struct {
	process *os.Process
	stop    syscall.Signal
	done    chan struct{}
	err     error
}

// Start starts cmd. The signal ends it, on Stop or when this process dies.
func Start(cmd *exec.Cmd, stop syscall.Signal) (*Process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// A group of its own keeps Ctrl-C away, so that the parent chooses the order of shutdown.
	cmd.SysProcAttr.Setpgid = true
	signalOnParentDeath(cmd.SysProcAttr, stop)

	p := &Process{stop: stop, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the signal when the forking thread ends, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	p.process = cmd.Process
	return p, nil
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait blocks until the process has ended, and returns an error unless its status was 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop signals the process, kills it if it is still there after grace, and returns what Wait does.
func (p *Process) Stop(grace time.Duration) error {
	// Signalling fails only when the process is gone already.
	_ = p.process.Signal(p.stop)
	select {
	case <-p.done:
	case <-time.After(grace):
		_ = p.process.Kill()
	}
	return p.Wait()
}

// FreePort returns the preferred loopback port if it is free, else any free one.
// For the next minute, Linux gives that one only to a server that asks for it by number.
func FreePort(preferred int) (int, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: preferred})
	if err != nil && preferred != 0 {
		return FreePort(0)
	}
	if err != nil {
		return 0, fmt.Errorf("find a free loopback port: %w", err)
	}
	if preferred == 0 {
		reserve(l)
	}
	return l.Addr().(*net.TCPAddr).Port, StopListening(l)
}

// StopListening closes a listener so that its port is free at once.
// Close alone leaves it listening in any child that is between its fork and its exec.
func StopListening(l *net.TCPListener) error {
	if socket, err := l.SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
	}
	return l.Close()
}

// reserve leaves a connection in TIME_WAIT on the listener's port, which the side that closes first does.
// After a failure the port is still free, only not held.
func reserve(l *net.TCPListener) {
	client, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		return
	}
	defer client.Close()
	if server, err := l.Accept(); err == nil {
		_ = server.Close()
	}
}

// LogTail returns the last lines of a log file, for an error message.
func LogTail(path string) string {
	const keep = 15
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
