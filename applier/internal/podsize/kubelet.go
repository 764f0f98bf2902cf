package podsize

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// Condition finds the kubelet's word on the pod's present spec; nil if it has none with that reason.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType, reason string) *corev1.PodCondition {
	for i, c := range pod.Status.Conditions {
		// An error in progress keeps the generation that it began with.
		current := c.ObservedGeneration == 0 || c.ObservedGeneration >= pod.Generation || kind == corev1.PodResizeInProgress
		if c.Type == kind && c.Status == corev1.ConditionTrue && c.Reason == reason && current {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// Deferred is the kubelet's word that the pod's spec waits for room; else nil.
func Deferred(pod *corev1.Pod) *corev1.PodCondition {
	return Condition(pod, corev1.PodResizePending, corev1.PodReasonDeferred)
}

// Infeasible is the kubelet's word that it will never carry out the pod's spec; else nil.
func Infeasible(pod *corev1.Pod) *corev1.PodCondition {
	return Condition(pod, corev1.PodResizePending, corev1.PodReasonInfeasible)
}

// Running is the size that a container really has, which may lag behind its spec.
func Running(pod *corev1.Pod, c *model.Container) model.Size {
	if status := kube.Status(pod, c.Name); status != nil && status.Resources != nil {
		return kube.Size(*status.Resources)
	}
	return c.Current
}

// Actual is Running for a comparison with the spec. It overlooks what a runtime
// rounds away, and a container that has ended, whose status may never follow.
func Actual(pod *corev1.Pod, c *model.Container) model.Size {
	if status := kube.Status(pod, c.Name); status != nil && status.State.Terminated != nil && !pending(pod) {
		return c.Current
	}
	size := Running(pod, c)
	for _, r := range model.AllResources {
		unround := func(has *model.Resources, spec model.Resources) {
			if max(has.Get(r)-spec.Get(r), spec.Get(r)-has.Get(r)) <= r.Step() {
				has.Set(r, spec.Get(r))
			}
		}
		unround(&size.Requests, c.Current.Requests)
		unround(&size.Limits, c.Current.Limits)
	}
	return size
}

// Arrived reports whether every container has the size in its spec.
func Arrived(pod *corev1.Pod, p *guard.Proposal) bool {
	return !slices.ContainsFunc(p.Containers, func(c guard.Change) bool { return Actual(pod, c.Container) != c.Current })
}

func pending(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodResizePending })
}

// Sequence leaves for a later write what would get in the way of this one. It comes after all other rules.
func Sequence(pod *corev1.Pod, p *guard.Proposal, denials *Denials) {
	if Infeasible(pod) != nil && Arrived(pod, p) {
		// Before 1.34 the condition names no generation, so it would be taken for the answer to this write.
		p.ExcludeAll(guard.Skip(model.CodeBackOff, "the kubelet has yet to see that the refused resize was taken back"))
		return
	}
	limitsFirst(pod, p, denials.inForce(pod.UID, p.Now))
}

// limitsFirst keeps a higher limit, which needs no room, from waiting with a request that does: the kubelet defers
// a resize whole. The request is raised again once the limit is in force. In a Guaranteed pod, CPU gives way to memory.
func limitsFirst(pod *corev1.Pod, p *guard.Proposal, denials []denial) {
	var proposed, written bool
	for c, r := range p.All {
		if has := Actual(pod, c.Container).Limits.Get(r); has > 0 && (r == model.Memory || !p.Guaranteed) {
			denied := slices.ContainsFunc(denials, func(d denial) bool { return d.values.Limits[r] || p.Guaranteed && d.values.Requests[r] })
			proposed = proposed || !denied && c.To.Limits.Get(r) > max(has, c.From.Limits.Get(r))
			// A resize by hand, of a pod that Tare has not changed, is its owner's affair.
			written = written || c.From.Limits.Get(r) > has && pod.Annotations[model.KeyOriginalResources] != ""
		}
	}
	if !written && (!proposed || !pending(pod)) {
		return
	}
	for c, r := range p.All {
		most := c.From.Requests.Get(r)
		if has := Actual(pod, c.Container).Requests.Get(r); has > 0 && pending(pod) {
			most = min(most, has)
		}
		if c.To.Requests.Get(r) > most && (r == model.CPU || !p.Guaranteed) {
			c.Excluded[r], c.RequestHeld[r] = false, false
			p.SetRequest(c, r, most)
		}
	}
	makeAdmissible(p)
}
