package cost

import (
	"cmp"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// class is the pods of a workload that are alike, in one group.
type class struct {
	// workload is an index into Input.Workloads.
	workload int
	name     string
	rules    *fit.Rules
	requests model.Resources
	sizes    *Sizes
	pinned   model.Bound
	// homes has the node of each pod that has one. waiting counts those that are Pending.
	homes   []*machine
	waiting int
	// gpuParts is parallel to homes, and has what each pod has besides whole GPUs.
	gpuParts []float64
	// claims is true if its pods get devices through DRA.
	claims bool
	week   []model.Replicas
	// fixed is true on nodes that no autoscaler adds to.
	fixed, oneOff bool
	// Of every `of` replicas in the week, it has `weight`, after the `before` of other classes.
	before, weight, of int
}

// mostPlacements bounds the work for one scenario. A large cluster's load is smooth, and few levels follow it well.
const mostPlacements, fewestLevels, mostLevels = 200_000, 4, 48

func (e *estimate) groupPods() {
	type described struct{ namespace, text, zone string }
	type compiled struct {
		rules     *fit.Rules
		unchecked string
	}
	type classKey struct {
		group    *group
		rules    *fit.Rules
		requests model.Resources
		pinned   model.Code
	}
	known, classes, pods := map[described]compiled{}, map[classKey]*class{}, 1
	anyAutoscaled := slices.ContainsFunc(e.groups, func(g *group) bool { return g.autoscaled })
	for i := range e.Workloads {
		w := &e.Workloads[i]
		name, rate := w.Namespace+"/"+w.Name, &e.Rates[i]
		var own []*class
		clear(classes)
		rate.Workload, pods = w.Workload, pods+len(w.Pods)
		for _, pod := range w.Pods {
			home, d := e.machines[pod.Node], described{namespace: w.Namespace, text: pod.Scheduling}
			if home != nil && fit.HasClaims(pod.Scheduling) {
				d.zone = home.zone()
			}
			k, found := known[d]
			if !found {
				k.rules, k.unchecked = fit.DescribedPod(d.namespace, d.text, d.zone)
				known[d] = k
			}
			if k.unchecked != "" {
				pod.Pinned = cmp.Or(pod.Pinned, model.Bound{Code: model.BoundPinnedPod, Object: w.Namespace + "/" + pod.Name})
			}
			c := &class{workload: i, name: name, rules: k.rules, requests: pod.Requests, sizes: pod.Sizes, pinned: pod.Pinned, week: w.Week, oneOff: w.OneOff}
			runs := home != nil && pod.Active()
			c.claims = fit.ClaimsDevices(pod.Scheduling)
			var parts float64
			if runs {
				if parts = home.gpus.besidesWhole(k.rules, pod.Pod); c.claims && home.gpus.byClaim && parts == 0 {
					home.unreadClaims = true
				}
				rate.Used += load{cpu: cores(pod.Used.CPU), memory: gib(pod.Used.Memory), gpu: k.rules.GPUs() + parts}.at(home.unitPrices)
			}
			if pod.Resident && runs {
				c.week, c.homes, c.gpuParts, home.residents = nil, []*machine{home}, []float64{parts}, append(home.residents, c)
				if c.ownsNode(home) {
					home.pinned = cmp.Or(home.pinned, model.Bound{Code: model.BoundPinnedPod, Object: w.Namespace + "/" + pod.Name})
				}
			}
			g := e.groupFor(c, home, false)
			// It has run somewhere, and an allow-list may have dropped its tolerations.
			if g == nil && !pod.Active() {
				g = e.groupFor(c, home, true)
			}
			// A pod on a node that isn't billed stays there.
			if pod.Resident || g == nil || home == nil && pod.Node != "" && pod.Active() {
				continue
			}
			// A one-off whose node is unknown or gone may have had one from an autoscaler.
			if c.fixed = !g.autoscaled; w.OneOff && (g.autoscaled || home == nil && anyAutoscaled) {
				if c.week = nil; !pod.Active() {
					continue
				}
			}
			if key := (classKey{g, k.rules, pod.Requests, pod.Pinned.Code}); classes[key] == nil {
				classes[key], g.classes, own = c, append(g.classes, c), append(own, c)
			} else {
				c = classes[key]
			}
			if c.weight++; runs {
				c.homes, c.gpuParts = append(c.homes, home), append(c.gpuParts, parts)
			} else if pod.Active() {
				c.waiting++
			}
		}
		divide(own)
	}
	e.levels = min(max(mostPlacements/pods, fewestLevels), mostLevels)
}

// ownsNode reports whether a resident is what its node is there for: it has a GPU, or has or had over half of the node.
func (c *class) ownsNode(m *machine) bool {
	part, _ := loadOf(c.rules, c.requests.Max(c.size(Baseline, present))).fills(m.allocatable)
	return part > 0.5 || c.rules.GPUs() > 0
}

func divide(classes []*class) {
	total := 0
	for _, c := range classes {
		c.before, total = total, total+c.weight
	}
	for _, c := range classes {
		c.of = total
	}
}

// groupFor takes, for a pod without a node, the largest group with a node that could run it, and GPUs only if it must. It may be nil.
func (e *estimate) groupFor(c *class, home *machine, despiteTaints bool) *group {
	if home != nil {
		return home.group
	}
	var best *group
	search := fit.NewCluster(nil, e.Namespaces).Search(c.rules)
	hasGPUs := func(g *group) int { return min(g.machines[0].gpus.count, 1) }
	for _, g := range e.groups {
		if best != nil && cmp.Or(hasGPUs(best)-hasGPUs(g), len(g.machines)-len(best.machines)) <= 0 {
			continue
		}
		if slices.ContainsFunc(g.samples(), func(m *machine) bool {
			return !isControlPlane(m.object) && (despiteTaints || c.rules.Tolerates(m.object)) && search.Obstacle(&m.empty, c.requests) == ""
		}) {
			best = g
		}
	}
	return best
}
