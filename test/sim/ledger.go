package sim

import (
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

type grant struct {
	node string
	model.Resources
}

// ledger tracks what each node has granted. The pods' statuses lag, so two resizes would be given the same room.
type ledger struct {
	mu          sync.Mutex
	allocatable map[string]model.Resources
	granted     map[string]model.Resources // by node
	grants      map[string]grant           // by pod
}

func newLedger(nodes []Node) *ledger {
	l := &ledger{allocatable: map[string]model.Resources{}, granted: map[string]model.Resources{}, grants: map[string]grant{}}
	for _, node := range nodes {
		l.add(node.Name, kube.Resources(node.Allocatable))
	}
	return l
}

// add returns how many nodes there are now.
func (l *ledger) add(node string, allocatable model.Resources) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.allocatable[node] = allocatable
	return len(l.allocatable)
}

func (l *ledger) has(node string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, ok := l.allocatable[node]
	return ok
}

// admit grants a running pod the requests in its spec, or returns the reason why that is pending.
func (l *ledger) admit(key string, pod *corev1.Pod) (pending string) {
	var running, wanted model.Resources
	for container, status := range longRunning(pod) {
		running = running.Add(kube.Resources(status.AllocatedResources))
		wanted = wanted.Add(kube.Resources(container.Resources.Requests))
	}
	node := pod.Spec.NodeName

	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(key)
	switch {
	case wanted.Within(running):
	case !wanted.Within(l.allocatable[node]):
		pending, wanted = corev1.PodReasonInfeasible, running
	case !wanted.Add(l.granted[node]).Within(l.allocatable[node]):
		pending, wanted = corev1.PodReasonDeferred, running
	}
	l.grants[key] = grant{node, wanted}
	l.granted[node] = l.granted[node].Add(wanted)
	return pending
}

func (l *ledger) release(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(key)
}

func (l *ledger) remove(key string) {
	if g, ok := l.grants[key]; ok {
		l.granted[g.node] = l.granted[g.node].Sub(g.Resources)
		delete(l.grants, key)
	}
}
