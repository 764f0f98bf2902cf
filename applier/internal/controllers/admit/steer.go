package admit

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/placement"
	"github.com/tare-k8s/tare/internal/rules/power"
)

const (
	// classStandard is the default workload class. Spelling it out asks for the extender's power scores.
	classStandard = "standard"
	// mostTerms and longestAffinity (in bytes) bound an affinity, whose terms multiply when two are joined.
	mostTerms       = 256
	longestAffinity = 64 << 10
	// longestSteered leaves a review's pod room for that, under the 1.5 MiB that etcd stores.
	longestSteered = 1 << 20
)

// steeringV1 is version 1 of the annotation model.KeyAdmittedPlacement.
type steeringV1 struct {
	// Policy names the one whose units are in the node affinity.
	Policy string `json:"policy,omitempty"`
	// OffEco is set if the node affinity was made to exclude eco nodes.
	OffEco bool `json:"offEco,omitempty"`
	// Scheduler replaced the default one.
	Scheduler string `json:"scheduler,omitempty"`
}

func (s steeringV1) String() string {
	var parts []string
	if s.Policy != "" {
		parts = append(parts, "policy "+s.Policy+": kept to its units by node affinity")
	}
	if s.OffEco {
		parts = append(parts, "kept off eco nodes by node affinity")
	}
	if s.Scheduler != "" {
		parts = append(parts, "sent to the scheduler "+s.Scheduler)
	}
	return strings.Join(parts, "; ")
}

// steer makes the patch that gives a pod its node affinity and scheduler, and says what it did or
// could not do. The pod gets the patch's annotation, so that a later patch builds on it.
func steer(r *Request, governing []*placement.Policy, cfg *config.Config) (edit patch, notes model.Notes) {
	pod := &r.Pod
	// Such a pod has its node already. The kubelet would refuse it, or it would wait for ever.
	if pod.Spec.NodeName != "" || placement.OfDaemonSet(pod) {
		return nil, nil
	}
	terms, added := affinityFor(pod, governing, cfg)
	if added != (steeringV1{}) {
		if required := (&corev1.NodeSelector{NodeSelectorTerms: terms}); smallEnough(required) {
			edit.affinity(pod.Spec.Affinity, required)
		} else {
			added, notes = steeringV1{}, model.Notes{guard.Skip(model.CodeNotSteered, "the node affinity would be too large, so only the extender holds the pod")}
		}
	}
	from, to := cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName), cfg.Placement.SchedulerName
	if from == corev1.DefaultSchedulerName && to != "" && to != from && needsExtender(pod, governing, cfg) {
		edit.add("/spec/schedulerName", to)
		added.Scheduler = to
	}
	if len(edit) == 0 {
		return nil, notes
	}
	if r.length > longestSteered || !edit.record(pod, added) {
		return nil, model.Notes{guard.Skip(model.CodeNotSteered, "the pod or its annotations leave no room for a change")}
	}
	return edit, append(notes, model.Note{Code: model.CodeOK, Text: added.String()})
}

func smallEnough(required *corev1.NodeSelector) bool {
	if len(required.NodeSelectorTerms) > mostTerms {
		return false
	}
	encoded, err := json.Marshal(required)
	return err == nil && len(encoded) <= longestAffinity
}

// record joins what was added to what an earlier call recorded, unless the annotations would get too large.
func (p *patch) record(pod *corev1.Pod, added steeringV1) (fits bool) {
	earlier, _ := kube.Annotation[steeringV1](pod, model.KeyAdmittedPlacement)
	next := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: maps.Clone(pod.Annotations)}}
	kube.Annotate(next, model.KeyAdmittedPlacement, steeringV1{
		Policy: cmp.Or(added.Policy, earlier.Policy), OffEco: added.OffEco || earlier.OffEco, Scheduler: cmp.Or(added.Scheduler, earlier.Scheduler),
	})
	if fits = p.annotations([]string{model.KeyAdmittedPlacement}, pod.Annotations, next.Annotations); fits {
		pod.Annotations = next.Annotations
	}
	return fits
}

// needsExtender includes a pod of several policies, which is the extender's to refuse.
func needsExtender(pod *corev1.Pod, governing []*placement.Policy, cfg *config.Config) bool {
	return len(governing) > 0 || cfg.Power.Enabled && (placement.AsksPerformance(pod) || pod.Annotations[model.KeyWorkloadClass] == classStandard)
}

// affinityFor narrows the pod's own required affinity, and says by what.
func affinityFor(pod *corev1.Pod, governing []*placement.Policy, cfg *config.Config) (terms placement.Terms, added steeringV1) {
	if own := power.RequiredAffinity(&pod.Spec); own != nil {
		if terms = own.NodeSelectorTerms; len(terms) == 0 {
			// The API server refuses this, and should still.
			return nil, added
		}
	}
	narrow := func(by placement.Terms) (changed bool) {
		if len(terms) > mostTerms {
			// Too large already, and not worth multiplying.
			return by != nil
		}
		next := terms.And(by)
		changed, terms = !next.Equal(terms), next
		return changed
	}
	if len(governing) == 1 && governing[0].Required && narrow(governing[0].Affinity()) {
		added.Policy = governing[0].Name
	}
	if label := cfg.Power.ProfileLabel; cfg.Power.Enabled && placement.AsksPerformance(pod) {
		spec := corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector}
		if terms != nil {
			spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}}
		}
		// A pod that has chosen one profile needs no more, or would be left with no node.
		if class := power.Classify(&spec, label); class == model.ClassGeneral || class == model.ClassUnknown {
			added.OffEco = narrow(placement.OffEco(label))
		}
	}
	return terms, added
}
