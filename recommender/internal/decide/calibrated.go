package decide

import (
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/recommender/internal/calibrate"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// settled is a workload container's size in one resource under the strategy `calibrated`; zero if it has none.
type settled struct{ need, request, usual, highest model.Amount }

// settle gives each running workload its request, after finding the levels if they are due.
func (c *cluster) settle() {
	if calibrate.Due(&c.calibration, c.at, c.config) {
		calibrate.Find(&c.calibration, c.sample(), c.at, c.config)
	}
	type sized struct {
		*tracked
		usage     model.PerResource[model.Estimate]
		keepsPeak model.PerResource[bool]
	}
	keys, containers := make([]history.Key, 0, len(c.tracked)), make([]sized, 0, len(c.tracked))
	for key, t := range c.tracked {
		if c.replicas[key.Workload] == 0 || !c.history.Foreseeable(key, c.config.Evict) {
			continue
		}
		if e := c.history.Workload(key); e.Sufficient() {
			t.relieved = c.relievedNeed(key)
			keys, containers = append(keys, key), append(containers, sized{t, e.Usage, c.keepsPeak(key.Workload)})
		}
	}
	for _, r := range model.AllResources {
		aim := calibrate.Aim(&c.calibration, r)
		if !aim.Calibrated && !aim.Evict {
			continue
		}
		for i, outlook := range c.history.Outlooks(keys, aim) {
			t, u := &containers[i], &containers[i].usage[r]
			need := aim.Need(outlook, u, t.keepsPeak[r])
			t.settled[r] = settled{need: need, request: aim.Settle(t.held[r], need, u), usual: outlook.Usual, highest: u.Highest}
		}
	}
	// An HPA makes room by adding replicas, so such a size looks at the whole cycle, and needs no level.
	aim := sizing.Aim{Resource: model.CPU, Node: c.calibration.Node.Get(model.CPU)}
	for i := range containers {
		if t, u := &containers[i], &containers[i].usage[model.CPU]; t.relieved > 0 {
			t.settled[model.CPU] = settled{need: t.relieved, request: aim.Settle(t.held[model.CPU], t.relieved, u), highest: u.Highest}
		}
	}
}

// manyReplicas is how many can be moved in the two hours before a peak, at one in each run.
const manyReplicas = 24

// keepsPeak says in which resources a workload can't count on its neighbours' room. Replicas rise
// together, so many of them fill many nodes at once, and more than evictions can relieve.
func (c *cluster) keepsPeak(w model.Workload) model.PerResource[bool] {
	replicas := c.replicas[w]
	crowded := replicas > manyReplicas
	return model.PerResource[bool]{
		model.CPU:    crowded,
		model.Memory: crowded || replicas <= 1 || sizing.KeepsPeakMemory(c.subject(c.podsOfWorkload[w][0]), replicas),
	}
}

// complete adds the workload's size to the estimate of the workload or of one of its pods.
func (s settled) complete(u *model.Estimate) {
	// A pod that has a history of its own, as on its DaemonSet's node, needs no more than that shows.
	if u.Request = s.request; u.Highest < s.highest {
		u.Request = min(u.Request, u.Highest)
	}
	u.Need, u.Expected = min(max(s.need, u.Base), u.Request), min(max(s.usual, u.Base), u.Request)
}
