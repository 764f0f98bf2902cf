package sim

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// amount is millicores and bytes.
type amount struct{ cpu, memory int64 }

func amountOf(list corev1.ResourceList) amount {
	return amount{list.Cpu().MilliValue(), list.Memory().Value()}
}

func (a amount) plus(b amount) amount  { return amount{a.cpu + b.cpu, a.memory + b.memory} }
func (a amount) minus(b amount) amount { return amount{a.cpu - b.cpu, a.memory - b.memory} }
func (a amount) within(b amount) bool  { return a.cpu <= b.cpu && a.memory <= b.memory }

type grant struct {
	node string
	amount
}

// ledger tracks what each node has granted. The pods' statuses lag, so two resizes would be given the same room.
type ledger struct {
	allocatable map[string]amount

	mu      sync.Mutex
	granted map[string]amount // by node
	grants  map[string]grant  // by pod
}

func newLedger(nodes []Node) *ledger {
	l := &ledger{allocatable: map[string]amount{}, granted: map[string]amount{}, grants: map[string]grant{}}
	for _, node := range nodes {
		l.allocatable[node.Name] = amountOf(node.Allocatable)
	}
	return l
}

func (l *ledger) has(node string) bool {
	_, ok := l.allocatable[node]
	return ok
}

// admit grants a running pod the requests in its spec, or returns the reason why that is pending.
func (l *ledger) admit(key string, pod *corev1.Pod) (pending string) {
	var running, wanted amount
	for container, status := range longRunning(pod) {
		running = running.plus(amountOf(status.AllocatedResources))
		wanted = wanted.plus(amountOf(container.Resources.Requests))
	}
	node := pod.Spec.NodeName

	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(key)
	switch {
	case wanted.within(running):
	case !wanted.within(l.allocatable[node]):
		pending, wanted = corev1.PodReasonInfeasible, running
	case !wanted.plus(l.granted[node]).within(l.allocatable[node]):
		pending, wanted = corev1.PodReasonDeferred, running
	}
	l.grants[key] = grant{node, wanted}
	l.granted[node] = l.granted[node].plus(wanted)
	return pending
}

func (l *ledger) release(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(key)
}

func (l *ledger) remove(key string) {
	if g, ok := l.grants[key]; ok {
		l.granted[g.node] = l.granted[g.node].minus(g.amount)
		delete(l.grants, key)
	}
}
