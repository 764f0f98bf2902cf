package admit

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

var (
	sized = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	// owned are the annotations that the webhook sets or drops.
	owned = []string{model.KeyOriginalResources, model.KeyAdmittedResources, model.KeyResizeState}
)

// patch is a JSON patch. An operation that doesn't apply refuses the pod in
// spite of failurePolicy, so none may rely on a parent that could be absent.
type patch []operation

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

func (p *patch) add(path string, value any) { *p = append(*p, operation{"add", path, value}) }

func (p patch) encode() []byte {
	// Strings, quantities and selectors always encode.
	encoded, _ := json.Marshal(p)
	return encoded
}

// setKeys takes some keys of the map at path from one state to another.
func setKeys[K ~string, V any](p *patch, path string, keys []K, from, to map[K]V, equal func(V, V) bool) {
	if len(from) == 0 && len(to) > 0 {
		p.add(path, to)
		return
	}
	for _, key := range keys {
		before, had := from[key]
		member := path + "/" + strings.ReplaceAll(string(key), "/", "~1")
		switch after, has := to[key]; {
		case has && (!had || !equal(before, after)):
			p.add(member, after)
		case had && !has:
			*p = append(*p, operation{Op: "remove", Path: member})
		}
	}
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
	next := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: maps.Clone(pod.Annotations)}}
	kube.Annotate(next, model.KeyOriginalResources, originals)
	kube.Annotate(next, model.KeyAdmittedResources, admitted)
	// That is the state of the pod that this one was copied from.
	delete(next.Annotations, model.KeyResizeState)
	if !edit.annotations(owned, pod.Annotations, next.Annotations) {
		return nil, false
	}
	return edit, true
}

// cpuAndMemory is a copy without any other resource.
func cpuAndMemory(all corev1.ResourceRequirements) corev1.ResourceRequirements {
	other := func(name corev1.ResourceName, _ resource.Quantity) bool { return !slices.Contains(sized, name) }
	kept := corev1.ResourceRequirements{Requests: all.Requests.DeepCopy(), Limits: all.Limits.DeepCopy()}
	maps.DeleteFunc(kept.Requests, other)
	maps.DeleteFunc(kept.Limits, other)
	return kept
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
		p.add(path, to)
		return
	}
	setKeys(p, path+"/requests", sized, from.Requests, to.Requests, resource.Quantity.Equal)
	setKeys(p, path+"/limits", sized, from.Limits, to.Limits, resource.Quantity.Equal)
}

// annotations reports false, and adds nothing, if they would get too large.
func (p *patch) annotations(keys []string, from, to map[string]string) (fits bool) {
	if fits = validation.ValidateAnnotationsSize(to) == nil; fits {
		setKeys(p, "/metadata/annotations", keys, from, to, func(a, b string) bool { return a == b })
	}
	return fits
}

func (p *patch) affinity(from *corev1.Affinity, required *corev1.NodeSelector) {
	if from == nil {
		p.add("/spec/affinity", corev1.Affinity{})
	}
	if from == nil || from.NodeAffinity == nil {
		p.add("/spec/affinity/nodeAffinity", corev1.NodeAffinity{})
	}
	p.add("/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution", required)
}
