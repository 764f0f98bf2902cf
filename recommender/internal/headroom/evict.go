package headroom

import (
	"cmp"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// Eviction is the plan for a node that doesn't fit. Both lists are of indexes into its pods.
type Eviction struct {
	// Evict are the pods without which the node fits, in order.
	Evict []int
	// Reserve are the next candidates, for when an eviction is refused.
	Reserve []int
}

var evictionOrder = []model.Ranking{model.RankLow, model.RankMedium, model.RankHigh}

// Eviction picks pods until memory fits, and then until CPU does. If a resource
// is short even without all its candidates, none is evicted for it.
func (n Node) Eviction() Eviction {
	var e Eviction
	for _, r := range []model.Resource{model.Memory, model.CPU} {
		fitsWithout := func(gone []int) bool {
			return n.totalWithout(slices.Concat(e.Evict, gone)).Get(r) <= n.Allocatable.Get(r)
		}
		candidates := slices.DeleteFunc(n.candidates(r), func(i int) bool { return slices.Contains(e.Evict, i) })
		if fitsWithout(nil) || !fitsWithout(candidates) {
			continue
		}
		taken := 1
		for !fitsWithout(candidates[:taken]) {
			taken++
		}
		e.Evict = append(e.Evict, candidates[:taken]...)
		e.Reserve = slices.DeleteFunc(e.Reserve, func(i int) bool { return slices.Contains(candidates, i) })
		e.Reserve = append(e.Reserve, candidates[taken:]...)
	}
	return e
}

// candidates lists the pods that may go for lack of r: lowest ranking first, then the better move or the larger spike.
func (n Node) candidates(r model.Resource) []int {
	var candidates []int
	for i, pod := range n.Pods {
		if pod.Evictable[r] && slices.Contains(evictionOrder, pod.Ranking) {
			candidates = append(candidates, i)
		}
	}
	slices.SortFunc(candidates, func(i, j int) int {
		a, b := &n.Pods[i], &n.Pods[j]
		better := cmp.Compare(b.Spike[r], a.Spike[r])
		if n.excess != nil {
			better = betterMove(a, b, r, n.excess.Get(r))
		}
		return cmp.Or(
			cmp.Compare(slices.Index(evictionOrder, a.Ranking), slices.Index(evictionOrder, b.Ranking)),
			better,
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
		)
	})
	return candidates
}

// Frees is how far the total of the node's layout falls without some pods.
func (n Node) Frees(all Layout, gone ...int) model.Resources {
	return all.Total.Beyond(n.totalWithout(gone))
}

func (n Node) totalWithout(gone []int) model.Resources {
	rest := Node{Allocatable: n.Allocatable, Strategy: n.Strategy}
	for i, pod := range n.Pods {
		if !slices.Contains(gone, i) {
			rest.Pods = append(rest.Pods, pod)
		}
	}
	return rest.Layout().Total
}
