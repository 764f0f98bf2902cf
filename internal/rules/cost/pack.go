package cost

import (
	"cmp"
	"math"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// packing is a layout in the making.
type packing struct {
	*fleet
	layout
	level   level
	cluster *fit.Cluster
	// numbers has each machine's number in the cluster plus 1, or 0 while it is not in use. unused is the first of each kind that may not be.
	numbers, unused []int
	// dealing is true to go round the nodes, and next is the one to try first.
	dealing bool
	next    int
}

func (f *fleet) packed(l level, items []item, dealing bool) layout {
	p := &packing{
		fleet: f, level: l, cluster: fit.NewCluster(nil, f.Namespaces), dealing: dealing,
		numbers: make([]int, len(f.nodes)), unused: make([]int, len(f.kinds)),
	}
	p.cluster.Spare, p.bound.Code = f.spare, model.BoundNothing
	for _, m := range f.group.machines {
		if m.pinned != (model.Bound{}) {
			p.use(m, m.pinned)
		}
	}
	// Pinned pods come first, and keep their nodes. Further replicas go wherever there is room.
	placed := make([]int, len(items))
	for i := 0; i < len(items) && items[i].pinned != (model.Bound{}) && !f.hypothetical; i++ {
		for it := &items[i]; placed[i] < min(it.count, len(it.homes)); placed[i]++ {
			p.cluster.Put(p.use(it.homes[placed[i]], it.pinned), it.rules, it.requests)
		}
	}
	for more := dealing; more; {
		more = p.addForLoad()
	}
	for i := range items {
		p.place(&items[i], placed[i])
	}
	return p.withoutIdle()
}

// use gives a machine's number in the cluster, and adds it for a reason if it is not there yet.
func (p *packing) use(m *machine, why model.Bound) int {
	if p.numbers[m.number] == 0 {
		p.numbers[m.number] = p.add(m, p.nodes[m.number], why) + 1
	}
	return p.numbers[m.number] - 1
}

func (p *packing) add(m *machine, node fit.Node, why model.Bound) int {
	p.addMachine(m, p.rooms[m.number])
	p.bound = why
	return p.cluster.Add(node)
}

// addForLoad adds one of the nodes that exist, if the room so far can't hold the load even as a sum.
func (p *packing) addForLoad() bool {
	lacking := p.level.load.plus(p.room, -1)
	for _, k := range p.bestKinds(lacking) {
		if times, _ := lacking.fills(p.rooms[p.kinds[k][0].number]); times > noise && p.unused[k] < len(p.kinds[k]) {
			m := p.kinds[k][p.unused[k]]
			p.use(m, model.Bound{Code: p.fullest(p.room.plus(p.rooms[m.number], 1), p.rooms[m.number])})
			return true
		}
	}
	return false
}

// fullest names the dimension in which the load fills a room most. GPUs count first where they need its last node.
func (p *packing) fullest(room, last load) model.Code {
	if p.level.load[gpu] > room[gpu]-last[gpu]+noise {
		return model.BoundGPU
	}
	_, d := p.level.load.fills(room)
	return dimensionCodes[d]
}

// bestKinds orders the kinds by what it would cost to hold a load with each alone.
func (p *packing) bestKinds(l load) []int {
	order, prices := make([]int, len(p.kinds)), make([]float64, len(p.kinds))
	for k, kind := range p.kinds {
		for p.unused[k] < len(kind) && p.numbers[kind[p.unused[k]].number] != 0 {
			p.unused[k]++
		}
		times, _ := l.fills(p.rooms[kind[0].number])
		order[k], prices[k] = k, max(math.Ceil(times-noise), 1)*kind[0].price
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(prices[a], prices[b]) })
	return order
}

// place finds room for an item's pods, from one on.
func (p *packing) place(it *item, from int) {
	search, stuck := p.cluster.Search(it.rules), false
	var loosened *fit.Search
	if !p.dealing {
		p.next = 0
	}
	for i := from; i < it.count; i++ {
		number, why := p.find(search, it)
		if number < 0 && !stuck {
			number = p.addFor(search, it, why)
		}
		// Unless it is Pending, it did run, whatever these rules say: what it needs may be in another group.
		ran := i < len(it.homes) || it.week != nil && p.level.moment != present
		if stuck = stuck || number < 0; number < 0 && ran && !p.hypothetical {
			if loosened == nil {
				loosened = p.cluster.Search(it.rules.Loosened())
			}
			number = p.placeAnyway(loosened, it, i, why)
		}
		if p.stranded = p.stranded || stuck; number >= 0 {
			p.cluster.Put(number, it.rules, it.requests)
			if p.next = number; p.dealing {
				p.next++
			}
		}
	}
}

// placeAnyway keeps the node of an item's nth pod, and gives that or else any with room. It gives -1 if there is neither.
func (p *packing) placeAnyway(loosened *fit.Search, it *item, nth int, why model.Bound) int {
	home := -1
	if nth < len(it.homes) {
		if home = p.use(it.homes[nth], why); loosened.Obstacle(p.cluster.Node(home), it.requests) == "" {
			return home
		}
	}
	number, _ := p.find(loosened, it)
	if number < 0 {
		number = p.addFor(loosened, it, why)
	}
	if number < 0 {
		return home
	}
	return number
}

// find gives a node in use that has room. Or else it gives -1, and the constraint that kept the pod from a node with room, or what most nodes lack.
func (p *packing) find(search *fit.Search, it *item) (number int, why model.Bound) {
	var lacks [dimensions]int
	nodes := len(p.machines)
	for i := range nodes {
		if number = p.next + i; number >= nodes {
			number -= nodes
		}
		obstacle := search.Obstacle(p.cluster.Node(number), it.requests)
		if obstacle == "" {
			return number, why
		}
		if d := slices.Index(dimensionCodes[:], obstacle); d >= 0 {
			lacks[d]++
		} else {
			why = model.Bound{Code: obstacle, Object: it.name}
		}
	}
	if why.Code == "" && nodes > 0 {
		why.Code = dimensionCodes[slices.Index(lacks[:], slices.Max(lacks[:]))]
	}
	return -1, why
}

// addFor adds a node that a pod fits: one that exists, or else a new one like those. It gives -1 if there is none.
func (p *packing) addFor(search *fit.Search, it *item, why model.Bound) int {
	because := func(m *machine) model.Bound {
		return cmp.Or(why, model.Bound{Code: p.fullest(p.rooms[m.number], p.rooms[m.number])})
	}
	order := p.bestKinds(p.level.load.plus(p.room, -1))
	for _, k := range order {
		for _, m := range p.kinds[k][p.unused[k]:] {
			if p.numbers[m.number] == 0 && search.Obstacle(&p.nodes[m.number], it.requests) == "" {
				return p.use(m, because(m))
			}
		}
	}
	for _, k := range order {
		// The first few are in different zones.
		kind := p.kinds[k][:min(len(p.kinds[k]), len(p.spare))]
		for i := range kind {
			m := kind[(len(p.machines)+i)%len(kind)]
			if node := p.nodes[m.number].Another(len(p.machines)); search.Obstacle(&node, it.requests) == "" {
				return p.add(m, node, because(m))
			}
		}
	}
	return -1
}

// withoutIdle drops the nodes that were added for the load as a sum, and that no pod could use.
func (p *packing) withoutIdle() layout {
	l := layout{bound: p.bound, stranded: p.stranded}
	for number, m := range p.machines {
		if _, _, slots := p.cluster.Node(number).Free(); float64(slots) < p.rooms[m.number][podCount] || m.pinned != (model.Bound{}) {
			l.addMachine(m, p.rooms[m.number])
		}
	}
	return l
}
