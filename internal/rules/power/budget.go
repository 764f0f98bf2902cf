package power

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// leastShare is the lowest cap of a CPU, and of a GPU that states none, as a part of its rating.
// A package accepts any limit, but can't keep to one near its idle power.
const leastShare = 0.5

// Enrol says which budgets a node is under, and whether it may be capped. A budget for one value of a label replaces that for each.
func Enrol(name string, nodeLabels map[string]string, cfg *config.Power) model.Allotment {
	selected := cfg.Selector.Matches(labels.Set(nodeLabels))
	a := model.Allotment{Node: name, Budgets: map[string]float64{}, Rank: model.RankStandard, Exempt: !selected || nodeLabels[cfg.ReservedLabel] == "true"}
	for _, b := range cfg.Budgets {
		value, labelled := nodeLabels[b.Label]
		switch group := b.Label + "=" + value; {
		case b.Label == "" && selected:
			a.Budgets["cluster"] = b.Watts
		case labelled && (b.Value == value || b.Value == "" && a.Budgets[group] == 0):
			a.Budgets[group] = b.Watts
		}
	}
	return a
}

// Rated is the shares of a node at full power.
func Rated(h model.Hardware) (cpu, gpu model.Share) {
	cpu = model.Share{Count: 1}
	if d := h.CPU; d.Count > 0 {
		cpu = model.Share{Count: d.Count, MinWatts: max(d.MinWatts, leastShare*d.MaxWatts), MaxWatts: d.MaxWatts, Watts: d.MaxWatts}
	}
	if d := h.GPU; d.Count > 0 {
		gpu = model.Share{Count: d.Count, MinWatts: cmp.Or(d.MinWatts, leastShare*d.MaxWatts), MaxWatts: d.MaxWatts, Watts: d.MaxWatts}
	}
	return cpu, gpu
}

// WithCaps notes what a node's devices count as where the agent doesn't hold their caps.
func WithCaps(a model.Allotment, caps model.NodeCaps) model.Allotment {
	note := func(s *model.Share, c model.Cap) {
		if s.Stuck = c.Overdue; c.Loose {
			s.Stuck = s.MaxWatts
		}
		if a.Exempt {
			s.Watts, s.Stuck = s.MaxWatts, s.MaxWatts
		}
	}
	note(&a.CPU, caps.CPU)
	note(&a.GPU, caps.GPU)
	return a
}

// PlanBudgets gives each node under a budget its caps. It reads no measurement: the caps alone add up to the budget.
func PlanBudgets(in Input, plans []model.PowerPlan) ([]model.Allotment, []model.BudgetStatus) {
	ranks := map[string]model.Rank{}
	for i := range plans {
		if plans[i].Profile == model.ProfileEco {
			ranks[plans[i].Node] = model.RankEco
		}
	}
	for i := range in.Pods {
		if in.Pods[i].Sensitive() {
			ranks[in.Pods[i].Node] = model.RankSensitive
		}
	}
	var nodes []model.Allotment
	for i := range in.Nodes {
		node := &in.Nodes[i]
		a := Enrol(node.Name, node.Labels, in.Config)
		if len(a.Budgets) == 0 {
			continue
		}
		if rank, ranked := ranks[node.Name]; ranked {
			a.Rank = rank
		}
		a.CPU, a.GPU = Rated(cmp.Or(in.Catalog, &Catalog{}).Complete(node.Hardware))
		nodes = append(nodes, WithCaps(a, *cmp.Or(node.Caps, &model.NodeCaps{})))
	}
	slices.SortFunc(nodes, func(a, b model.Allotment) int { return cmp.Compare(a.Node, b.Node) })
	Allot(nodes)
	return nodes, Account(nodes)
}

// group is the nodes under one budget.
type group struct {
	name    string
	watts   float64
	members []*model.Allotment
	// largest is the highest rating of any node's CPUs, and of its GPUs. Those of unknown rating count as much.
	largest [2]float64
}

func shares(a *model.Allotment) [2]*model.Share { return [2]*model.Share{&a.CPU, &a.GPU} }

func unrated(s *model.Share) bool { return s.Count > 0 && s.MaxWatts == 0 }

// groupsOf puts the smallest first, so that a rack's cuts count toward the cluster's.
func groupsOf(nodes []model.Allotment) []*group {
	named, largest := map[string]*group{}, [2]float64{}
	for i := range nodes {
		for kind, s := range shares(&nodes[i]) {
			largest[kind] = max(largest[kind], float64(s.Count)*s.MaxWatts)
		}
	}
	for i := range nodes {
		for name, watts := range nodes[i].Budgets {
			if named[name] == nil {
				named[name] = &group{name: name, watts: watts, largest: largest}
			}
			named[name].members = append(named[name].members, &nodes[i])
		}
	}
	return slices.SortedFunc(maps.Values(named), func(a, b *group) int {
		return cmp.Or(cmp.Compare(len(a.members), len(b.members)), cmp.Compare(a.name, b.name))
	})
}

// sum adds up the given watts of each device.
func (g *group) sum(watts func(*model.Share) float64) (total float64) {
	for _, a := range g.members {
		for kind, s := range shares(a) {
			if total += float64(s.Count) * watts(s); unrated(s) {
				total += g.largest[kind]
			}
		}
	}
	return total
}

func asked(s *model.Share) float64   { return s.Watts }
func counted(s *model.Share) float64 { return max(s.Watts, s.Stuck) }

// Allot lowers the nodes' shares until they fit each budget, or can fall no further. It raises none.
func Allot(nodes []model.Allotment) {
	groups := groupsOf(nodes)
	// A device that is stuck is still asked for its part, or it would report no fault, and be trusted again.
	for _, g := range groups {
		g.cut(g.sum(asked)-g.watts, func(*model.Share) bool { return true })
	}
	for _, g := range groups {
		g.cut(g.sum(counted)-g.watts, func(s *model.Share) bool { return s.Stuck == 0 })
	}
}

// cut takes watts from one rank after another. Within a rank, each device gives the same part of what it has above its minimum.
func (g *group) cut(excess float64, gives func(*model.Share) bool) {
	for rank := model.RankEco; rank <= model.RankSensitive && excess > 0; rank++ {
		var givers []*model.Share
		var spare float64
		for _, a := range g.members {
			for _, s := range shares(a) {
				if a.Rank == rank && !a.Exempt && s.Watts > s.MinWatts && gives(s) {
					givers, spare = append(givers, s), spare+float64(s.Count)*(s.Watts-s.MinWatts)
				}
			}
		}
		for _, s := range givers {
			s.Watts = max(math.Floor(s.Watts-(s.Watts-s.MinWatts)*excess/spare), s.MinWatts)
		}
		excess -= spare
	}
}

// Account says what each budget comes to, and why it is not met.
func Account(nodes []model.Allotment) (all []model.BudgetStatus) {
	for _, g := range groupsOf(nodes) {
		b := model.BudgetStatus{
			Name: g.name, Watts: g.watts, Nodes: len(g.members),
			RatedWatts: g.sum(func(s *model.Share) float64 { return s.MaxWatts }), CappedWatts: g.sum(counted),
		}
		b.Met, b.Reason = g.verdict(b.CappedWatts)
		all = append(all, b)
	}
	return all
}

func (g *group) verdict(capped float64) (met bool, reason string) {
	unknown := g.some(func(_ *model.Allotment, s *model.Share) bool { return unrated(s) })
	switch {
	case capped > g.watts:
		reason = fmt.Sprintf("the nodes can draw %.0f W at their lowest caps, which is %.0f W too much: raise the budget, or switch nodes off and delete them", capped, math.Ceil(capped-g.watts))
	case unknown != "":
		reason = "the nodes' watts can't be added up"
	default:
		met, reason = true, fmt.Sprintf("the caps add up to %.0f W", capped)
	}
	for _, remark := range [][2]string{
		{"; the rating is unknown, so add the model to the hardware catalogue, of ", unknown},
		{"; no lower cap is held on ", g.some(func(a *model.Allotment, s *model.Share) bool { return a.Exempt || s.Stuck > s.Watts })},
		{"; sensitive pods are capped on ", g.some(func(a *model.Allotment, s *model.Share) bool {
			return a.Rank == model.RankSensitive && counted(s) < s.MaxWatts
		})},
	} {
		if remark[1] != "" {
			reason += remark[0] + remark[1]
		}
	}
	return met, reason
}

// some names the first few nodes that have such a share.
func (g *group) some(such func(*model.Allotment, *model.Share) bool) string {
	var names []string
	for _, a := range g.members {
		if such(a, &a.CPU) || such(a, &a.GPU) {
			names = append(names, a.Node)
		}
	}
	return FirstFew(names)
}

// FirstFew lists three names at most, and counts the rest.
func FirstFew(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// Grant takes back each raise in wanted for which a budget has no room yet. held has the same nodes, with the most
// that each device may be drawing. A cut counts only once it shows there, so the grants can be written in any order.
func Grant(wanted, held []model.Allotment) {
	room := map[string]float64{}
	for _, g := range groupsOf(held) {
		room[g.name] = g.watts - g.sum(asked)
	}
	for rank := model.RankSensitive; rank >= model.RankEco; rank-- {
		for i := range wanted {
			if a := &wanted[i]; a.Rank == rank {
				grant(&a.GPU, held[i].GPU.Watts, a.Budgets, room)
				grant(&a.CPU, held[i].CPU.Watts, a.Budgets, room)
			}
		}
	}
}

func grant(s *model.Share, held float64, budgets, room map[string]float64) {
	raise := float64(s.Count) * (s.Watts - held)
	if raise <= 0 {
		return
	}
	for name := range budgets {
		if raise > room[name] {
			s.Watts = held
			return
		}
	}
	for name := range budgets {
		room[name] -= raise
	}
}
