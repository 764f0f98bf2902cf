package kube

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// KeyCapBlocked is a twin's annotation: when its eco cap was last blocked. A locked limit shows no fault at full power.
const KeyCapBlocked = "tare.sh/cap-blocked"

const (
	// retryBlocked is how long a node whose cap was blocked is not tried again.
	retryBlocked = 24 * time.Hour
	// answerWithin is how long an agent has to come down to a lower share of a budget.
	answerWithin = time.Minute
)

// The results that an agent reports, and the back end that throttles where it has no limit in watts.
const (
	resultApplied = "applied"
	resultBlocked = "blocked"
	resultError   = "error"
	backendDVFS   = "dvfs"
)

// AskedCap is a cap for each device: in watts, else in percent. Both are nil for none.
type AskedCap struct{ Watts, Percent *float64 }

// AskedCaps reads those of a twin's spec.
func AskedCaps(spec *v1alpha1.NodeTwinSpec) (cpu, gpu AskedCap) {
	if spec.CPU != nil {
		cpu = AskedCap{spec.CPU.PackagePowerCapWatts, spec.CPU.PackagePowerCapPctOfMax}
	}
	if spec.GPU != nil && spec.GPU.PowerCap != nil {
		gpu = AskedCap{spec.GPU.PowerCap.CapWattsPerGpu, spec.GPU.PowerCap.CapPctOfMax}
	}
	return cpu, gpu
}

// Caps is what a twin says of its node's caps. The twin may be nil.
func Caps(twin *v1alpha1.NodeTwin, now time.Time) model.NodeCaps {
	if twin == nil {
		return model.NodeCaps{}
	}
	report, budget := ptr.Deref(twin.Status.ControlStatus, v1alpha1.ControlStatus{}), ptr.Deref(twin.Spec.Budget, v1alpha1.Budget{})
	state := func(control *v1alpha1.Control, share v1alpha1.BudgetShare, asked AskedCap) (c model.Cap) {
		if budget.LoweredAt != nil && report.ObservedGeneration != twin.Generation && now.Sub(budget.LoweredAt.Time) > answerWithin {
			c.Overdue = share.PriorWatts
		}
		if control == nil || asked == (AskedCap{}) {
			return c
		}
		switch control.Result {
		case resultApplied, resultError:
			// After an error, some of the devices may hold it.
			c.Watts, c.Percent = ptr.Deref(asked.Watts, 0), ptr.Deref(asked.Percent, 0)
			c.Loose = control.Result == resultError || control.Backend == backendDVFS
		default:
			c.Loose = control.Result == resultBlocked || budget.LoweredAt == nil
		}
		return c
	}
	cpu, gpu := AskedCaps(&twin.Spec)
	blockedAt, _ := time.Parse(time.RFC3339, twin.Annotations[KeyCapBlocked])
	return model.NodeCaps{
		CPU:     state(report.CPU, budget.CPU, cpu),
		GPU:     state(report.GPU, budget.GPU, gpu),
		Blocked: CapBlocked(twin) != nil || now.Sub(blockedAt).Abs() < retryBlocked,
	}
}

// CapBlocked is the agent's report that it can't cap what a profile caps: the GPUs, or without them the CPUs. Else it is nil.
func CapBlocked(twin *v1alpha1.NodeTwin) *v1alpha1.Control {
	report := ptr.Deref(twin.Status.ControlStatus, v1alpha1.ControlStatus{})
	control := report.CPU
	if twin.Spec.GPU != nil {
		control = report.GPU
	}
	if control == nil || control.Result != resultBlocked {
		return nil
	}
	return control
}

// WhyUncapped says, in the agent's words if it still has them, why a cap is blocked; else it is empty.
func WhyUncapped(twin *v1alpha1.NodeTwin) string {
	report := ptr.Deref(twin.Status.ControlStatus, v1alpha1.ControlStatus{})
	for _, control := range []*v1alpha1.Control{report.GPU, report.CPU} {
		if control != nil && control.Result == resultBlocked {
			return cmp.Or(control.Message, resultBlocked)
		}
	}
	if at := twin.Annotations[KeyCapBlocked]; at != "" && twin.Spec.Profile != v1alpha1.Eco {
		return "last tried at " + at
	}
	return ""
}

// OldestFirst orders the twins of one node. The agent follows the first.
func OldestFirst(a, b *v1alpha1.NodeTwin) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// Sensitive reports whether a pod needs full power. It converts only what that depends on, as it runs over many pods at every poll.
func Sensitive(pod *corev1.Pod, profileLabel string) bool {
	light := model.Pod{
		Meta: model.Meta{Annotations: pod.Annotations}, Phase: Phase(pod.Status.Phase),
		Terminating: pod.DeletionTimestamp != nil, PowerClass: power.Classify(&pod.Spec, profileLabel),
	}
	return light.Sensitive()
}
