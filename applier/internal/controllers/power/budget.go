package power

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// standing is a budget as the plan and the live nodes leave it, and the most that they may be drawing now.
type standing struct {
	model.BudgetStatus
	held float64
}

// shareBudgets sets the budget of each node to its next step toward the plan, whatever the plan's age. It checks the
// plan against the live nodes first, so the others make room for one that has joined, or that doesn't hold its cap.
func shareBudgets(nodes []*powerNode, plan *plans.Snapshot, cfg *config.Power, now time.Time) (all []standing) {
	var members []*powerNode
	var wanted, held []model.Allotment
	for _, s := range nodes {
		if s.budget = nil; s.node == nil || !cfg.Enabled {
			continue
		}
		if a := power.Enrol(s.name, s.node.Labels, cfg); len(a.Budgets) > 0 {
			caps := kube.Caps(s.twin(), now)
			a = power.WithCaps(s.planned(a, plan), caps)
			members, wanted, held = append(members, s), append(wanted, a), append(held, s.held(a, caps))
		}
	}
	power.Allot(wanted)
	drawn := power.Account(held)
	for i, status := range power.Account(wanted) {
		all = append(all, standing{status, drawn[i].CappedWatts})
	}
	power.Grant(wanted, held)
	for i, s := range members {
		s.budget = s.nextBudget(&wanted[i], &held[i], now)
	}
	return all
}

// written is the budget that the node's twin has now; nil if it has none.
func (s *powerNode) written() *v1alpha1.Budget {
	if twin := s.twin(); twin != nil && ours(twin) {
		return twin.Spec.Budget
	}
	return nil
}

// planned takes a node's shares from the plan, else from its twin. With neither, it may be as large as any.
func (s *powerNode) planned(a model.Allotment, plan *plans.Snapshot) model.Allotment {
	share := func(b v1alpha1.BudgetShare) model.Share {
		return model.Share{Count: b.Devices, MinWatts: b.MinWatts, MaxWatts: b.MaxWatts, Watts: b.Watts}
	}
	switch allotted, written := plan.Allotments[s.name], s.written(); {
	case allotted != nil:
		a.Rank, a.CPU, a.GPU = allotted.Rank, allotted.CPU, allotted.GPU
	case written != nil:
		a.CPU, a.GPU = share(written.CPU), share(written.GPU)
	case plan.Power[s.name] != nil:
		a.CPU, a.GPU = power.Rated(plan.Power[s.name].Hardware)
	default:
		a.CPU.Count, a.GPU.Count = 1, 1
	}
	// A new node shows its GPUs minutes after it joins, once their driver runs.
	if a.GPU.Count == 0 && kube.Hardware(s.node, nil).GPU.Count > 0 {
		a.GPU.Count = 1
	}
	return a
}

// answered reports whether the agent's report is about the spec that the twin has now.
func (s *powerNode) answered() bool {
	twin := s.twin()
	return twin != nil && twin.Status.ControlStatus != nil && twin.Status.ControlStatus.ObservedGeneration == twin.Generation
}

// rebooted reports whether the node has had its factory limits back since its budget was written.
func (s *powerNode) rebooted() bool {
	written := s.written()
	return written != nil && written.BootID != s.node.Status.NodeInfo.BootID
}

// held is a node with the most that each of its devices may be drawing.
func (s *powerNode) held(a model.Allotment, caps model.NodeCaps) model.Allotment {
	written := cmp.Or(s.written(), &v1alpha1.Budget{})
	most := func(share model.Share, b v1alpha1.BudgetShare, c model.Cap) model.Share {
		switch share.Stuck = 0; {
		case b.Watts == 0 || c.Loose || s.rebooted():
			share.Watts = share.MaxWatts
		case s.answered():
			share.Watts = b.Watts
		default:
			share.Watts = max(b.Watts, b.PriorWatts)
		}
		return share
	}
	a.CPU, a.GPU = most(a.CPU, written.CPU, caps.CPU), most(a.GPU, written.GPU, caps.GPU)
	return a
}

// nextBudget is nil for a node of which nothing can be capped, and for an exempt one once there is room for its full power.
func (s *powerNode) nextBudget(granted, held *model.Allotment, now time.Time) *v1alpha1.Budget {
	cpu, gpu := granted.CPU, granted.GPU
	if cpu.MaxWatts+gpu.MaxWatts == 0 || granted.Exempt && cpu.Watts >= cpu.MaxWatts && gpu.Watts >= gpu.MaxWatts {
		return nil
	}
	written := cmp.Or(s.written(), &v1alpha1.Budget{})
	share := func(to model.Share, from v1alpha1.BudgetShare, held float64) v1alpha1.BudgetShare {
		b := v1alpha1.BudgetShare{Devices: to.Count, MinWatts: to.MinWatts, MaxWatts: to.MaxWatts, Watts: to.Watts}
		if unanswered := to.Watts != from.Watts || s.rebooted() || from.PriorWatts > 0 && !s.answered(); unanswered && held > to.Watts {
			b.PriorWatts = held
		}
		return b
	}
	next := &v1alpha1.Budget{CPU: share(cpu, written.CPU, held.CPU.Watts), GPU: share(gpu, written.GPU, held.GPU.Watts), BootID: s.node.Status.NodeInfo.BootID}
	if next.CPU.PriorWatts+next.GPU.PriorWatts > 0 {
		if next.LoweredAt = written.LoweredAt; next.LoweredAt == nil || s.answered() {
			next.LoweredAt = &metav1.Time{Time: now.Truncate(time.Second)}
		}
	}
	return next
}

// within lowers a spec's caps to a budget, which may be nil. They are then in watts, as a factory limit may lie above the rating.
func within(spec *v1alpha1.NodeTwinSpec, budget *v1alpha1.Budget) *v1alpha1.NodeTwinSpec {
	if spec.Budget = budget; budget == nil {
		return spec
	}
	lower := func(profile kube.AskedCap, b v1alpha1.BudgetShare) (watts, percent *float64) {
		// A profile may ask for less than a budget would, so the hardware's own minimum is left to the agent.
		w := max(round(min(shareOf(profile, &model.Devices{MaxWatts: b.MaxWatts})*b.MaxWatts, b.Watts)), 1)
		return &w, new(max(round(100*w/b.MaxWatts), 1))
	}
	cpu, gpu := kube.AskedCaps(spec)
	if budget.CPU.Watts > 0 {
		spec.CPU = &v1alpha1.CPUCap{}
		spec.CPU.PackagePowerCapWatts, spec.CPU.PackagePowerCapPctOfMax = lower(cpu, budget.CPU)
	}
	if budget.GPU.Watts > 0 {
		limit := &v1alpha1.GPUCap{Scope: v1alpha1.ScopePerGpu}
		limit.CapWattsPerGpu, limit.CapPctOfMax = lower(gpu, budget.GPU)
		spec.GPU = cmp.Or(spec.GPU, &v1alpha1.GPUIntent{})
		spec.GPU.PowerCap = limit
	}
	return spec
}

// twin is the one that the agent follows, which is the oldest; nil if there is none.
func (s *powerNode) twin() *v1alpha1.NodeTwin {
	if len(s.twins) == 0 {
		return nil
	}
	return slices.MinFunc(s.twins, kube.OldestFirst)
}

// budgetOnly is the plan for a node that has no profile to follow, but stays under its budget.
func (s *powerNode) budgetOnly(why string) *model.PowerPlan {
	devices := func(b v1alpha1.BudgetShare) model.Devices {
		return model.Devices{Count: b.Devices, MinWatts: b.MinWatts, MaxWatts: b.MaxWatts}
	}
	return &model.PowerPlan{
		Node: s.name, Profile: model.ProfilePerformance, Reason: "only the power budget caps the node, as " + why,
		Hardware: model.Hardware{CPU: devices(s.budget.CPU), GPU: devices(s.budget.GPU)},
	}
}
