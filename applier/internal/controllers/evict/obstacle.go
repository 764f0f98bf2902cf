package evict

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// protection says why a live pod may not be evicted at all; zero if it may. own is Tare's namespace.
func protection(s guard.Subject, own string) model.Note {
	switch {
	case s.Mode() != model.ModeApply:
		return guard.Skip(model.CodeModeOff, "the pod is paused, or no longer in apply mode")
	case s.Pod.Phase != model.Running:
		return guard.Skip(model.CodeNotRunning, "the pod is not running")
	case s.Pod.Namespace == own:
		return guard.Skip(model.CodeProtected, "the webhook exempts Tare's own namespace, so a replacement would not be sized")
	}
	return s.Protection()
}

// completion protects the pods of Workflows and the like, as Protection does those of Jobs.
func completion(pod *corev1.Pod) model.Note {
	if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		return guard.RunsToCompletion()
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
