package patch

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/hpa"
)

// decoupling is one change in two steps: the HPAs' targets become average values, and then the requests that they held up shrink.
type decoupling struct {
	// scalers has one for each HPA or ScaledObject.
	scalers []document
	// freed says which resources shrink, and whole is the workload's patch with those.
	freed model.PerResource[bool]
	whole Patch
}

// decouple adds the change to a workload's patch, if its HPAs hold up a saving. An idle one is touched only if it opts in.
func (p *Patch) decouple(rows []*model.Recommendation, plans []model.HPAPlan, pod *model.Pod, templates Templates) {
	d := &decoupling{whole: Patch{workload: p.workload}}
	for _, plan := range plans {
		wanted := plan.Setting == model.HPADecouple || plan.Setting == model.HPASize && plan.Status != model.HPAIdle
		if plan.DecoupledStatic > 0 && wanted && !plan.Shared {
			d.freed[plan.HPA.Resource] = true
		}
	}
	guaranteed := slices.ContainsFunc(rows, func(rec *model.Recommendation) bool { return rec.StaticNotes.Has(model.CodeGuaranteed) })
	if d.freed == (model.PerResource[bool]{}) || guaranteed || pod != nil && pod.ClassWith(declared(pod)) == model.Guaranteed {
		return
	}
	for _, rec := range rows {
		d.whole.add(d.apply(*rec), pod, templates)
	}
	if !slices.ContainsFunc(d.whole.containers, func(c container) bool { return !d.only(c).empty() }) {
		return
	}
	for i, plan := range plans {
		if i > 0 && plans[i-1].HPA.Name == plan.HPA.Name {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(plans), func(other model.HPAPlan) bool { return other.HPA.Name != plan.HPA.Name })
		if why := d.addScaler(own, len(rows), templates); why != "" {
			p.leftOut = append(p.leftOut, fmt.Sprintf("decoupling HPA %s: %s", plan.HPA.Name, why))
			return
		}
	}
	// The workload's own file comes last, and would undo the change.
	for i := range p.containers {
		for _, r := range model.AllResources {
			p.containers[i].Excluded[r] = p.containers[i].Excluded[r] || d.freed[r]
		}
	}
	p.decoupling, p.containers = d, slices.DeleteFunc(p.containers, container.empty)
}

func (c container) empty() bool { return c.Excluded[model.CPU] && c.Excluded[model.Memory] }

func declared(pod *model.Pod) (sizes []model.Size) {
	for _, c := range pod.Containers {
		sizes = append(sizes, c.Declared)
	}
	return sizes
}

// apply gives a row as it will be once the targets are average values.
func (d *decoupling) apply(rec model.Recommendation) *model.Recommendation {
	for _, r := range model.AllResources {
		if request := rec.DecoupledStatic.Get(r); d.freed[r] && request > 0 {
			rec.Static.Set(r, request)
			rec.Excluded[r] = false
		}
	}
	return &rec
}

// only leaves a container with just the resources that shrink.
func (d *decoupling) only(c container) container {
	for _, r := range model.AllResources {
		c.Excluded[r] = c.Excluded[r] || !d.freed[r] || c.rec.DecoupledStatic.Get(r) == 0
	}
	return c
}

// addScaler takes the plans of one HPA, and says why it can't be patched, if so.
func (d *decoupling) addScaler(plans []model.HPAPlan, containers int, templates Templates) (why string) {
	var all, changed []model.HPA
	for _, plan := range plans {
		t := plan.HPA
		if all = append(all, t); d.freed[t.Resource] && !t.Independent() {
			t.AverageValue = plan.Threshold
			changed = append(changed, t)
		}
	}
	if len(changed) == 0 {
		return ""
	}
	first, s := &changed[0], kube.NewScaler(d.whole.workload.Namespace, &changed[0])
	comment := "# Apply this first. It scales as before, and is safe by itself.\n"
	switch found, read := templates.scalers[keyOf(s.Unstructured)]; {
	// A name may come from a metric's label, and goes into a path.
	case len(validation.IsDNS1123Subdomain(s.GetName())) > 0:
		return "its name is not one that Kubernetes allows"
	case hpa.Obstacle(first) != "":
		return hpa.Obstacle(first)
	case read:
		s = kube.Scaler{Unstructured: found.DeepCopy()}
	case first.OtherMetrics || s.GetKind() == model.KindScaledObject:
		return fmt.Sprintf("a patch replaces all the %s of %s %s: pass --kubeconfig, with the right to list the kind", s.Field(), s.GetKind(), s.GetName())
	case containers > 1 && slices.ContainsFunc(all, func(t model.HPA) bool { return t.Container == "" }):
		return "older kube-state-metrics doesn't tell a target on one container from one on the pod: pass --kubeconfig"
	default:
		s.Rebuild(all)
		comment += "# If KEDA or an operator writes this HPA, make the change there instead.\n"
	}
	metadata := map[string]any{"name": s.GetName(), "namespace": s.GetNamespace()}
	for _, t := range changed {
		if t.Decoupled {
			// The target is then the owner's, and a revert must leave it.
			metadata["annotations"] = map[string]string{model.KeyOriginalTargets: "[]"}
		} else if !s.Decouple(t) {
			return fmt.Sprintf("%s %s no longer has that target", s.GetKind(), s.GetName())
		}
		comment += fmt.Sprintf("# The %s target was %d%% of the requests.\n", t.Resource, t.Utilisation)
	}
	// The values came from JSON.
	text, _ := yaml.Marshal(map[string]any{
		"apiVersion": s.GetAPIVersion(), "kind": s.GetKind(), "metadata": metadata, "spec": map[string]any{s.Field(): s.Entries()},
	})
	d.scalers = append(d.scalers, document{"+1-" + strings.ToLower(s.GetKind()) + "-" + s.GetName(), comment + string(text)})
	return ""
}

const applySecond = "# Apply this only with or after the patch of its HPA or ScaledObject. Under a utilisation target, it would add replicas.\n"

// documents has the whole patch, or else only what shrinks.
func (d *decoupling) documents(whole bool) []document {
	p := d.whole
	if !whole {
		p.containers, p.leftOut = nil, nil
		for _, c := range d.whole.containers {
			if c = d.only(c); !c.empty() {
				p.containers = append(p.containers, c)
			}
		}
	}
	return append(slices.Clone(d.scalers), document{"+2-requests", applySecond + p.document()})
}
