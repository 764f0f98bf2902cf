package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/hpa"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// hpaName is an HPA's namespace and name.
type hpaName [2]string

// hpas is what a run knows of the cluster's HorizontalPodAutoscalers.
type hpas struct {
	// hours has each one's replicas, oldest first, and workloads counts those with an active pod under each.
	hours     map[hpaName][]model.HPAHour
	workloads map[hpaName]int
	// plans has the targets of each workload that was asked about.
	plans map[model.Workload][]model.HPAPlan
}

func (c *cluster) indexHPAs(hours []model.HPAHour) {
	c.hpas = hpas{map[hpaName][]model.HPAHour{}, map[hpaName]int{}, map[model.Workload][]model.HPAPlan{}}
	for _, h := range hours {
		name := hpaName{h.Namespace, h.Name}
		c.hpas.hours[name] = append(c.hpas.hours[name], h)
	}
	for w, pods := range c.podsOfWorkload {
		var last string
		for _, t := range c.namespace(w.Namespace).HPAs {
			if t.Name != last && c.replicas[w] > 0 && pods[0].OwnedBy(t.Target) {
				last = t.Name
				c.hpas.workloads[hpaName{w.Namespace, t.Name}]++
			}
		}
	}
}

// hpaPlans judges the targets of a pod's workload, by its newest pod.
func (c *cluster) hpaPlans(s guard.Subject) []model.HPAPlan {
	targets := s.Namespace.HPAs
	if len(targets) == 0 {
		return nil
	}
	w := s.Pod.Workload()
	plans, judged := c.hpas.plans[w]
	if judged {
		return plans
	}
	if c.replicas[w] > 0 {
		s.Pod = newestFirst(c.podsOfWorkload[w])[0]
	}
	for i := range targets {
		if s.Pod.OwnedBy(targets[i].Target) {
			plans = append(plans, c.judge(&targets[i], s))
		}
	}
	c.hpas.plans[w] = plans
	return plans
}

func (c *cluster) judge(t *model.HPA, s guard.Subject) model.HPAPlan {
	pod, name := s.Pod, hpaName{s.Pod.Namespace, t.Name}
	p := model.HPAPlan{
		Workload: pod.Workload(), HPA: *t, Status: model.HPAIdle, Through: c.history.Recent().To, ScaledAt: c.scaledAt(t, c.hpas.hours[name]),
		Threshold: hpa.Threshold(t, pod), Declared: hpa.Declared(t, pod), Setting: s.HPASetting(t), Obstacle: hpa.Obstacle(t, s), Shared: c.hpas.workloads[name] > 1,
	}
	switch {
	case t.Independent():
		p.Status = model.HPAAverageValue
	case !p.ScaledAt.IsZero():
		p.Status = model.HPAScaling
	// The controller sums over all the pods that it selects, and one workload's slack may be what another lacks.
	case t.Min == 0 || t.Utilisation == 0 || p.Shared:
		p.Status = model.HPAUnknown
	default:
		p.Needs = c.idleNeeds(t, pod)
	}
	if t.Decoupled {
		p.Status = model.HPADecoupled
	}
	return p
}

// scaledAt is zero for an HPA that has stayed at its minimum throughout the history.
func (c *cluster) scaledAt(t *model.HPA, hours []model.HPAHour) time.Time {
	through := c.history.Recent().To
	if t.Min > 0 && t.Replicas > t.Min {
		return through
	}
	for _, h := range slices.Backward(hours) {
		if h.Replicas > h.Min {
			return h.Start
		}
	}
	// The hours miss the time before them, and a spell between two readings.
	if t.LastScaled.After(through) || t.LastScaled.After(c.history.Began()) && !followedMin(hours, t.LastScaled) {
		return t.LastScaled
	}
	return time.Time{}
}

// followedMin reports whether an HPA that changed its replicas at some time was new, or had just been given another minimum.
func followedMin(hours []model.HPAHour, at time.Time) bool {
	for i, h := range hours {
		if (i == 0 || h.Min != hours[i-1].Min) && at.Sub(h.Start).Abs() <= time.Hour {
			return true
		}
	}
	return false
}

func (c *cluster) idleNeeds(t *model.HPA, pod *model.Pod) map[string]model.Amount {
	needs := map[string]model.Amount{}
	for _, container := range pod.Containers {
		key := history.KeyOf(pod, container.Name)
		e := c.history.Workload(key)
		if u := &e.Usage[t.Resource]; t.Covers(container.Name) && u.Highest != model.Missing {
			d := hpa.Demand{Replica: u.Highest, Total: max(c.history.MostInTotal(key, t.Resource), model.Amount(t.Min)*u.Base)}
			if t.Resource == model.CPU {
				d.Starting = e.StartupCPU
			}
			needs[container.Name] = hpa.IdleNeed(t, d)
		}
	}
	return needs
}

// relievedNeed is the CPU need of a running container whose peaks its HPA cuts short; else 0.
func (c *cluster) relievedNeed(key history.Key) model.Amount {
	if len(c.namespace(key.Namespace).HPAs) == 0 {
		return 0
	}
	pod := c.podsOfWorkload[key.Workload][0]
	for _, p := range c.subject(pod).HPAPlans {
		var peak model.Amount
		for _, container := range pod.Containers {
			if p.HPA.Covers(container.Name) {
				peak += c.history.MostInTotal(history.Key{Workload: key.Workload, Container: container.Name}, model.CPU)
			}
		}
		own := c.history.MostInTotal(key, model.CPU)
		if !p.HPA.Covers(key.Container) || own == 0 || own > peak {
			continue
		}
		// The containers share the threshold as they share the demand.
		sustained, _ := hpa.Sustained(&p, c.hpas.hours[hpaName{key.Namespace, p.HPA.Name}], peak).Scale(own, peak)
		if highest := c.history.Workload(key).Usage[model.CPU].Highest; sustained > 0 && sustained < highest {
			maxima, steady := c.history.CPUPeaks(key)
			return min(hpa.RelievedNeed(maxima, max(sustained, steady), c.config.Risk[model.CPU]), highest)
		}
	}
	return 0
}

// adviseHPAs completes the plans of the workloads that have rows, which are in name order.
func (c *cluster) adviseHPAs(rows []model.Recommendation) (all []model.HPAPlan) {
	for rows := range byWorkload(rows) {
		plans, least := slices.Clone(c.hpas.plans[rows[0].Workload]), map[string]int{}
		for i := range plans {
			p := &plans[i]
			hours := c.sum(p, rows)
			hpa.Advise(p, hours)
			// A target that can't tell its least vouches for no lower minimum.
			least[p.HPA.Name] = max(least[p.HPA.Name], cmp.Or(hpa.LeastReplicas(p, hours), p.HPA.Min))
		}
		for i := range plans {
			hpa.AdviseMin(&plans[i], least[plans[i].HPA.Name])
		}
		all = append(all, plans...)
	}
	return all
}

// sum adds up a target's containers: their sizes in the plan, and their usage hour by hour.
func (c *cluster) sum(p *model.HPAPlan, rows []model.Recommendation) []hpa.Hour {
	r := p.HPA.Resource
	var hours []hpa.Hour
	for i := range rows {
		row := &rows[i]
		if !p.HPA.Covers(row.Container) {
			continue
		}
		static := row.Static.Get(r)
		p.Static, p.Decoupled, p.DecoupledStatic = p.Static+static, p.Decoupled+cmp.Or(row.Decoupled.Get(r), static), p.DecoupledStatic+cmp.Or(row.DecoupledStatic.Get(r), static)
		for ago, t := range c.history.Totals(history.Key{Workload: row.Workload, Container: row.Container}, r) {
			if ago == len(hours) {
				hours = append(hours, hpa.Hour{})
			}
			h := &hours[ago]
			h.Start, h.Replica, h.Total, h.Pods = cmp.Or(h.Start, t.Start), h.Replica+t.Replica, h.Total+t.All, max(h.Pods, t.Pods)
		}
	}
	if p.DecoupledStatic == p.Static {
		p.DecoupledStatic = 0
	}
	if p.Decoupled == p.Static {
		p.Decoupled = 0
	} else if p.Status != model.HPADecoupled {
		p.Advice.Notes = model.Notes{decoupling(p, p.Decoupled, p.DecoupledStatic, "a pod")}
	}
	replicas := map[int64]int{}
	for _, h := range c.hpas.hours[hpaName{p.Workload.Namespace, p.HPA.Name}] {
		replicas[h.Start.Unix()] = h.Replicas
	}
	hours = slices.DeleteFunc(hours, func(h hpa.Hour) bool { return h.Pods == 0 })
	for i := range hours {
		hours[i].Replicas = replicas[hours[i].Start.Unix()]
	}
	return hours
}
