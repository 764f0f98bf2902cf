package headroom

import (
	"cmp"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// A node whose needs exceed it is only more likely to be saturated, and a move has a cost too. So a pod is moved
// when the needs pass farAbove of the node, or when the requests have no room and the usage expected soon passes nearlyFull of it.
const (
	farAbove   = 1.15
	nearlyFull = 0.9
)

// change is a request that is to move by an amount. The more urgent one goes first.
type change struct {
	request     *model.Resources
	by, urgency model.Amount
}

// spread moves requests in a direction, each in full before the next so that few pods are written to, until they have moved by the total.
func spread(changes []change, r model.Resource, direction, total model.Amount) {
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(b.urgency, a.urgency) })
	for _, c := range changes {
		by := min(c.by, max(total, 0))
		c.request.Set(r, c.request.Get(r)+direction*by)
		total -= by
	}
}

// Triage is Ration for settled requests. They shrink only as far as raises take the room, since the scheduler
// would fill the rest. The raise that lacks most of its need comes first.
func (n Node) Triage(wanted Layout) [][]model.Size {
	sizes, requested := n.sizes(), n.Requested()
	for _, r := range model.AllResources {
		free := n.Allocatable.Get(r) - requested.Get(r)
		// The kubelet grants no raise on a node that is overfull.
		if free < 0 {
			continue
		}
		var raises, shrinks []change
		var asked model.Amount
		for i, pod := range n.Pods {
			for j := range sizes[i] {
				request := &sizes[i][j].Requests
				if by := wanted.Sizes[i][j].Requests.Get(r) - request.Get(r); by > 0 {
					raises, asked = append(raises, change{request, by, pod.Demands[j][r].Need - request.Get(r)}), asked+by
				} else if by < 0 {
					shrinks = append(shrinks, change{request, -by, -by})
				}
			}
		}
		spread(shrinks, r, -1, max(asked-free, 0).RoundUp(r.Step()))
		// An init container may hold on to the room that a shrink would free.
		free = n.Allocatable.Sub(n.reserved(sizes)).Get(r)
		spread(raises, r, 1, free-free%r.Step())
	}
	return sizes
}

// AtNeed is the node with each settled request at its need, and its layout. Its pods may be evicted only for a resource that is at risk.
// Unless patient is set for a resource, any excess is a risk.
func (n Node) AtNeed(patient model.PerResource[bool]) (needy Node, layout Layout, atRisk model.PerResource[bool]) {
	expected := n.pinned(func(d sizing.Demand, _ model.Resource) model.Amount { return d.Expected }).Layout().Total
	var busy model.PerResource[bool]
	for _, r := range model.AllResources {
		busy[r] = float64(expected.Get(r)) > nearlyFull*float64(n.Allocatable.Get(r))
	}
	needy = n.pinned(func(d sizing.Demand, r model.Resource) model.Amount {
		// Needs count on bursts that even out. On a node that is nearly full anyway, a pod needs all of its request.
		if busy[r] {
			return d.Max
		}
		return d.Need
	})
	layout = needy.Layout()
	needs := layout.Total
	for _, r := range model.AllResources {
		need, has := float64(needs.Get(r)), float64(n.Allocatable.Get(r))
		atRisk[r] = need > has && (!patient[r] || need > farAbove*has || busy[r])
		for i := range needy.Pods {
			needy.Pods[i].Evictable[r] = needy.Pods[i].Evictable[r] && atRisk[r]
		}
	}
	needy.excess = new(needs.Sub(n.Allocatable))
	return needy, layout, atRisk
}

func (n Node) pinned(at func(sizing.Demand, model.Resource) model.Amount) Node {
	n.Pods = slices.Clone(n.Pods)
	for i := range n.Pods {
		demands := slices.Clone(n.Pods[i].Demands)
		for j := range demands {
			for _, r := range model.AllResources {
				demands[j][r] = sizing.Pinned(at(demands[j][r], r))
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
