package podsize

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// The wait after a refusal doubles from the first to the longest.
const (
	firstBackOff   = 5 * time.Minute
	longestBackOff = 24 * time.Hour
)

// Refusal is what the kubelet has said no to.
type Refusal struct {
	Count int
	Until time.Time
	// Message is the kubelet's latest reason for Infeasible. A record without one
	// is from a release that took every reason for "too big", so its Raised doesn't count.
	Message string
	// Raised holds, for each resource of which the node has too little, the pod's total that was refused.
	Raised model.Resources
	// Pinned is true for a resource that the static CPU or memory manager keeps from changing.
	Pinned model.PerResource[bool]
	// Swaps is true if the pod can swap, which keeps its memory requests from changing.
	Swaps bool
	// Sizes is the latest infeasible size, whole.
	Sizes []model.Size
}

// TakeBack is the write that withdraws a resize which the kubelet can't carry out, since one left
// in the spec blocks later ones and misleads the scheduler. It reports whether there is one.
func TakeBack(pod *corev1.Pod, subject guard.Subject) (Write, bool) {
	infeasible, failed := Infeasible(pod), Condition(pod, corev1.PodResizeInProgress, corev1.PodReasonError)
	if infeasible == nil && failed == nil || pod.Annotations[model.KeyOriginalResources] == "" {
		return Write{}, false
	}
	back := guard.Propose(subject, guard.Undo)
	for c, r := range back.All {
		switch actual := Running(pod, c.Container); {
		case infeasible != nil:
			back.SetLimit(c, r, actual.Limits.Get(r))
			back.SetRequest(c, r, actual.Requests.Get(r))
		case r == model.Memory && actual.Limits.Memory > c.From.Limits.Memory:
			back.SetLimit(c, r, actual.Limits.Get(r))
		case r == model.Memory && actual.Limits.Memory == 0 && c.From.Limits.Memory > 0:
			back.LiftLimit(c)
		}
	}
	if !back.Guard().Changed() {
		return Write{}, false
	}

	next := StateOf(pod)
	next.Step = Step{}
	next.Refusal.Until = subject.Now.Add(min(firstBackOff<<min(next.Refusal.Count, 10), longestBackOff))
	next.Refusal.Count++
	why := model.Note{Code: model.CodeResizeError, Text: "the kubelet said: " + cmp.Or(infeasible, failed).Message}
	if infeasible != nil {
		why.Code = model.CodeInfeasible
		next.Refusal.Remember(back, infeasible.Message)
	}
	return Write{Type: "restore", Why: why, Pod: pod, Proposal: back, Before: next.Save}, true
}

// managerNames are the words by which kubelets, older and newer, name the static managers.
var managerNames = model.PerResource[[]string]{
	model.CPU:    {"CPU Manager", "CPU allocation mode"},
	model.Memory: {"Memory Manager", "memory allocation mode"},
}

// Remember notes which part of a resize was infeasible, from the kubelet's message and the proposal that takes it back.
func (r *Refusal) Remember(back *guard.Proposal, message string) {
	if r.Message == "" {
		r.Raised = model.Resources{}
	}
	r.Message, r.Sizes = cmp.Or(message, corev1.PodReasonInfeasible), back.Before()
	says := func(words string) bool { return strings.Contains(message, words) }
	if says("swap") {
		r.Swaps = true
		return
	}
	var changed model.PerResource[bool]
	for c, resource := range back.All {
		changed[resource] = changed[resource] || c.Changes(resource)
	}
	for _, resource := range model.AllResources {
		if slices.ContainsFunc(managerNames[resource], says) {
			r.Pinned[resource] = true
			if !changed[resource] {
				// Kubelet 1.33 refuses every resize of such a pod.
				r.Pinned = model.PerResource[bool]{true, true}
			}
			return
		}
	}
	asked, has := back.Pod.Footprint(r.Sizes), back.Pod.Footprint(back.Sizes())
	for _, resource := range model.AllResources {
		total, allocatable := asked.Get(resource), back.MaxRequests.Get(resource)
		tooBig := says(resource.String()+", requested: ") || allocatable > 0 && total > allocatable
		// Whatever the reason, a resource that changed alone is the one that was refused.
		if alone := changed[model.CPU] != changed[model.Memory]; total > has.Get(resource) && (tooBig || alone) {
			r.Raised.Set(resource, total)
		}
	}
}

// Avoid takes out of a proposal what the kubelet would refuse again, and nothing else.
// If that was a raise, it returns the reason; else zero.
func (r Refusal) Avoid(p *guard.Proposal) (unmet model.Note) {
	why := guard.Skip(model.CodeInfeasible, "the kubelet said: %s", cmp.Or(r.Message, corev1.PodReasonInfeasible))
	wanted := p.Sizes()

	pinned := func(c *guard.Change, resource model.Resource) bool { return r.Pinned[resource] && c.Changes(resource) }
	mend(p, why, pinned, func(c *guard.Change, resource model.Resource) { c.Exclude(why, resource) })

	swaps := func(c *guard.Change, resource model.Resource) bool {
		return r.Swaps && resource == model.Memory && c.To.Requests.Memory != c.From.Requests.Memory
	}
	mend(p, why, swaps, func(c *guard.Change, _ model.Resource) {
		c.To.Requests.Memory = c.From.Requests.Memory
		if c.To.Limits.Memory < c.To.Requests.Memory {
			c.To.Limits.Memory = c.From.Limits.Memory
		}
	})

	var tooBig Values
	for _, resource := range model.AllResources {
		least := r.Raised.Get(resource)
		tooBig.Requests[resource] = r.Message != "" && least > 0 && p.Pod.Footprint(p.Sizes()).Get(resource) >= least
	}
	DropRaises(p, tooBig, why)

	if p.Changed() && slices.Equal(p.Sizes(), r.Sizes) {
		p.NoteAll(why)
		if OnlyRaiseLimits(p); slices.Equal(p.Sizes(), r.Sizes) {
			p.ExcludeAll(why)
		}
	}

	for i, c := range p.Containers {
		for _, resource := range model.AllResources {
			request, limit := wanted[i].Requests.Get(resource), wanted[i].Limits.Get(resource)
			if request > max(c.From.Requests.Get(resource), c.To.Requests.Get(resource)) || c.To.Limits.Get(resource) > 0 && limit > c.To.Limits.Get(resource) {
				return why
			}
		}
	}
	return model.Note{}
}
