package resize

import (
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/internal/rules/canary"
)

// podCache is the cache of pods.
type podCache interface {
	PodsOf(live.Owner) []*corev1.Pod
	PodOf(state live.Owner, name string) *corev1.Pod
}

// canaryCache keeps the state of each owner that has been asked about under the present plan.
// It reads all of an owner's replicas once, and after that those that change.
type canaryCache struct {
	cluster podCache

	mu    sync.Mutex
	run   int64
	known map[live.Owner]*cachedState
}

type cachedState struct {
	*canaryState
	// changed names the replicas that are yet to be added again.
	changed map[string]bool
}

// touch must hear of each change of a pod before the pass that the change causes.
func (cache *canaryCache) touch(pod *corev1.Pod) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	switch state := cache.known[live.OwnerOf(pod)]; {
	case state == nil:
	case state.restsOn[pod.Name]:
		delete(cache.known, live.OwnerOf(pod))
	default:
		state.changed[pod.Name] = true
	}
}

func (cache *canaryCache) judge(p *pass, pod *pod) canary.Siblings {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.known == nil || cache.run != p.snapshot.Run {
		cache.run, cache.known = p.snapshot.Run, map[live.Owner]*cachedState{}
	}
	id := live.OwnerOf(pod.object)
	state := cache.known[id]
	if state == nil || !state.expires.IsZero() && !p.now.Before(state.expires) {
		state = &cachedState{newCanaryState(), map[string]bool{}}
		cache.known[id] = state
		for _, replica := range cache.cluster.PodsOf(id) {
			state.add(p, replica)
		}
	}
	for name := range state.changed {
		if replica := cache.cluster.PodOf(id, name); replica != nil {
			state.add(p, replica)
		}
	}
	clear(state.changed)
	return state.judge(pod.proposal, p.now)
}
