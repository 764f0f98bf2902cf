package resize

import (
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/live"
)

// members is the cache of pods.
type members interface {
	PodsOf(live.Family) []*corev1.Pod
	Member(f live.Family, name string) *corev1.Pod
}

// families keeps the sum of each family that has been asked about under the present plan.
// It reads all of a family's replicas once, and after that those that change.
type families struct {
	cluster members

	mu    sync.Mutex
	run   int64
	known map[live.Family]*followed
}

type followed struct {
	*family
	// changed names the replicas that are yet to be added again.
	changed map[string]bool
}

// touch must hear of each change of a pod before the pass that the change causes.
func (fs *families) touch(pod *corev1.Pod) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	switch f := fs.known[live.FamilyOf(pod)]; {
	case f == nil:
	case f.witnesses[pod.Name]:
		delete(fs.known, live.FamilyOf(pod))
	default:
		f.changed[pod.Name] = true
	}
}

func (fs *families) judge(p *pass, pod *pod) verdict {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.known == nil || fs.run != p.snapshot.Run {
		fs.run, fs.known = p.snapshot.Run, map[live.Family]*followed{}
	}
	id := live.FamilyOf(pod.object)
	f := fs.known[id]
	if f == nil || !f.expires.IsZero() && !p.now.Before(f.expires) {
		f = &followed{newFamily(), map[string]bool{}}
		fs.known[id] = f
		for _, replica := range fs.cluster.PodsOf(id) {
			f.add(p, replica)
		}
	}
	for name := range f.changed {
		if replica := fs.cluster.Member(id, name); replica != nil {
			f.add(p, replica)
		}
	}
	clear(f.changed)
	return f.judge(pod.proposal, p.now)
}
