package extender

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// book is a policy and its pods.
type book struct {
	*placement.Policy
	// revision changes with the spec.
	revision string
	// invalid is why the policy can't be followed. Only its pod selector is then in force.
	invalid   error
	occupancy *placement.Occupancy
	// moves counts the times that new labels took a node to another rank.
	moves int
	// ranks spares a request the matching of thousands of nodes' labels, the larger part of a decision.
	ranks map[*node]int
}

func (b *book) rank(n *node) int {
	if rank, held := b.ranks[n]; held {
		return rank
	}
	return b.Rank(n.labels)
}

func (b *book) add(pod *corev1.Pod, n *node, delta int) { b.occupancy.Add(pod, n.labels, delta) }

// newBook returns nil if not even the pod selector can be read: such a policy governs nothing.
func newBook(object *scheduling.ResourcePolicy) *book {
	entry := policies.NewEntry(object)
	if entry.Policy == nil {
		return nil
	}
	return &book{Policy: entry.Policy, revision: revision(object), invalid: entry.Invalid, occupancy: placement.NewOccupancy(entry.Policy)}
}

func revision(object *scheduling.ResourcePolicy) string {
	return fmt.Sprint(object.UID, "/", object.Generation)
}

// setPolicy counts the pods afresh, unless only the status has changed.
func (x *index) setPolicy(object *scheduling.ResourcePolicy) {
	x.Lock()
	defer x.Unlock()
	current := revision(object)
	if slices.ContainsFunc(x.books[object.Namespace], func(b *book) bool { return b.Name == object.Name && b.revision == current }) {
		return
	}
	b := newBook(object)
	if x.shelve(object, b); b == nil {
		return
	}
	b.ranks = make(map[*node]int, len(x.nodes))
	for _, n := range x.nodes {
		b.ranks[n] = b.Rank(n.labels)
	}
	for _, o := range x.pods {
		if o.node != "" && o.pod.Namespace == object.Namespace {
			b.add(o.pod, x.nodes[o.node], +1)
		}
	}
}

func (x *index) dropPolicy(object *scheduling.ResourcePolicy) {
	x.Lock()
	defer x.Unlock()
	x.shelve(object, nil)
}

// shelve replaces an object's book, or with nil removes it.
func (x *index) shelve(object *scheduling.ResourcePolicy, b *book) {
	books := slices.DeleteFunc(x.books[object.Namespace], func(b *book) bool { return b.Name == object.Name })
	if b != nil {
		books = append(books, b)
	}
	slices.SortFunc(books, func(a, b *book) int { return strings.Compare(a.Name, b.Name) })
	if x.books[object.Namespace] = books; len(books) == 0 {
		delete(x.books, object.Namespace)
	}
}

func (x *index) eachBook(f func(*book)) {
	for _, books := range x.books {
		for _, b := range books {
			f(b)
		}
	}
}

// governing lists the policies that select a pod.
func (x *index) governing(pod *corev1.Pod) (books []*book) {
	for _, b := range x.books[pod.Namespace] {
		if b.Governs(pod) {
			books = append(books, b)
		}
	}
	return books
}

func (x *index) governed(pod *corev1.Pod) bool {
	x.RLock()
	defer x.RUnlock()
	return len(x.governing(pod)) > 0
}
