package cost

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// need is the nodes that a group takes in one scenario. layouts is parallel to levels.
type need struct {
	levels  []level
	layouts []layout
	// peak is the place of the dearest layout, and after that of the one which the bill names.
	peak, after int
}

// layout is the nodes for one moment. A machine is listed again for each new node like it.
type layout struct {
	machines []*machine
	price    float64
	room     load
	bound    model.Bound
	// stranded is true if a pod had no room, even on a new node.
	stranded bool
}

// addMachine counts one more node, with the room that its residents leave.
func (l *layout) addMachine(m *machine, room load) {
	l.machines, l.price, l.room = append(l.machines, m), l.price+m.price, l.room.plus(room, 1)
}

// fleet is a group's machines with their residents, in one scenario. nodes and rooms are parallel to the machines.
type fleet struct {
	*group
	*estimate
	scenario Scenario
	nodes    []fit.Node
	rooms    []load
	// kinds has the machines of each line, in an order that goes round the zones.
	kinds [][]*machine
	spare []*corev1.Node
}

func (e *estimate) fleetOf(g *group, s Scenario) *fleet {
	f := &fleet{group: g, estimate: e, scenario: s}
	type place struct {
		line int
		zone string
	}
	seen, turn := map[place]int{}, make([]int, len(g.machines))
	for i, m := range g.machines {
		node := m.empty
		for _, c := range m.residents {
			node = node.With(c.rules, c.size(s, present))
		}
		f.nodes, f.rooms = append(f.nodes, node), append(f.rooms, roomOf(&node))
		if turn[i] = seen[place{m.line, m.zone()}]; turn[i] == 0 {
			f.spare = append(f.spare, m.object)
		}
		seen[place{m.line, m.zone()}]++
	}
	for _, m := range slices.SortedStableFunc(slices.Values(g.machines), func(a, b *machine) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(turn[a.number], turn[b.number]))
	}) {
		if last := len(f.kinds) - 1; last < 0 || f.kinds[last][0].line != m.line {
			f.kinds = append(f.kinds, nil)
		}
		f.kinds[len(f.kinds)-1] = append(f.kinds[len(f.kinds)-1], m)
	}
	return f
}

// need packs each level. Without an autoscaler, the nodes of the busiest stay all the time.
func (e *estimate) need(g *group, s Scenario) need {
	f, n := e.fleetOf(g, s), need{levels: e.levelsOf(g, s)}
	for i, l := range n.levels {
		if n.layouts = append(n.layouts, f.layOut(l)); n.layouts[i].price > n.layouts[n.peak].price+noise {
			n.peak = i
		}
	}
	if !g.autoscaled {
		n.after = n.peak
		for i := range n.levels {
			n.levels[i].share = 0
		}
		n.levels[n.peak].share = 1
	}
	return n
}

// hourly is the mean price of the nodes, and nodes their mean number.
func (n *need) hourly() (price, nodes float64) {
	for i, l := range n.levels {
		price, nodes = price+l.share*n.layouts[i].price, nodes+l.share*float64(len(n.layouts[i].machines))
	}
	return price, nodes
}

// means are over the week.
func (n *need) means() (needed, room load) {
	for i, l := range n.levels {
		needed, room = needed.plus(l.load, l.share), room.plus(n.layouts[i].room, l.share)
	}
	return needed, room
}

const (
	// nearEnough is how much of the nodes' room the load must fill for no second way of packing to be tried.
	nearEnough = 0.97
	// mostTightNodes bounds the packing that tries every node for every pod.
	mostTightNodes = 1000
)

// layOut takes the cheapest of three layouts: pods dealt round the nodes as the scheduler does,
// pods packed tightly as an autoscaler does, and pods left where they are.
func (f *fleet) layOut(l level) layout {
	items := f.itemsAt(l.moment)
	best := f.packed(l, items, true)
	if filled, _ := l.load.fills(best.room); filled < nearEnough && len(best.machines) > 1 && len(best.machines) <= mostTightNodes {
		if tight := f.packed(l, items, false); tight.price < best.price-noise && (!tight.stranded || best.stranded) {
			best = tight
		}
	}
	if unmoved, fits := f.inPlace(items); fits && unmoved.price < best.price-noise {
		unmoved.bound = best.bound
		return unmoved
	}
	return best
}

// item is a class at one moment.
type item struct {
	*class
	count    int
	requests model.Resources
	share    float64
}

// itemsAt puts first the pods that may not move, then those that few nodes suit, and last those that must be near others. Among each, the largest come first.
func (f *fleet) itemsAt(at moment) (items []item) {
	for _, c := range f.classes {
		if it := (item{class: c, count: c.count(f.scenario, at), requests: c.size(f.scenario, at)}); it.count > 0 {
			switch it.share, _ = loadOf(c.rules, it.requests).fills(f.group.machines[0].allocatable); {
			case c.pinned != model.Bound{} && !f.hypothetical:
				it.share += 1e6
			case c.rules.Seeks():
				it.share -= 1e6
			case c.rules.Choosy() || c.rules.GPUs() > 0:
				it.share += 1e3
			}
			items = append(items, it)
		}
	}
	slices.SortFunc(items, func(a, b item) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.workload, b.workload), cmp.Compare(a.before, b.before))
	})
	return items
}

// inPlace is the nodes that have a pod now. It reports whether every pod has one, and has room there.
func (f *fleet) inPlace(items []item) (l layout, fits bool) {
	if f.hypothetical {
		return l, false
	}
	taken, grown := make([]load, len(f.rooms)), make([]load, len(f.rooms))
	for _, it := range items {
		if it.count > len(it.homes) {
			return l, false
		}
		for _, m := range it.homes[:it.count] {
			taken[m.number] = taken[m.number].plus(loadOf(it.rules, it.requests), 1)
			grown[m.number] = grown[m.number].plus(loadOf(it.rules, it.requests), 1).plus(loadOf(it.rules, it.class.requests), -1)
		}
	}
	for i, m := range f.group.machines {
		for _, d := range []int{cpu, memory} {
			if taken[i][d] > f.rooms[i][d]+noise && grown[i][d] > noise {
				return l, false
			}
		}
		if taken[i][podCount] > 0 || m.pinned != (model.Bound{}) {
			l.addMachine(m, f.rooms[i])
		}
	}
	return l, true
}
