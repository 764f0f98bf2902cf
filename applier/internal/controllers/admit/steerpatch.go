package admit

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// encodeTerms is empty if the terms are too large.
func encodeTerms(terms placement.Terms) string {
	if len(terms) > mostTerms {
		return ""
	}
	encoded, err := json.Marshal(corev1.NodeSelector{NodeSelectorTerms: terms})
	if err != nil || len(encoded) > longestAffinity {
		return ""
	}
	return string(encoded)
}

func (p *patch) affinity(from *corev1.Affinity, required string) {
	if from == nil {
		p.add("/spec/affinity", "{}")
	}
	if from == nil || from.NodeAffinity == nil {
		p.add("/spec/affinity/nodeAffinity", "{}")
	}
	p.add("/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution", required)
}

// record joins what was added to what an earlier call recorded, unless the annotations would get too large.
func (p *patch) record(pod *corev1.Pod, added steering) (fits bool) {
	earlier, _ := kube.Annotation[steering](pod, model.KeyAdmittedPlacement)
	var next corev1.Pod
	next.Annotations = maps.Clone(pod.Annotations)
	kube.Annotate(&next, model.KeyAdmittedPlacement, steering{
		Policy: cmp.Or(added.Policy, earlier.Policy), OffEco: added.OffEco || earlier.OffEco, Scheduler: cmp.Or(added.Scheduler, earlier.Scheduler),
	})
	if validation.ValidateAnnotationsSize(next.Annotations) != nil {
		return false
	}
	if len(pod.Annotations) == 0 {
		p.add("/metadata/annotations", "{}")
	}
	// The earlier record may hold any text, which quote can't take. A string always encodes.
	value, _ := json.Marshal(next.Annotations[model.KeyAdmittedPlacement])
	p.add("/metadata/annotations/"+strings.ReplaceAll(model.KeyAdmittedPlacement, "/", "~1"), string(value))
	pod.Annotations = next.Annotations
	return true
}
