package evict

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// protection says why a live pod may not be evicted at all; zero if it may. own is Tare's namespace.
func protection(s guard.Subject, own string) model.Note {
	safe, _ := s.Pod.Lookup(model.KeySafeToEvict)
	switch {
	case s.Mode() != model.ModeApply:
		return guard.Skip(model.CodeModeOff, "the pod is paused, or no longer in apply mode")
	case s.Pod.Phase != model.Running:
		return guard.Skip(model.CodeNotRunning, "the pod is not running")
	case s.Pod.Namespace == own || s.Pod.Namespace == metav1.NamespaceSystem:
		return guard.Skip(model.CodeProtected, "the webhook exempts the pod's namespace, so a replacement would not be sized")
	// The number of replicas only tells low from medium.
	case s.Ranking(1) == model.RankNoEviction:
		return guard.Skip(model.CodeProtected, "the pod's ranking is %s", model.RankNoEviction)
	// Karpenter also takes a duration, so any value but false protects.
	case s.Pod.Pauses(model.KeyDoNotDisrupt):
		return guard.Skip(model.CodeProtected, "the pod has %s", model.KeyDoNotDisrupt)
	case strings.EqualFold(safe, "false"):
		return guard.Skip(model.CodeProtected, "the pod has %s=false", model.KeySafeToEvict)
	}
	return model.Note{}
}

// disruption says which other pod of the workload is already out of service; zero if none is.
func disruption(pod *corev1.Pod, replicas []*corev1.Pod) model.Note {
	for _, other := range replicas {
		if other.UID != pod.UID && !serving(other) {
			return guard.Skip(model.CodeWorkloadBusy, "%s, of the same workload, is not Ready or is terminating", other.Name)
		}
	}
	return model.Note{}
}

func serving(pod *corev1.Pod) bool { return kube.Active(pod) && !kube.ReadySince(pod).IsZero() }
