package admit

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

var (
	sized = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	// owned are the annotations that the webhook sets or drops.
	owned = []string{model.KeyOriginalResources, model.KeyAdmittedResources, model.KeyResizeState}
)

// patch is a JSON patch. One that doesn't apply refuses the pod in spite of
// failurePolicy, so no operation may rely on a parent that could be absent.
type patch []operation

type operation struct {
	Op   string `json:"op"`
	Path string `json:"path"`
	// Value is a string, or an object for a parent that was absent.
	Value any `json:"value,omitempty"`
}

func (p patch) encode() []byte {
	// The values are plain data, which always encodes.
	encoded, _ := json.Marshal(p)
	return encoded
}

// patchFor makes the patch from a pod to a proposal, unless its annotations would get too large.
func patchFor(pod *corev1.Pod, p *guard.Proposal, trusted kube.Sizes) (edit patch, fits bool) {
	originals, admitted := kube.Sizes{}, kube.Sizes{}
	for i := range p.Containers {
		c := &p.Containers[i]
		path, present := locate(pod, c.Name)
		original, ok := trusted[c.Name]
		if !ok {
			original = present
		}
		// Starting from the original keeps the spelling of what doesn't change, such as the fraction in 1.1Gi.
		target := corev1.Container{Resources: cpuAndMemory(original)}
		if kube.SetSize(&target, c.To); c.To != c.From {
			originals[c.Name], admitted[c.Name] = cpuAndMemory(original), target.Resources
		}
		if c.To != c.Current {
			edit.resources(path, present, target.Resources)
		}
	}
	annotated := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: maps.Clone(pod.Annotations)}}
	kube.Annotate(&annotated, model.KeyOriginalResources, originals)
	kube.Annotate(&annotated, model.KeyAdmittedResources, admitted)
	// The resizer's memory is of the pod that this one was copied from.
	delete(annotated.Annotations, model.KeyResizeState)
	if validation.ValidateAnnotationsSize(annotated.Annotations) != nil {
		return nil, false
	}
	edit.annotations(pod.Annotations, annotated.Annotations)
	return edit, true
}

// locate finds the resources of one of the pod's containers, and their path.
func locate(pod *corev1.Pod, name string) (string, corev1.ResourceRequirements) {
	path, list := "/spec/containers/", pod.Spec.Containers
	named := func(c corev1.Container) bool { return c.Name == name }
	if !slices.ContainsFunc(list, named) {
		path, list = "/spec/initContainers/", pod.Spec.InitContainers
	}
	i := slices.IndexFunc(list, named)
	return path + strconv.Itoa(i) + "/resources", list[i].Resources
}

func cpuAndMemory(r corev1.ResourceRequirements) corev1.ResourceRequirements {
	pick := func(all corev1.ResourceList) corev1.ResourceList {
		picked := corev1.ResourceList{}
		for _, name := range sized {
			if q, ok := all[name]; ok {
				picked[name] = q
			}
		}
		return picked
	}
	return corev1.ResourceRequirements{Requests: pick(r.Requests), Limits: pick(r.Limits)}
}

func (p *patch) resources(path string, from, to corev1.ResourceRequirements) {
	if len(from.Requests)+len(from.Limits)+len(from.Claims) == 0 {
		*p = append(*p, operation{"add", path, to})
		return
	}
	p.quantities(path+"/requests", from.Requests, to.Requests)
	p.quantities(path+"/limits", from.Limits, to.Limits)
}

func (p *patch) quantities(path string, from, to corev1.ResourceList) {
	if len(from) == 0 && len(to) > 0 {
		*p = append(*p, operation{"add", path, to})
		return
	}
	for _, name := range sized {
		before, had := from[name]
		switch after, has := to[name]; {
		case has && (!had || !before.Equal(after)):
			*p = append(*p, operation{"add", path + "/" + string(name), after.String()})
		case had && !has:
			*p = append(*p, operation{"remove", path + "/" + string(name), nil})
		}
	}
}

func (p *patch) annotations(from, to map[string]string) {
	const path = "/metadata/annotations"
	if len(from) == 0 && len(to) > 0 {
		*p = append(*p, operation{"add", path, to})
		return
	}
	for _, key := range owned {
		before, had := from[key]
		switch after, has := to[key]; {
		case has && before != after:
			*p = append(*p, operation{"add", path + "/" + strings.ReplaceAll(key, "/", "~1"), after})
		case had && !has:
			*p = append(*p, operation{"remove", path + "/" + strings.ReplaceAll(key, "/", "~1"), nil})
		}
	}
}
