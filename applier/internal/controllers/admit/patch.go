package admit

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

var (
	sized = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	// owned are the annotations that the webhook sets or drops.
	owned = []string{model.KeyOriginalResources, model.KeyAdmittedResources, model.KeyResizeState}
)

// patch is the operations of a JSON patch. One that doesn't apply refuses the pod
// in spite of failurePolicy, so none may rely on a parent that could be absent.
type patch []string

func (p *patch) add(path, value string) {
	*p = append(*p, `{"op":"add","path":"`+path+`","value":`+value+`}`)
}

func (p *patch) remove(path string) { *p = append(*p, `{"op":"remove","path":"`+path+`"}`) }

func (p patch) encode() []byte { return []byte("[" + strings.Join(p, ",") + "]") }

// patchFor makes the patch from a pod to a proposal, unless its annotations would get too large.
func patchFor(pod *corev1.Pod, p *guard.Proposal, trusted kube.Sizes) (edit patch, fits bool) {
	var originals, admitted object
	for i := range p.Containers {
		c := &p.Containers[i]
		path, present := locate(pod, c.Name)
		original, ok := trusted[c.Name]
		if !ok {
			original = present
		}
		// Starting from the original keeps the spelling of what doesn't change, such as the fraction in 1.1Gi.
		target := corev1.Container{Resources: *original.DeepCopy()}
		if kube.SetSize(&target, c.To); c.To != c.From {
			originals.set(c.Name, encodeResources(original))
			admitted.set(c.Name, encodeResources(target.Resources))
		}
		if c.To != c.Current {
			edit.resources(path, present, target.Resources)
		}
	}
	// The resizer's state is not among these: it is of the pod that this one was copied from.
	own := map[string]string{}
	if len(originals) > 0 {
		own[model.KeyOriginalResources], own[model.KeyAdmittedResources] = originals.encode(), admitted.encode()
	}
	all := map[string]string{}
	maps.Copy(all, pod.Annotations)
	if maps.Copy(all, own); validation.ValidateAnnotationsSize(all) != nil {
		return nil, false
	}
	edit.annotations(pod.Annotations, own)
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

func (p *patch) resources(path string, from, to corev1.ResourceRequirements) {
	if len(from.Requests)+len(from.Limits)+len(from.Claims) == 0 {
		p.add(path, encodeResources(to))
		return
	}
	p.quantities(path+"/requests", from.Requests, to.Requests)
	p.quantities(path+"/limits", from.Limits, to.Limits)
}

func (p *patch) quantities(path string, from, to corev1.ResourceList) {
	if len(from) == 0 && len(to) > 0 {
		p.add(path, quantitiesOf(to).encode())
		return
	}
	for _, name := range sized {
		before, had := from[name]
		switch after, has := to[name]; {
		case has && (!had || before.Cmp(after) != 0):
			p.add(path+"/"+string(name), quote(after.String()))
		case had && !has:
			p.remove(path + "/" + string(name))
		}
	}
}

func (p *patch) annotations(from, own map[string]string) {
	const parent = "/metadata/annotations"
	if len(from) == 0 && len(own) > 0 {
		p.add(parent, "{}")
	}
	for _, key := range owned {
		before, had := from[key]
		path := parent + "/" + strings.ReplaceAll(key, "/", "~1")
		switch after, has := own[key]; {
		case has && before != after:
			p.add(path, quote(after))
		case had && !has:
			p.remove(path)
		}
	}
}
