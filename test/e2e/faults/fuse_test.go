//go:build faults

package faults_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tare-k8s/tare/test/testenv"
)

// fuse kills a process at one of its own steps. A delay would mostly hit start-up or idle time, and differently under each load.
type fuse struct {
	// at counts steps from 1; 0 is never.
	at int64
	// sent lets that step reach the server, so that only its reply is lost.
	sent bool

	steps   atomic.Int64
	process *testenv.Process
	started chan struct{}
	// inTransaction says that the fatal step was part of an open transaction.
	inTransaction atomic.Bool
}

func newFuse(at int, sent bool) *fuse {
	return &fuse{at: int64(at), sent: sent, started: make(chan struct{})}
}

func (f *fuse) start(t *testing.T, args []string) *testenv.Process {
	f.process = testenv.StartTare(t, args...)
	close(f.started)
	return f.process
}

// step calls send if the step is to reach the server, and reports whether the process lives.
func (f *fuse) step(inTransaction bool, send func()) bool {
	n := f.steps.Add(1)
	if f.at == 0 || n < f.at {
		send()
		return true
	}
	if n == f.at {
		if f.inTransaction.Store(inTransaction); f.sent {
			send()
		}
		<-f.started
		f.process.Kill()
	}
	return false
}

// database returns a URL that leads to the same database. Each write to its socket is a step.
func (f *fuse) database(t *testing.T, target string) string {
	return relay(t, target, func(_ []byte, inTransaction bool, send func()) bool { return f.step(inTransaction, send) })
}

// cluster returns a kubeconfig. Each change is a step, and they pass one by one, so none is under way after the kill.
func (f *fuse) cluster(t *testing.T, kube *testenv.Kube) string {
	var turn sync.Mutex
	return kube.Front(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !isChange(r) {
			server.ServeHTTP(w, r)
			return
		}
		turn.Lock()
		defer turn.Unlock()
		reply := httptest.NewRecorder()
		if f.step(false, func() { server.ServeHTTP(reply, r) }) {
			pass(w, reply, reply.Body.Bytes())
		}
	})
}

// isChange reports whether a request writes to a pod, a node or a twin's spec.
func isChange(r *http.Request) bool {
	path := r.URL.Path
	return r.Method != http.MethodGet && !strings.HasSuffix(path, "/status") &&
		(strings.Contains(path, "/pods") || strings.Contains(path, "/nodes") || strings.Contains(path, "/nodetwins"))
}

func pass(w http.ResponseWriter, reply *httptest.ResponseRecorder, body []byte) {
	for _, header := range []string{"Content-Type", "Content-Encoding"} {
		w.Header()[header] = reply.Header()[header]
	}
	w.WriteHeader(reply.Code)
	_, _ = w.Write(body)
}
