package decide

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// podlessFor is how long a workload without pods stays listed, unless it is known to come back.
const podlessFor = 24 * time.Hour

// nextPod is what the next pod of a workload without an active one will be like.
type nextPod struct {
	model.Pod
	// undeclared names the containers that only history knows.
	undeclared []string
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
	for key := range c.history.Keys() {
		if c.replicas[key.Workload] > 0 || len(c.podsOfWorkload[key.Workload]) > 0 || !c.comesBack(key) {
			continue
		}
		if next[key.Workload] == nil {
			next[key.Workload] = c.nextPod(key.Workload, nil)
		}
		if pod := next[key.Workload]; !pod.has(key.Container) {
			pod.remember(key.Container, c.tracked[key])
		}
	}
	return next
}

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
			if !next.has(container.Name) {
				next.Containers = append(next.Containers, container)
			}
		}
	}
	return next
}

func (p *nextPod) has(container string) bool {
	return slices.ContainsFunc(p.Containers, func(c model.Container) bool { return c.Name == container })
}

// remember adds a container as the last run that saw it left it, if any did.
func (p *nextPod) remember(name string, t *tracked) {
	container := model.Container{Name: name}
	if t != nil && t.template.Known {
		container.Image, container.Declared, container.Current = t.template.Image, t.template.Declared, t.template.Declared
	} else {
		p.undeclared = append(p.undeclared, name)
	}
	// History lists its containers in any order.
	at := slices.IndexFunc(p.Containers, func(c model.Container) bool { return c.Name > name })
	if at < 0 {
		at = len(p.Containers)
	}
	p.Containers = slices.Insert(p.Containers, at, container)
}

// recommendIdle sizes a workload that has no active pod.
func (c *cluster) recommendIdle(next *nextPod) []model.Recommendation {
	evidence := c.workloadEvidence(&next.Pod)
	for i, container := range next.Containers {
		if slices.Contains(next.undeclared, container.Name) && evidence[i].Lack == (model.Note{}) {
			evidence[i].Lack, evidence[i].CoversLimit = unknownDeclaration, false
		}
	}
	rows := c.size(&next.Pod, evidence, c.podsOfWorkload[next.Workload()])
	for i := range rows {
		rows[i].Current = next.Containers[i].Current
	}
	return rows
}
