package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// podlessFor is how long a workload without pods stays listed, unless it is known to come back.
const podlessFor = 24 * time.Hour

// nextPod is what the next pod of a workload without an active one will be like.
type nextPod struct {
	model.Pod
	// undeclared are the containers that only history knows. They stay out of Pod, whose QoS class they would change.
	undeclared []model.Container
}

var unknownDeclaration = guard.Skip(model.CodeMissingInput,
	"the workload has no pod, and what it declares is unknown: pass --kubeconfig, or wait for its next pod")

// nextPods has one for each workload that is listed without an active pod.
func (c *cluster) nextPods() map[model.Workload]*nextPod {
	next := map[model.Workload]*nextPod{}
	for w, pods := range c.podsOfWorkload {
		if c.replicas[w] == 0 {
			next[w] = c.nextPod(w, newestFirst(pods)[0])
		}
	}
	containers := map[model.Workload][]history.Key{}
	for key := range c.history.Keys() {
		if len(c.podsOfWorkload[key.Workload]) == 0 && c.comesBack(key) {
			containers[key.Workload] = append(containers[key.Workload], key)
		}
	}
	for w, keys := range containers {
		slices.SortFunc(keys, func(a, b history.Key) int { return cmp.Compare(a.Container, b.Container) })
		latest := c.history.Idle(slices.MinFunc(keys, func(a, b history.Key) int { return cmp.Compare(c.history.Idle(a), c.history.Idle(b)) }))
		next[w] = c.nextPod(w, nil)
		for _, key := range keys {
			// A container that the last pod no longer had was removed or renamed.
			if next[w].Container(key.Container) == nil && c.history.Idle(key)-latest <= samePod {
				next[w].remember(key.Container, c.tracked[key])
			}
		}
	}
	return next
}

// samePod is how far apart the last samples of one pod's containers may be.
const samePod = 5 * time.Minute

func (c *cluster) comesBack(key history.Key) bool {
	return key.Kind == model.KindCronJob || key.Kind != model.KindPod && c.history.Idle(key) <= podlessFor || c.history.Sleeps(key)
}

// nextPod prefers the workload's template to its last pod, which may be nil. Only that pod shows what is injected.
func (c *cluster) nextPod(w model.Workload, last *model.Pod) *nextPod {
	next := &nextPod{Pod: model.Pod{Namespace: w.Namespace, Phase: model.Finished, Owners: []model.Ref{w.Ref()}}}
	if template := c.templates[w]; template != nil {
		next.Pod = *template
	} else if last != nil {
		next.Pod = *last
	}
	next.Containers = slices.Clone(next.Containers)
	if last != nil {
		for _, container := range last.Containers {
			if next.Container(container.Name) == nil {
				next.Containers = append(next.Containers, container)
			}
		}
	}
	return next
}

// remember adds a container as the last run that saw it left it, if any did.
func (p *nextPod) remember(name string, t *tracked) {
	if t == nil || !t.template.Known {
		p.undeclared = append(p.undeclared, model.Container{Name: name})
		return
	}
	p.Containers = append(p.Containers, model.Container{Name: name, Image: t.template.Image, Declared: t.template.Declared, Current: t.template.Declared})
}

// recommendIdle sizes a workload that has no active pod.
func (c *cluster) recommendIdle(next *nextPod) []model.Recommendation {
	replicas := c.podsOfWorkload[next.Workload()]
	rows := c.size(&next.Pod, c.workloadEvidence(&next.Pod), replicas)
	for i := range rows {
		rows[i].Current = next.Containers[i].Current
	}
	unknown := next.Pod
	unknown.Containers, unknown.Init = next.undeclared, nil
	evidence := c.workloadEvidence(&unknown)
	for i := range evidence {
		// A short history would still raise a request.
		if lack := evidence[i].Insufficient.Code; lack == "" || lack == model.CodeShortHistory {
			evidence[i].Insufficient, evidence[i].CoversLimit = unknownDeclaration, false
		}
	}
	return append(rows, c.size(&unknown, evidence, replicas)...)
}
