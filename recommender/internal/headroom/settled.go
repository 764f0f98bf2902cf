package headroom

import (
	"cmp"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// A node whose needs exceed it is only more likely to be saturated, and a move has a cost too. So a pod is moved
// when the needs pass farAbove of the node, or when the usage that is expected soon passes nearlyFull of it.
const (
	farAbove   = 1.15
	nearlyFull = 0.9
)

// Triage is Ration for settled requests. In a resource that is short, the room that shrinks free goes to whole raises,
// the neediest first, so that few pods are written to. All of it is given out, since the scheduler would fill it.
func (n Node) Triage(wanted Layout) [][]model.Size {
	type raise struct {
		request      *model.Resources
		asked, lacks model.Amount
	}
	sizes := make([][]model.Size, len(n.Pods))
	for i, pod := range n.Pods {
		sizes[i] = pod.Sizes()
	}
	for _, r := range model.AllResources {
		var raises []raise
		free := n.Allocatable.Get(r)
		for i, pod := range n.Pods {
			for j := range sizes[i] {
				request, target := &sizes[i][j].Requests, wanted.Sizes[i][j].Requests.Get(r)
				if current := request.Get(r); target > current {
					raises = append(raises, raise{request, target - current, pod.Demands[j][r].Need - current})
				} else if wanted.Total.Get(r) > n.Allocatable.Get(r) {
					request.Set(r, target)
				}
			}
			free -= pod.Footprint(sizes[i]).Get(r)
		}
		slices.SortStableFunc(raises, func(a, b raise) int { return cmp.Compare(b.lacks, a.lacks) })
		for _, raise := range raises {
			granted := min(raise.asked, max(free-free%r.Step(), 0))
			raise.request.Set(r, raise.request.Get(r)+granted)
			free -= granted
		}
	}
	return sizes
}

// AtNeed is the node with each settled request at its need. Its pods may be evicted only for a resource that is at risk.
// Unless patient is set for a resource, any excess is a risk.
func (n Node) AtNeed(patient model.PerResource[bool]) (needy Node, atRisk model.PerResource[bool]) {
	needy = n.pinned(func(d sizing.Demand) model.Amount { return d.Need })
	needs, expected := needy.Layout().Total, n.pinned(func(d sizing.Demand) model.Amount { return d.Expected }).Layout().Total
	for _, r := range model.AllResources {
		need, has := float64(needs.Get(r)), float64(n.Allocatable.Get(r))
		atRisk[r] = need > has && (!patient[r] || need > farAbove*has || float64(expected.Get(r)) > nearlyFull*has)
		for i := range needy.Pods {
			needy.Pods[i].Evictable[r] = needy.Pods[i].Evictable[r] && atRisk[r]
		}
	}
	needy.excess = &model.Resources{CPU: needs.CPU - n.Allocatable.CPU, Memory: needs.Memory - n.Allocatable.Memory}
	return needy, atRisk
}

func (n Node) pinned(at func(sizing.Demand) model.Amount) Node {
	n.Pods = slices.Clone(n.Pods)
	for i := range n.Pods {
		demands := slices.Clone(n.Pods[i].Demands)
		for j := range demands {
			for _, r := range model.AllResources {
				demands[j][r] = sizing.Pinned(at(demands[j][r]))
			}
		}
		n.Pods[i].Demands = demands
	}
	return n
}

// betterMove orders two pods of a node at its needs: first those that end the excess alone, the smallest
// foremost since it finds room most easily, and then the others, the largest foremost.
func betterMove(a, b *Pod, r model.Resource, excess model.Amount) int {
	needOf := func(pod *Pod) (need model.Amount) {
		for _, d := range pod.Demands {
			need += d[r].Need
		}
		return need
	}
	x, y := needOf(a), needOf(b)
	if x >= excess && y >= excess {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(y, x)
}
