package admit

import (
	"bytes"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// size decides a pod's size, and the patch that leads there. It always starts
// from what the owner declared, so a second call for the same pod agrees with the first.
func size(pod *corev1.Pod, s guard.Subject, plan *plans.Snapshot, fresh bool) (*guard.Proposal, patch) {
	originals := trustedOriginals(pod)
	for i := range s.Pod.Containers {
		c := &s.Pod.Containers[i]
		if original, ok := originals[c.Name]; ok {
			c.Declared = kube.Size(original)
		} else {
			c.Declared = c.Current
		}
	}
	p := plan.Admission(s, fresh)

	if len(originals) > 0 && isCopy(pod) && len(s.Namespace.Quotas)+len(s.Namespace.LimitRanges) > 0 {
		// The guard rails take the original to be admissible, but of a copy only the present size is.
		leave(p, guard.Skip(model.CodeUnsupported, "under a quota or a LimitRange, a copy of a sized pod keeps its size"))
	}
	edit, fits := patchFor(pod, p, originals)
	if !fits {
		leave(p, guard.Skip(model.CodeUnsupported, "the pod's annotations leave no room to record the original size"))
	}
	return p, edit
}

// leave replaces a proposal by the size that the pod arrived with.
func leave(p *guard.Proposal, why model.Note) {
	for i := range p.Containers {
		p.Containers[i].To, p.Containers[i].Notes = p.Containers[i].Current, model.Notes{why}
	}
}

// trustedOriginals keeps the recorded original of each container that still has the size that Tare
// gave it. Any other has been set by someone else since, and that is now what was asked for.
func trustedOriginals(pod *corev1.Pod) kube.Sizes {
	// An annotation that can't be read counts as absent, and is replaced.
	originals, _ := kube.Annotation[kube.Sizes](pod, model.KeyOriginalResources)
	admitted, _ := kube.Annotation[kube.Sizes](pod, model.KeyAdmittedResources)
	for name, original := range originals {
		set, ok := admitted[name]
		if c := kube.Container(pod, name); !ok || c == nil || kube.Size(c.Resources) != kube.Size(set) || !valid(kube.Size(original)) {
			delete(originals, name)
		}
	}
	return originals
}

// valid reports whether the API server would accept a size, which one from an edited annotation need not be.
func valid(s model.Size) bool {
	return !slices.ContainsFunc(model.AllResources[:], func(r model.Resource) bool {
		request, limit := s.Requests.Get(r), s.Limits.Get(r)
		return request < 0 || limit != 0 && request > limit
	})
}

// isCopy reports whether Tare's record came from the client. What a webhook adds has no field manager.
func isCopy(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.ManagedFields, func(m metav1.ManagedFieldsEntry) bool {
		return m.FieldsV1 != nil && bytes.Contains(m.FieldsV1.GetRawBytes(), []byte(model.KeyAdmittedResources))
	})
}
