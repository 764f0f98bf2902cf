// Package headroom plans one node: it lays out the requests that a strategy gives,
// checks that they fit, and picks the pods to evict if not.
package headroom

import (
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// Pod is a pod on the node. One that Tare won't change has only pinned demands.
type Pod struct {
	*model.Pod
	// Demands is parallel to the pod's containers.
	Demands []model.PerResource[sizing.Demand]
	Ranking model.Ranking
	// Spike is the largest among its containers, whether or not they share the pool.
	Spike model.PerResource[model.Amount]
	// Evictable says for lack of which resource the pod may be evicted.
	Evictable model.PerResource[bool]
}

// Node is a node with all of its pods.
type Node struct {
	Allocatable model.Resources
	Pods        []Pod
	Strategy    sizing.Strategy
	// excess is how far the needs exceed a node from AtNeed; else nil.
	excess *model.Resources
}

// Layout is the requests of a node's containers.
type Layout struct {
	// Sizes is parallel to the node's pods and their containers, and has no limits.
	Sizes [][]model.Size
	Pool  model.Resources
	// Total is what the scheduler would reserve.
	Total model.Resources
}

// demands lists those of all containers for one resource, in the order of the pods.
func (n Node) demands(r model.Resource) []sizing.Demand {
	containers := 0
	for i := range n.Pods {
		containers += len(n.Pods[i].Demands)
	}
	demands := make([]sizing.Demand, 0, containers)
	for _, pod := range n.Pods {
		for _, d := range pod.Demands {
			demands = append(demands, d[r])
		}
	}
	return demands
}

// Layout shares the pool among all of the node's pods.
func (n Node) Layout() Layout {
	l := Layout{Sizes: make([][]model.Size, len(n.Pods))}
	for i, pod := range n.Pods {
		l.Sizes[i] = make([]model.Size, len(pod.Demands))
	}
	for _, r := range model.AllResources {
		sharing := n.Strategy(r, n.demands(r))
		l.Pool.Set(r, sharing.Pool)
		for _, sizes := range l.Sizes {
			for i := range sizes {
				sizes[i].Requests.Set(r, sharing.Requests[0])
				sharing.Requests = sharing.Requests[1:]
			}
		}
	}
	l.Total = n.reserved(l.Sizes)
	return l
}

// reserved is what the scheduler would count for the node's pods at some sizes.
func (n Node) reserved(sizes [][]model.Size) (total model.Resources) {
	for i, pod := range n.Pods {
		total = total.Add(pod.Footprint(sizes[i]))
	}
	return total
}

// Requested is what the node's pods reserve now.
func (n Node) Requested() model.Resources { return n.reserved(n.sizes()) }

// sizes is a copy of what the pods' containers have now.
func (n Node) sizes() [][]model.Size {
	sizes := make([][]model.Size, len(n.Pods))
	for i, pod := range n.Pods {
		sizes[i] = pod.Sizes()
	}
	return sizes
}

// Ration turns a layout that doesn't fit into one that does. Nothing shrinks,
// since the scheduler would refill the room; raises share what room is free.
func (n Node) Ration(wanted Layout) [][]model.Size {
	sizes, requested := n.sizes(), n.Requested()
	for _, r := range model.AllResources {
		raise := func(pod, c int) model.Amount {
			return max(wanted.Sizes[pod][c].Requests.Get(r)-sizes[pod][c].Requests.Get(r), 0)
		}
		var asked model.Amount
		for pod := range sizes {
			for c := range sizes[pod] {
				asked += raise(pod, c)
			}
		}
		free := max(n.Allocatable.Get(r)-requested.Get(r), 0)
		for pod := range sizes {
			for c := range sizes[pod] {
				granted := raise(pod, c)
				if asked > free {
					granted, _ = free.Scale(granted, asked)
					granted -= granted % r.Step()
				}
				sizes[pod][c].Requests.Set(r, sizes[pod][c].Requests.Get(r)+granted)
			}
		}
	}
	return sizes
}
