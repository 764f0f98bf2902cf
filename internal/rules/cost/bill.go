package cost

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// hourlyNow is the mean price of a group's nodes. An autoscaler adds to them when more replicas run, and removes some when fewer do.
// But a node that was already there in some hour was paid for then, however few ran.
func (e *estimate) hourlyNow(g *group) (mean, all float64) {
	var there [WeekHours]float64
	for _, m := range g.machines {
		all += m.price
		for hour := range min(int(e.At.Truncate(time.Hour).Sub(m.object.CreationTimestamp.Time)/time.Hour), WeekHours) {
			there[hour] += m.price
		}
	}
	current := g.needs[Current]
	if !g.autoscaled || current == nil || len(current.levels) == 1 {
		return all, all
	}
	now := current.layouts[0].price
	for i, l := range current.levels {
		then, sum := current.layouts[i].price, 0.0
		for _, at := range l.covers {
			sum += max(there[at.hour], all-max(now-then, 0)) + max(then-max(now, all), 0)
		}
		mean += l.share * (sum / max(float64(len(l.covers)), 1))
	}
	return mean, all
}

// bill adds a group to its pools' lines, and shares its savings among the workloads.
func (e *estimate) bill(g *group) {
	now, all := e.hourlyNow(g)
	hours := float64(model.MonthHours)
	if all > 0 {
		hours *= now / all
	}
	for _, m := range g.machines {
		line := &e.Bill.Pools[m.line]
		line.NodesNow, line.Price, line.Autoscaled = line.NodesNow+1, line.Price+m.price, line.Autoscaled || g.autoscaled
		line.HoursNow, line.MonthlyNow = line.HoursNow+hours, line.MonthlyNow+hours*m.price
		if zone := m.zone(); zone != "" && !slices.Contains(line.Zones, zone) {
			line.Zones = append(line.Zones, zone)
		}
	}
	if e.Unknown != "" {
		return
	}
	applied := g.needs[Applied]
	e.addAfter(g, applied)
	after, nodes := applied.hourly()
	unresized, _ := g.needs[Current].hourly()
	static, _ := g.needs[Static].hourly()
	unresized = min(unresized, now)
	e.Bill.Unneeded, e.Bill.Static = e.Bill.Unneeded+model.MonthHours*(now-unresized), e.Bill.Static+model.MonthHours*static
	for i, s := range e.Steps {
		price, fewer := g.needs[s].hourly()
		step := &e.Bill.Steps[i]
		step.Saving, step.Nodes = step.Saving+model.MonthHours*(after-price), step.Nodes+nodes-fewer
	}
	e.share(g, Current, Applied, e.mean, model.MonthHours*(unresized-after), func(workload int, part float64) { e.Shares[workload].Saving += part })
	e.addSaved(g, all)
}

func (e *estimate) addAfter(g *group, n *need) {
	for i, l := range n.levels {
		for _, m := range n.layouts[i].machines {
			line := &e.Bill.Pools[m.line]
			line.HoursAfter, line.MonthlyAfter = line.HoursAfter+l.share*model.MonthHours, line.MonthlyAfter+l.share*model.MonthHours*m.price
		}
	}
	for _, m := range n.layouts[n.peak].machines {
		e.Bill.Pools[m.line].NodesAtPeak++
	}
	after := &n.layouts[n.after]
	for _, m := range after.machines {
		line := &e.Bill.Pools[m.line]
		line.NodesAfter, line.Bound = line.NodesAfter+1, cmp.Or(line.Bound, after.bound)
	}
	if peak := n.layouts[n.peak].machines; len(peak) > 0 && g.offer.Saving > e.Bill.Pools[peak[0].line].Cheaper.Saving {
		e.Bill.Pools[peak[0].line].Cheaper = g.offer
	}
}

// addSaved counts only nodes that have gone: those that the baseline's sizes would need beyond the ones that are there.
func (e *estimate) addSaved(g *group, all float64) {
	baseline, current := g.needs[Baseline].layouts[0].price, g.needs[Current].layouts[0].price
	saved := min(baseline-current, 0)
	if baseline > max(all, current) {
		saved = baseline - max(all, current)
	}
	e.share(g, Baseline, Current, (*class).now, saved, func(workload int, part float64) { e.Rates[workload].Saved += part })
	for _, m := range g.machines {
		e.Bill.Pools[m.line].Saved += saved / float64(len(g.machines))
	}
}

// share divides a saving, or a cost if it is negative, among the workloads that cause it. A resource
// counts by how far it had to fall for the nodes to go, so to shrink one that is plentiful earns nothing.
func (e *estimate) share(g *group, from, to Scenario, loadIn func(*class, Scenario) load, saving float64, give func(workload int, part float64)) {
	if math.Abs(saving) <= noise {
		return
	}
	if saving < 0 {
		from, to = to, from
	}
	freed, total := map[int]load{}, load{}
	var order []int
	for c := range g.all {
		by := loadIn(c, from).plus(loadIn(c, to), -1)
		if _, met := freed[c.workload]; !met {
			order = append(order, c.workload)
		}
		by = load{cpu: max(by[cpu], 0), memory: max(by[memory], 0)}
		freed[c.workload], total = freed[c.workload].plus(by, 1), total.plus(by, 1)
	}
	before, after := g.needs[from], g.needs[to]
	weights, node := load{}, g.machines[0].allocatable
	needed, _ := before.means()
	_, room := after.means()
	for _, d := range []int{cpu, memory} {
		if total[d] > 0 {
			atPeak := before.levels[before.peak].load[d] - after.layouts[after.peak].room[d]
			weights[d] = max(needed[d]-room[d], atPeak, 0) / node[d]
		}
	}
	// The nodes went because smaller pods leave smaller gaps.
	if weights.sum() <= noise {
		_, d := total.fills(node)
		weights = load{}
		weights[d] = 1
	}
	for _, workload := range order {
		for _, d := range []int{cpu, memory} {
			if total[d] > 0 {
				give(workload, saving*weights[d]/weights.sum()*freed[workload][d]/total[d])
			}
		}
	}
}

func (e *estimate) finish() {
	for i := range e.Bill.Pools {
		line := &e.Bill.Pools[i]
		line.Price, line.Bound.Code = line.Price/float64(line.NodesNow), cmp.Or(line.Bound.Code, model.BoundNothing)
		slices.Sort(line.Zones)
	}
	// Packing is not exact, so smaller pods may now and then seem to need a node more.
	for i := range e.Bill.Steps {
		if step := &e.Bill.Steps[i]; step.Saving <= noise {
			step.Saving, step.Nodes = 0, 0
		}
	}
	slices.SortStableFunc(e.Bill.Pools, func(a, b model.PoolBill) int {
		return cmp.Or(cmp.Compare(b.MonthlyNow, a.MonthlyNow), cmp.Compare(a.Pool.Name, b.Pool.Name))
	})
	slices.SortStableFunc(e.Bill.Steps, func(a, b model.Step) int { return cmp.Compare(b.Saving, a.Saving) })
}
