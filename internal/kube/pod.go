package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// Pod converts a pod whose controllers, nearest first, are owners. The pod may
// be under admission, with no name or status yet. PowerClass goes by the default
// profile label: a caller that is configured with another asks power.Classify.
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
		ReadySince:  ReadySince(pod),
		Overhead:    Resources(pod.Spec.Overhead),
		Windows:     onWindows(&pod.Spec),
		PowerClass:  power.Classify(&pod.Spec, model.KeyPowerProfile),
	}
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	if p.Static = mirror || ownedByNode(pod); !p.Static && len(owners) > 0 {
		p.Owners = owners
	}
	if r := pod.Spec.Resources; r != nil && len(r.Requests)+len(r.Limits) > 0 {
		p.PodLevel = new(Size(*r))
	}
	p.Containers, p.Init = containers(pod)
	p.ZeroLimit = slices.ContainsFunc(pod.Spec.Containers, hasZeroLimit) || slices.ContainsFunc(pod.Spec.InitContainers, hasZeroLimit)
	p.NoResize = slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.State.Running != nil && s.Resources == nil
	})
	for _, resize := range othersResizes(pod) {
		if resize.Time.After(p.ResizedByHand) {
			p.ResizedByHand = resize.Time.UTC()
		}
	}
	if p.QoS == "" {
		p.QoS = class(&p)
	}
	return p
}

// ReadySince is when the pod last became Ready; zero while it is not.
func ReadySince(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			// A condition without a time must still not read as "not Ready".
			if c.LastTransitionTime.IsZero() {
				return pod.CreationTimestamp.UTC()
			}
			return c.LastTransitionTime.UTC()
		}
	}
	return time.Time{}
}

// Status finds the status of a container or an init container by name; nil if there is none.
func Status(pod *corev1.Pod, name string) *corev1.ContainerStatus {
	for _, list := range [][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses} {
		for i := range list {
			if list[i].Name == name {
				return &list[i]
			}
		}
	}
	return nil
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

// Finished reports whether a pod has ended, and so holds no place on its node.
func Finished(pod *corev1.Pod) bool { return Phase(pod.Status.Phase) == model.Finished }

// Active reports whether a pod has not ended and is not being deleted.
func Active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !Finished(pod) }

func hasZeroLimit(c corev1.Container) bool {
	return slices.ContainsFunc(model.AllResources[:], func(r model.Resource) bool {
		limit, set := c.Resources.Limits[corev1.ResourceName(r.String())]
		return set && limit.IsZero()
	})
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
	// An annotation that someone has mangled counts as absent.
	originals, _ := Annotation[Sizes](pod, model.KeyOriginalResources)
	incidents := Incidents(pod)
	convert := func(c *corev1.Container) model.Container {
		out := model.Container{Name: c.Name, Image: c.Image, Current: Size(c.Resources)}
		out.ReadsLimit, out.ReadsRequest, out.MemoryCeiling = selfSizing(&pod.Spec, c)
		out.Declared, out.Others, out.Incidents = out.Current, others(c.Resources), incidents[c.Name]
		if original, ok := originals[c.Name]; ok {
			out.Declared = Size(original)
		}
		if status := Status(pod, c.Name); status != nil {
			out.Restarted = status.RestartCount > 0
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
