package decide

import (
	"cmp"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// tracked is what is known of a workload's container besides its usage.
type tracked struct {
	template      model.Template
	incidents     model.Incidents
	limitRaised   bool
	firstDeclared model.Resources
	// held is the last run's request, and settled this one's size.
	held    model.PerResource[model.Amount]
	settled model.PerResource[settled]
	// relieved is the CPU need if an HPA cuts the peaks short; else 0.
	relieved model.Amount
}

// track brings the last run's state up to date with the pods of now.
func (c *cluster) track(state model.State) {
	c.tracked = make(map[history.Key]*tracked, len(state.Containers))
	for _, s := range state.Containers {
		key := history.Key{Workload: s.Workload.In(s.Namespace), Container: s.Container}
		if c.history.Has(key) {
			c.tracked[key] = &tracked{
				template: s.Template, held: s.Request, firstDeclared: cmp.Or(s.FirstDeclared, s.Template.Declared.Requests),
				incidents: model.Incidents{RollbackHold: s.RollbackHold}.Merge(model.Incidents{}, c.at),
			}
		}
	}
	for workload, pods := range c.podsOfWorkload {
		pods = newestFirst(pods)
		seen := map[string]bool{}
		for _, pod := range pods {
			for i := range pod.Containers {
				container := &pod.Containers[i]
				key := history.Key{Workload: workload, Container: container.Name}
				t := c.tracked[key]
				if t == nil {
					t = &tracked{template: oldestTemplate(pods, container.Name)}
					c.tracked[key], t.firstDeclared = t, t.template.Declared.Requests
				}
				t.incidents = t.incidents.Merge(container.Incidents, c.at)
				t.limitRaised = t.limitRaised || container.Current.Limits.Memory > container.Declared.Limits.Memory
				if !seen[container.Name] {
					seen[container.Name], t.template = true, c.follow(t.template, pod, container)
				}
			}
		}
	}
}

// noteTemplates keeps what workloads that no run has seen with a pod declare, since the collector may not show it for long.
func (c *cluster) noteTemplates() {
	for workload, pod := range c.templates {
		for _, container := range pod.Containers {
			if key := (history.Key{Workload: workload, Container: container.Name}); c.tracked[key] == nil && c.history.Has(key) {
				c.tracked[key] = &tracked{template: model.Template{Known: true, Declared: container.Declared}}
			}
		}
	}
}

// oldestTemplate stands in for the state of a first run, which may come in the middle of a rollout.
func oldestTemplate(newestFirst []*model.Pod, container string) (t model.Template) {
	for _, pod := range newestFirst {
		if c := pod.Container(container); c != nil {
			t = model.Template{Known: true, Declared: c.Declared, Image: c.Image}
		}
	}
	return t
}

// follow notes how the newest pod differs from the template before.
func (c *cluster) follow(t model.Template, pod *model.Pod, container *model.Container) model.Template {
	changed := cmp.Or(pod.Created, c.at)
	for _, r := range model.AllResources {
		if sizing.Raised(t.Declared, container.Declared, r) {
			t.Raised[r] = changed
		}
	}
	if t.Image != "" && container.Image != "" && container.Image != t.Image {
		t.ImageWaiting, t.Trial = true, model.Trial{}
	}
	if t.ImageWaiting && (!pod.ReadySince.IsZero() || pod.Phase == model.Finished) {
		if t.ImageWaiting, t.ImageSince = false, changed; pod.ReadySince.After(changed) {
			t.ImageSince = pod.ReadySince
		}
	}
	t.Declared, t.Image = container.Declared, cmp.Or(container.Image, t.Image)
	return t
}

// complete adds what is tracked, and what could not be read, to the evidence from a container's usage.
func (c *cluster) complete(e model.Evidence, pod *model.Pod, container *model.Container) model.Evidence {
	key := history.KeyOf(pod, container.Name)
	t := c.tracked[key]
	e.HoursAhead = c.calibrated() && c.config.Evict
	for _, r := range model.AllResources {
		u := &e.Usage[r]
		if t != nil && t.settled[r].request > 0 {
			t.settled[r].complete(u)
		}
		// They may have been another application, so they keep a request from shrinking, and never raise it.
		if earlier := min(c.history.Predecessors(key, r), container.Declared.Requests.Get(r)); earlier > 0 {
			if u.Highest = max(u.Highest, earlier); u.Request > 0 && !e.HoursAhead {
				u.Request = max(u.Request, earlier)
			}
		}
	}
	for _, missing := range c.namespace(pod.Namespace).Missing {
		if missing.Target != (model.Ref{}) && missing.Target != (model.Ref{Kind: model.KindPod, Name: pod.Name}) && !pod.OwnedBy(missing.Target) {
			continue
		}
		for _, r := range model.AllResources {
			if missing.Resources[r] && e.MissingInput[r] == (model.Note{}) {
				e.MissingInput[r] = guard.Skip(model.CodeMissingInput, "%s", missing.Text)
			}
		}
	}
	if t != nil {
		if e.LimitRaised = t.limitRaised; t.relieved > 0 {
			e.StartupCPU = c.history.UsualStartup(key)
		}
		e.Template, e.Incidents = t.template, e.Incidents.Merge(t.incidents, c.at)
		e.NewImage = c.unproven(key, t.template)
	}
	if note, late := c.late(key.Namespace); late {
		e.Insufficient, e.CoversLimit = note, false
	}
	return e
}

// state is what the next run starts from.
func (c *cluster) state() model.State {
	state := model.State{Calibration: c.calibration, IfEvicting: c.ifEvicting, Containers: make([]model.ContainerState, 0, len(c.tracked))}
	for key, t := range c.tracked {
		state.Containers = append(state.Containers, model.ContainerState{
			Namespace: key.Namespace, Workload: key.Ref(), Container: key.Container,
			Template: t.template, RollbackHold: t.incidents.RollbackHold, FirstDeclared: t.firstDeclared,
			Request: model.PerResource[model.Amount]{model.CPU: t.settled[model.CPU].request, model.Memory: t.settled[model.Memory].request},
		})
	}
	return state
}

func inNameOrder(a, b model.ContainerState) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Workload.Name, b.Workload.Name),
		cmp.Compare(a.Workload.GroupKind(), b.Workload.GroupKind()), cmp.Compare(a.Container, b.Container))
}
