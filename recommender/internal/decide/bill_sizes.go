package decide

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/cost"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/recommender/internal/calibrate"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// followedHours bounds the memory of sizes that follow the hour. In a larger cluster, one size stands for several hours.
const followedHours = 4000 * cost.WeekHours

// sizer gives workloads their sizes in each scenario of the bill.
type sizer struct {
	*cluster
	// evicting is the cluster as it would be with evictions; nil if no size could follow the hour.
	evicting *cluster
	parts    int
	shrinks  map[cost.Scenario]bool
}

func (c *cluster) newSizer(workloads int, wanted bool) *sizer {
	s := &sizer{cluster: c, parts: min(max(followedHours/max(workloads, 1), 1), cost.WeekHours), shrinks: map[cost.Scenario]bool{}}
	switch {
	case !c.calibrated() || !wanted:
	case c.config.Evict:
		s.evicting = c
	default:
		other, cfg := *c, *c.config
		cfg.Evict, other.config, other.calibration = true, &cfg, c.ifEvicting
		if calibrate.Due(&other.calibration, c.at, &cfg) {
			calibrate.Find(&other.calibration, other.sample(), c.at, &cfg)
		}
		s.evicting, c.ifEvicting = &other, other.calibration
	}
	return s
}

// applied is what Tare gives a row's pods. The other strategies' requests follow the hour and the node, so their static size stands for the month.
func (c *cluster) applied(row *model.Recommendation) model.Resources {
	if c.calibrated() {
		return row.Admission.Requests
	}
	return row.Static
}

func (s *sizer) steps() []cost.Scenario { return slices.Sorted(maps.Keys(s.shrinks)) }

func (s *sizer) sizesOf(b billed) *cost.Sizes {
	running := b.footprint(b.template, asItRuns)
	size := func(requests func(*model.Recommendation) model.Resources) model.Resources {
		return b.footprint(b.template, func(row *model.Recommendation, _ *model.Container) model.Resources { return requests(row) })
	}
	// lower takes another size in each resource that has one, where that is less.
	lower := func(other func(*model.Recommendation) model.Resources) model.Resources {
		return size(func(row *model.Recommendation) model.Resources {
			applied, o := s.applied(row), other(row)
			return applied.Min(model.Resources{CPU: cmp.Or(o.CPU, applied.CPU), Memory: cmp.Or(o.Memory, applied.Memory)})
		})
	}
	sizes := &cost.Sizes{
		cost.Applied:   {Now: size(s.applied)},
		cost.Baseline:  {Now: size(func(row *model.Recommendation) model.Resources { return row.Baseline })},
		cost.Static:    {Now: size(func(row *model.Recommendation) model.Resources { return row.Static })},
		cost.Decoupled: {Now: lower(func(row *model.Recommendation) model.Resources { return row.Decoupled })},
		cost.Burstable: {Now: lower(func(row *model.Recommendation) model.Resources { return row.Burstable })},
	}
	applied := &sizes[cost.Applied]
	sizes[cost.Evicting] = *applied
	if week := s.week(b); week != nil && s.config.Evict {
		applied.Week, sizes[cost.Evicting].Week = week, week
	} else if week != nil {
		sizes[cost.Evicting] = cost.Size{Now: week[0], Week: week}
	}
	for _, step := range []cost.Scenario{cost.Evicting, cost.Decoupled, cost.Burstable} {
		smaller := func(r model.Resources) bool { return !applied.Now.Within(r) }
		if size := &sizes[step]; smaller(size.Now) || !s.config.Evict && slices.ContainsFunc(size.Week, smaller) {
			s.shrinks[step] = true
		} else {
			*size = *applied
		}
	}
	// Where the newest pod stays as it was declared, so do the others. But if it only got its size first, they follow.
	declared := b.footprint(b.template, func(_ *model.Recommendation, c *model.Container) model.Resources { return c.Declared.Requests })
	for i := range sizes {
		for _, r := range model.AllResources {
			if now := &sizes[i].Now; now.Get(r) == running.Get(r) && now.Get(r) == declared.Get(r) {
				now.Set(r, 0)
			}
		}
	}
	return sizes
}

// week is the sizes that a workload's pod would have had in the last week, with evictions; nil if they don't follow the hour.
func (s *sizer) week(b billed) []model.Resources {
	c, pod := s.evicting, b.template
	if c == nil || !pod.Active() || resident(pod) {
		return nil
	}
	// The guard rails leave a range for each request, from that for the least need to that for the most.
	subject, evidence := c.subject(pod), c.workloadEvidence(pod)
	subject.MaxRequests = b.rows[0].MaxRequests
	within := func(request func(*model.Estimate) model.Amount) []model.Size {
		for i := range evidence {
			key := history.KeyOf(pod, pod.Containers[i].Name)
			for _, r := range model.AllResources {
				if u := &evidence[i].Usage[r]; c.history.Foreseeable(key, true) && (r != model.CPU || c.tracked[key].relieved == 0) {
					u.Request = request(u)
				}
			}
		}
		return sizing.Admission(subject, evidence).Sizes()
	}
	least, most := within(func(*model.Estimate) model.Amount { return 1 }), within(func(u *model.Estimate) model.Amount { return u.Highest })
	if slices.Equal(least, most) {
		return nil
	}
	requests, keepsPeak := make([]model.PerResource[[]model.Amount], len(least)), c.keepsPeak(pod.Workload())
	for i := range requests {
		for _, r := range model.AllResources {
			if least[i].Requests.Get(r) < most[i].Requests.Get(r) {
				hours := c.history.Hours(history.KeyOf(pod, pod.Containers[i].Name), r)
				requests[i][r] = calibrate.Requests(hours, calibrate.Aim(&c.calibration, r), keepsPeak[r])
			}
		}
	}
	week := make([]model.Resources, s.parts)
	for part := range week {
		week[part] = b.footprint(pod, func(_ *model.Recommendation, container *model.Container) (size model.Resources) {
			i := slices.IndexFunc(pod.Containers, func(c model.Container) bool { return c.Name == container.Name })
			for _, r := range model.AllResources {
				request := most[i].Requests.Get(r)
				if hours, ago := requests[i][r], 1+part*cost.WeekHours/s.parts; ago <= len(hours) && hours[len(hours)-ago] > 0 {
					request = max(min(hours[len(hours)-ago], request), least[i].Requests.Get(r))
				}
				size.Set(r, request)
			}
			return size
		})
	}
	return week
}
