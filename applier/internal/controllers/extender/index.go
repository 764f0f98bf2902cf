package extender

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/rules/placement"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// index is the cluster as the informers have told it, plus the reservations. Each event
// changes the counts by its own pods alone. Methods that start with set or drop take the lock.
type index struct {
	profileLabel string
	// packing is true if the score needs the loads of the nodes, and load, which is their sum.
	packing bool
	load    power.Load

	sync.RWMutex
	nodes    map[string]*node
	pods     map[types.UID]*occupant
	reserved map[types.UID]reservation
	// tracked has each namespace's policies, in the order of their names.
	tracked map[string][]*trackedPolicy
	// promotions counts the changes of a twin or a label that gave a node its full power back.
	promotions int
}

// node stays in the index while anything refers to it.
type node struct {
	known  bool
	labels map[string]string
	// twin is the name of the twin that power.Reading is from.
	twin      string
	power     power.Candidate
	occupants map[*occupant]struct{}
}

// occupant is a pod, and where it counts. A reservation counts as the pod on one of the nodes that were passed.
type occupant struct {
	pod  *corev1.Pod
	node string
	// cached is false for a pod that has a reservation, and that the informer has not told of.
	cached bool
}

// reservation adds to what is stored of one what only this leader needs.
type reservation struct {
	reservationV1
	// eviction is the latest that was made for the place.
	eviction freshEviction
}

func newIndex(profileLabel string) *index {
	return &index{
		profileLabel: profileLabel, nodes: map[string]*node{}, pods: map[types.UID]*occupant{},
		reserved: map[types.UID]reservation{}, tracked: map[string][]*trackedPolicy{},
	}
}

// change lets f change a node, and then forgets the node if nothing is left of it.
func (x *index) change(name string, f func(*node)) {
	n := x.nodes[name]
	if n == nil {
		n = &node{occupants: map[*occupant]struct{}{}}
		x.nodes[name] = n
	}
	if f(n); !n.known && n.twin == "" && len(n.occupants) == 0 {
		delete(x.nodes, name)
		x.eachPolicy(func(b *trackedPolicy) { delete(b.ranks, n) })
	}
}

func (x *index) count(o *occupant, n *node, delta int) {
	x.weigh(o.pod, n, delta)
	for _, b := range x.tracked[o.pod.Namespace] {
		b.add(o.pod, n, delta)
	}
}

// put replaces what is known of a pod. nil forgets it.
func (x *index) put(uid types.UID, o *occupant) {
	if old := x.pods[uid]; old != nil && old.node != "" {
		x.change(old.node, func(n *node) {
			x.count(old, n, -1)
			delete(n.occupants, old)
		})
	}
	if o == nil {
		delete(x.pods, uid)
		return
	}
	if x.pods[uid] = o; o.node != "" {
		x.change(o.node, func(n *node) {
			x.count(o, n, +1)
			n.occupants[o] = struct{}{}
		})
	}
}

func (x *index) setPod(pod *corev1.Pod) {
	x.Lock()
	defer x.Unlock()
	node := pod.Spec.NodeName
	if node == "" {
		node = x.reserved[pod.UID].Node
	} else {
		delete(x.reserved, pod.UID)
	}
	x.put(pod.UID, &occupant{pod: pod, node: node, cached: true})
}

func (x *index) dropPod(pod *corev1.Pod) {
	x.Lock()
	defer x.Unlock()
	delete(x.reserved, pod.UID)
	x.put(pod.UID, nil)
}

// bound reports whether the informer has told of a pod's binding.
func (x *index) bound(uid types.UID) bool {
	o := x.pods[uid]
	return o != nil && o.cached && o.pod.Spec.NodeName != ""
}

func (x *index) setReservation(pod *corev1.Pod, r reservationV1) {
	x.Lock()
	defer x.Unlock()
	if x.bound(pod.UID) {
		return
	}
	next := occupant{pod: pod, node: r.Node}
	if o := x.pods[pod.UID]; o != nil && o.cached {
		next.pod, next.cached = o.pod, true
	}
	x.reserved[pod.UID] = reservation{r, x.reserved[pod.UID].eviction}
	x.put(pod.UID, &next)
}

func (x *index) setEviction(uid types.UID, e freshEviction) {
	x.Lock()
	defer x.Unlock()
	if r, held := x.reserved[uid]; held {
		x.reserved[uid] = reservation{r.reservationV1, e}
	}
}

func (x *index) dropReservation(uid types.UID) {
	x.Lock()
	defer x.Unlock()
	if _, held := x.reserved[uid]; !held {
		return
	}
	delete(x.reserved, uid)
	if o := x.pods[uid]; o.cached {
		x.put(uid, &occupant{pod: o.pod, cached: true})
	} else {
		x.put(uid, nil)
	}
}

// rivals counts the reservations in a pod's namespace whose end may let it take a place.
func (x *index) rivals(pod *corev1.Pod) (n int) {
	for uid, r := range x.reserved {
		if r.Namespace == pod.Namespace && uid != pod.UID && (r.Nominated || placement.Outranks(pod, x.pods[uid].pod)) {
			n++
		}
	}
	return n
}

// setEvicted has a pod count as leaving before the informer tells of it, or a second one could be evicted for the same place.
func (x *index) setEvicted(uid types.UID, at time.Time) {
	x.Lock()
	defer x.Unlock()
	if o := x.pods[uid]; o != nil {
		leaving := *o.pod
		leaving.DeletionTimestamp = &metav1.Time{Time: at}
		x.put(uid, &occupant{pod: &leaving, node: o.node, cached: o.cached})
	}
}

func (x *index) reservations() map[types.UID]reservationV1 {
	x.RLock()
	defer x.RUnlock()
	all := make(map[types.UID]reservationV1, len(x.reserved))
	for uid, r := range x.reserved {
		all[uid] = r.reservationV1
	}
	return all
}
