//go:build faults

package faults_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/test/testenv"
)

// supervisor starts a process again when it has exited, as a kubelet does. It looks only while the test waits.
type supervisor struct {
	t       *testing.T
	daemons []*daemon
}

type daemon struct {
	*testenv.Process
	args    []string
	started time.Time
	// earlier is the log of the processes before this one.
	earlier string
}

func (d *daemon) log() string { return d.earlier + d.Stderr() }

func (s *supervisor) start(args []string) *daemon {
	d := &daemon{Process: testenv.StartTare(s.t, args...), args: args, started: time.Now()}
	s.daemons = append(s.daemons, d)
	return d
}

func (s *supervisor) await(what string, holds func() bool) {
	s.t.Helper()
	const backOff = 2 * time.Second
	testenv.Patiently(s.t, what, func() bool {
		for _, d := range s.daemons {
			if !d.Ended() || time.Since(d.started) < backOff {
				continue
			}
			// Go exits with 2 on a panic, and Tare on a mistake in its settings.
			if exit := d.Wait(); exit > 1 {
				s.t.Fatalf("tare %s: exit %d", d.args[0], exit)
			}
			d.earlier = d.log()
			d.Process, d.started = testenv.StartTare(s.t, d.args...), time.Now()
		}
		return holds()
	})
}

// expect returns a function that waits until one of the daemons has logged the text, counting from now.
func (s *supervisor) expect(text string, daemons ...*daemon) (wait func()) {
	seen := map[*daemon]int{}
	for _, d := range daemons {
		seen[d] = len(d.log())
	}
	return func() {
		s.t.Helper()
		s.await("tare "+daemons[0].args[0]+" to log "+text, func() bool {
			return slices.ContainsFunc(daemons, func(d *daemon) bool { return strings.Contains(d.log()[seen[d]:], text) })
		})
	}
}

// awaitReady waits for /readyz, which for a collector means that a pass has succeeded since it started.
func (s *supervisor) awaitReady() {
	s.t.Helper()
	s.await("all to be ready", func() bool {
		return !slices.ContainsFunc(s.daemons, func(d *daemon) bool { return !ready(d.Process) })
	})
}

var listening = regexp.MustCompile(`msg=started listen=(\S+)`)

// ready is false too for a process that has not started to serve, or has ended.
func ready(p *testenv.Process) bool {
	address := listening.FindStringSubmatch(p.Stderr())
	if address == nil || p.Ended() {
		return false
	}
	reply, err := http.Get("http://" + address[1] + "/readyz")
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

func (s *supervisor) stop() {
	for _, d := range s.daemons {
		d.Stop()
	}
}
