package trace

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// templates works out what each pod of a workload declared.
type templates struct {
	*recordedWorkload
	// gone has those of the pods that are not in the inventory, by the names of their containers.
	gone map[string]*model.Pod
}

func newTemplates(w *recordedWorkload) templates { return templates{w, map[string]*model.Pod{}} }

// of takes a pod that is gone to have been like the workload's newest. guessed is true if there is none.
func (t templates) of(pod *recordedPod) (template *model.Pod, guessed bool) {
	if pod.present != nil {
		return asTemplate(pod.present), false
	}
	names := slices.Sorted(maps.Keys(pod.containers))
	key := strings.Join(names, " ")
	if t.gone[key] == nil {
		t.gone[key] = t.like(pod.lineage, names)
	}
	return t.gone[key], t.newest == nil
}

func (t templates) like(l model.Lineage, containers []string) *model.Pod {
	pod := &model.Pod{Namespace: t.Namespace, WorkloadName: t.Name}
	switch {
	case t.newest != nil:
		pod = asTemplate(t.newest)
	case model.TakesTemplateFrom(l.Controller, t.Kind):
		pod.Owners = []model.Ref{{Kind: l.Controller, Name: t.Name}, t.Ref()}
	case l.Controller != "":
		pod.Owners = []model.Ref{t.Ref()}
	}
	pod.Containers = slices.DeleteFunc(pod.Containers, func(c model.Container) bool { return !slices.Contains(containers, c.Name) })
	for _, name := range containers {
		if pod.Container(name) == nil && !slices.ContainsFunc(pod.Init, func(c model.Container) bool { return c.Name == name }) {
			pod.Containers = append(pod.Containers, model.Container{Name: name, Declared: t.mostUsed(name)})
		}
	}
	return pod
}

// mostUsed stands in for a size that is no longer known. It errs toward showing no saving.
func (t templates) mostUsed(container string) (size model.Size) {
	for _, pod := range t.pods {
		for _, d := range pod.containers[container].running {
			for _, r := range model.AllResources {
				size.Requests.Set(r, max(size.Requests.Get(r), sizing.RoundRequest(r, d[r])))
			}
		}
	}
	return size
}

// asTemplate is a copy of a pod without what has happened to it.
func asTemplate(pod *model.Pod) *model.Pod {
	template := *pod
	template.UID, template.Terminating, template.ReadySince, template.ResizedByHand = "", false, time.Time{}, time.Time{}
	template.Meta, template.Containers = applying(pod.Meta), slices.Clone(pod.Containers)
	for i := range template.Containers {
		template.Containers[i].Incidents = model.Incidents{}
	}
	return &template
}

// applying is an object's settings as if Tare had been let to act: nothing is paused, and the mode recommend is apply. Off stays off.
func applying(meta model.Meta) model.Meta {
	for _, keys := range []*map[string]string{&meta.Labels, &meta.Annotations} {
		*keys = maps.Clone(*keys)
		delete(*keys, model.KeyPaused)
		delete(*keys, model.KeyClusterPaused)
		if strings.EqualFold(strings.TrimSpace((*keys)[model.KeyMode]), string(model.ModeRecommend)) {
			(*keys)[model.KeyMode] = string(model.ModeApply)
		}
	}
	return meta
}
