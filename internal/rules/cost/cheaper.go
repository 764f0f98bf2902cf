package cost

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

const (
	// worthwhile is the share of a pool's bill that another type must save.
	worthwhile = 0.05
	// tried is how many of the types that are cheapest by the sum of the load are really packed.
	tried = 3
	// A pool that has up to so many nodes keeps them, since each that fails takes its share of the pods with it.
	fewestNodes = 3
)

// creditBased matches the types of AWS, Google and Azure that can't keep up their full CPU.
var creditBased = regexp.MustCompile(`(?i)^(t\d[a-z]*\.|e2-(micro|small|medium)$|f1-|g1-|standard_b)|-flex\.`)

// armBased matches their types with Arm processors, for a price file that has no column arch. A GB200 or GB300 comes with one.
var armBased = regexp.MustCompile(`(?i)^(a1\.|[a-z]+\d+g[a-z]*(-[a-z]+)?\.|(t2a|[cn]4a|a[45]x)-|standard_[a-z]+\d+(-\d+)?[a-z]*p)|[_-]gb[23]00[_.]`)

func sameArch(a, b *pricefile.Type) bool {
	return a.Arch == b.Arch && (a.Arch != "" || armBased.MatchString(a.Name) == armBased.MatchString(b.Name))
}

// cheaper looks among the types of the price file, with the same architecture and model of GPU.
func (e *estimate) cheaper(g *group) (best model.Offer) {
	applied := g.needs[Applied]
	peak := applied.layouts[applied.peak].machines
	if len(peak) == 0 || peak[0].pinned != (model.Bound{}) {
		return best
	}
	// The file doesn't say which other types have such a device as an inference chip.
	for c := range g.all {
		if c.claims || c.rules.NeedsOtherDevice() {
			return best
		}
	}
	like, pool := peak[0], e.Bill.Pools[peak[0].line].Pool
	own := e.Prices.Type(pool.InstanceType)
	if own == nil || own.Hourly[pool.CapacityType] == 0 || like.allocatable[gpu] > 0 && own.GPUModel == "" {
		return best
	}
	type candidate struct {
		*pricefile.Type
		least float64
	}
	var candidates []candidate
	least, taken := min(len(peak), fewestNodes), like.allocatable.plus(like.room(), -1)
	for _, name := range slices.Sorted(maps.Keys(e.Prices.Types)) {
		t := e.Prices.Types[name]
		if t.Hourly[pool.CapacityType] == 0 || !sameArch(t, own) || t.GPUModel != own.GPUModel || t.GPUMemory < own.GPUMemory ||
			(t.GPUs > 0) != (like.allocatable[gpu] > 0) ||
			creditBased.MatchString(t.Name) && !creditBased.MatchString(own.Name) {
			continue
		}
		c, room := candidate{Type: t}, allocatableOf(t, like).plus(taken, -1)
		if !g.eachFits(room) {
			continue
		}
		for _, l := range applied.levels {
			times, _ := l.load.fills(room)
			c.least += l.share * math.Ceil(times-noise) * t.Hourly[pool.CapacityType]
		}
		if times, _ := applied.levels[applied.peak].load.fills(room); int(math.Ceil(times-noise)) >= least {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.least, b.least) })
	after, _ := applied.hourly()
	for _, c := range candidates[:min(len(candidates), tried)] {
		if model.MonthHours*(after-c.least) <= max(best.Saving, model.MonthHours*worthwhile*after) {
			break
		}
		n := e.need(g.on(c.Type, like, c.Hourly[pool.CapacityType]), Applied)
		price, _ := n.hourly()
		saving := model.MonthHours * (after - price)
		if !slices.ContainsFunc(n.layouts, func(l layout) bool { return l.stranded }) && price <= (1-worthwhile)*after && saving > best.Saving {
			best = model.Offer{InstanceType: c.Name, Nodes: len(n.layouts[n.after].machines), Saving: saving}
		}
	}
	return best
}

// room is what its residents leave of it, once they are sized.
func (m *machine) room() load {
	room := m.allocatable
	for _, c := range m.residents {
		room = room.plus(loadOf(c.rules, c.size(Applied, present)), -1)
	}
	return room
}

func (g *group) eachFits(room load) bool {
	if g.largest == (load{}) {
		for _, c := range g.classes {
			for d, amount := range loadOf(c.rules, c.size(Applied, present)) {
				g.largest[d] = max(g.largest[d], amount)
			}
		}
	}
	lacking := g.largest.plus(room, -1)
	return room[cpu] > 0 && room[memory] > 0 && slices.Max(lacking[:]) <= 0
}

// allocatableOf takes what the file leaves out from a node that runs. The system keeps as much for itself as it does there.
func allocatableOf(t *pricefile.Type, like *machine) load {
	has := t.Allocatable
	for _, r := range model.AllResources {
		if has.Get(r) == 0 {
			has.Set(r, max(t.Capacity.Get(r)-max(like.node.Capacity.Get(r)-like.node.Allocatable.Get(r), 0), 0))
		}
	}
	return load{cores(has.CPU), gib(has.Memory), float64(t.GPUs), cmp.Or(float64(t.Pods), like.allocatable[podCount])}
}

// on is the group's pods with one node of a type in each of its zones.
func (g *group) on(t *pricefile.Type, like *machine, price float64) *group {
	other, has := &group{classes: g.classes, autoscaled: g.autoscaled, hypothetical: true}, allocatableOf(t, like)
	for _, sample := range g.machines {
		if slices.ContainsFunc(other.machines, func(m *machine) bool { return m.zone() == sample.zone() }) {
			continue
		}
		object := sample.object.DeepCopy()
		for _, key := range typeLabels {
			object.Labels[key] = t.Name
		}
		list := object.Status.Allocatable
		for name := range list {
			if (fit.Amounts{name: 1}).GPUs() > 0 {
				list[name] = *resource.NewQuantity(int64(t.GPUs), resource.DecimalSI)
			}
		}
		list[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(math.Round(has[cpu]*float64(model.Core))), resource.DecimalSI)
		list[corev1.ResourceMemory] = *resource.NewQuantity(int64(has[memory]*float64(model.GiB)), resource.BinarySI)
		list[corev1.ResourcePods] = *resource.NewQuantity(int64(has[podCount]), resource.DecimalSI)
		m := &machine{number: len(other.machines), price: price, residents: like.residents}
		m.setObject(object)
		other.machines = append(other.machines, m)
	}
	return other
}
