package cost

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// group is the nodes among which pods may move: those of one pool and capacity type that can run the same pods.
// Pods stay in their group, since their owners may have chosen it in ways that Tare can't see.
type group struct {
	machines   []*machine
	classes    []*class
	autoscaled bool
	// hypothetical is true for nodes that don't exist, on which no pod is at home.
	hypothetical bool
	needs        [scenarios]*need
	offer        model.Offer
	// sampled and largest are kept once they are found.
	sampled []*machine
	largest load
}

// machine is a node.
type machine struct {
	node   *model.Node
	object *corev1.Node
	group  *group
	// number is its place in the group, and line that of its pool in the bill.
	number, line int
	// empty has no pods, and no taints: those are the same throughout a group.
	empty                   fit.Node
	allocatable, unitPrices load
	// gpuPrice is the part of price that is for the GPUs.
	price, gpuPrice float64
	gpus            nodeGPUs
	// unreadClaims is true if a pod may have its GPUs through DRA, and no reading says which.
	unreadClaims bool
	pinned       model.Bound
	residents    []*class
}

func (m *machine) zone() string { return m.object.Labels[corev1.LabelTopologyZone] }

func (m *machine) setObject(object *corev1.Node) {
	untainted := *object
	untainted.Spec.Taints = nil
	m.object, m.empty = object, fit.NewNode(&untainted, nil, model.Resources{})
	m.allocatable = roomOf(&m.empty)
}

func (e *estimate) groupNodes() {
	groups, lines, prices := map[string]*group{}, map[model.Pool]int{}, newPricer(e.Prices, e.GPUs)
	for _, node := range e.Nodes {
		m, object := &machine{node: node}, fit.DescribedNode(node)
		// Such a node is only a door to a service that bills for each pod.
		if object.Labels[virtualLabel] == "virtual-kubelet" || hasTaint(object, virtualTaint) {
			continue
		}
		m.setObject(object)
		pool, source := prices.price(m)
		if _, known := lines[pool]; !known {
			lines[pool], e.Bill.Pools = len(e.Bill.Pools), append(e.Bill.Pools, model.PoolBill{Pool: pool})
		}
		m.line, m.pinned, e.Bill.Unread = lines[pool], pinnedNode(node, object), cmp.Or(e.Bill.Unread, node.Unread)
		if node.Scheduling == "" {
			e.Bill.Unread = cmp.Or(e.Bill.Unread, "The inventory has no taints, affinity or GPU requests, and these may keep more nodes: upgrade the collector")
		}
		e.Bill.Pools[m.line].Source = LessExact(e.Bill.Pools[m.line].Source, source)
		key := fmt.Sprint([]string{pool.Name, pool.CapacityType, object.Labels[corev1.LabelArchStable], object.Labels[corev1.LabelOSStable], node.Hardware.GPU.Name()},
			m.gpus.count > 0, object.Spec.Taints)
		if groups[key] == nil {
			groups[key] = &group{}
			e.groups = append(e.groups, groups[key])
		}
		g := groups[key]
		m.group, m.number, e.machines[node.Name] = g, len(g.machines), m
		g.machines, g.autoscaled = append(g.machines, m), g.autoscaled || e.Autoscaled(node) && !isControlPlane(object)
	}
}

func pinnedNode(node *model.Node, object *corev1.Node) model.Bound {
	fargate := object.Labels[computeTypeLabel] == "fargate" || hasTaint(object, computeTypeLabel)
	// An earlier release's collector doesn't say which pods need the GPUs.
	unknownUse := node.Scheduling == "" && node.Hardware.GPU.Count > 0
	if isControlPlane(object) || fargate || unknownUse || node.Pauses(model.KeyDoNotDisrupt) || node.Pauses(model.KeyScaleDownDisabled) {
		return model.Bound{Code: model.BoundPinnedNode, Object: node.Name}
	}
	return model.Bound{}
}

// samples has one machine of each line and zone.
func (g *group) samples() []*machine {
	if g.sampled == nil {
		order := func(a, b *machine) int {
			return cmp.Or(cmp.Compare(a.line, b.line), strings.Compare(a.zone(), b.zone()))
		}
		g.sampled = slices.CompactFunc(slices.SortedStableFunc(slices.Values(g.machines), order), func(a, b *machine) bool { return order(a, b) == 0 })
	}
	return g.sampled
}

// all yields the classes, and the residents of each machine.
func (g *group) all(yield func(*class) bool) {
	for _, c := range g.classes {
		if !yield(c) {
			return
		}
	}
	for _, m := range g.machines {
		for _, c := range m.residents {
			if !yield(c) {
				return
			}
		}
	}
}

// sameAs is the need of an earlier scenario in which all sizes are the same; else nil.
func (g *group) sameAs(s Scenario) *need {
	earlier := map[Scenario]Scenario{Applied: Current, Baseline: Current, Static: Applied, Evicting: Applied, Decoupled: Applied, Burstable: Applied}
	other, has := earlier[s]
	for c := range g.all {
		if a, b := c.sizes[s], c.sizes[other]; !has || a.Now != b.Now || !slices.Equal(a.Week, b.Week) || c.count(s, present) != c.count(other, present) {
			return nil
		}
	}
	return g.needs[other]
}
