package kube

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// Pod converts a pod whose controllers, nearest first, are owners. The pod may
// be under admission, with no name or status yet.
func Pod(pod *corev1.Pod, owners []model.Ref, keep []string) model.Pod {
	p := model.Pod{
		Namespace:   pod.Namespace,
		Name:        pod.Name,
		UID:         string(pod.UID),
		Node:        pod.Spec.NodeName,
		Meta:        Meta(pod, keep),
		Phase:       Phase(pod.Status.Phase),
		Terminating: pod.DeletionTimestamp != nil,
		QoS:         model.QoSClass(pod.Status.QOSClass),
		Created:     pod.CreationTimestamp.UTC(),
		Overhead:    Resources(pod.Spec.Overhead),
		Windows:     onWindows(&pod.Spec),
	}
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	if p.Static = mirror || ownedByNode(pod); !p.Static && len(owners) > 0 {
		p.Owners = owners
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			// A condition without a time must still not read as "not Ready".
			if p.ReadySince = c.LastTransitionTime.UTC(); p.ReadySince.IsZero() {
				p.ReadySince = p.Created
			}
		}
	}
	if r := pod.Spec.Resources; r != nil && len(r.Requests)+len(r.Limits) > 0 {
		p.PodLevel = new(Size(*r))
	}
	p.Containers, p.Init = containers(pod)
	if p.QoS == "" {
		p.QoS = class(&p)
	}
	return p
}

// Phase converts a phase. A pod whose node is unreachable (Unknown) still holds its place there.
func Phase(phase corev1.PodPhase) model.Phase {
	switch phase {
	case corev1.PodSucceeded, corev1.PodFailed:
		return model.Finished
	case corev1.PodRunning, corev1.PodUnknown:
		return model.Running
	default:
		return model.Pending
	}
}

func class(p *model.Pod) model.QoSClass {
	if p.PodLevel != nil {
		return (&model.Pod{}).ClassWith([]model.Size{*p.PodLevel})
	}
	return p.ClassWith(p.Sizes())
}

func onWindows(spec *corev1.PodSpec) bool {
	if spec.OS != nil {
		return spec.OS.Name == corev1.Windows
	}
	return spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows)
}

// containers puts the main containers first, then the native sidecars in their order of start.
func containers(pod *corev1.Pod) (running, init []model.Container) {
	originals := originalResources(pod)
	convert := func(c *corev1.Container) model.Container {
		out := model.Container{Name: c.Name, Image: c.Image, Current: Size(c.Resources), ReadsLimit: readsLimit(&pod.Spec, c)}
		out.Declared = out.Current
		if original, ok := originals[c.Name]; ok {
			out.Declared = Size(original)
		}
		for _, policy := range c.ResizePolicy {
			if r, ok := ResourceNamed(string(policy.ResourceName)); ok {
				out.RestartsOnResize[r] = policy.RestartPolicy == corev1.RestartContainer
			}
		}
		return out
	}
	for i := range pod.Spec.Containers {
		running = append(running, convert(&pod.Spec.Containers[i]))
	}
	for i := range pod.Spec.InitContainers {
		spec := &pod.Spec.InitContainers[i]
		c := convert(spec)
		if c.Sidecar = spec.RestartPolicy != nil && *spec.RestartPolicy == corev1.ContainerRestartPolicyAlways; c.Sidecar {
			running = append(running, c)
		} else {
			c.SidecarsBefore = len(running) - len(pod.Spec.Containers)
			init = append(init, c)
		}
	}
	return running, init
}

// originalResources treats an annotation that someone has mangled as absent.
func originalResources(pod *corev1.Pod) map[string]corev1.ResourceRequirements {
	var originals map[string]corev1.ResourceRequirements
	if json.Unmarshal([]byte(pod.Annotations[model.KeyOriginalResources]), &originals) != nil {
		return nil
	}
	return originals
}
