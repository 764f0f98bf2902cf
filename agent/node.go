package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// node is the state of one served node. It is for one goroutine at a time.
type node struct {
	name     string
	cluster  *cluster
	clock    clock.PassiveClock
	log      *slog.Logger
	metrics  *metrics
	failures failureLog
	cpu, gpu subsystem
	// podCaps is nil unless the host's GPUs are really capped. byPod is true while a twin that asks for such caps is in force.
	podCaps *podCaps
	byPod   bool
	// object and twin are as last read; nil if there is none.
	object   *corev1.Node
	twin     *v1alpha1.NodeTwin
	hardware v1alpha1.NodeHardwareStatus
	// budget is nil until the twin or the file at budgetPath has been read. That is empty for a simulated node.
	budget     map[string]capV1
	budgetPath string
}

type subsystem struct {
	name    string
	control device.Control
	// meter is nil if nothing measures the subsystem.
	meter  device.Meter
	result device.Result
}

// follow takes a fresh read of the twin. Unless forced, it leaves the hardware alone while the spec is the same.
func (n *node) follow(ctx context.Context, twin *v1alpha1.NodeTwin, force bool) {
	same := twin == n.twin || twin != nil && n.twin != nil && twin.UID == n.twin.UID && twin.Generation == n.twin.Generation
	n.twin = twin
	n.noteBudget(ctx)
	switch {
	case same && !force:
		return
	case twin == nil:
		n.release(ctx, "the node has no twin")
	default:
		n.enforce(ctx)
	}
	n.report(ctx)
}

func (n *node) enforce(ctx context.Context) {
	cpu, gpu := intents(n.twin.Spec)
	n.apply(ctx, &n.cpu, cpu)
	n.enforceGPUs(ctx, gpu)
}

// followPods moves the caps that depend on the node's pods.
func (n *node) followPods(ctx context.Context) {
	if n.byPod {
		_, gpu := intents(n.twin.Spec)
		n.enforceGPUs(ctx, gpu)
		n.report(ctx)
	}
}

func (n *node) enforceGPUs(ctx context.Context, intent device.Intent) {
	asked := terms{node: intent}
	if gpu := n.twin.Spec.GPU; gpu != nil && gpu.PodCaps != nil {
		asked.slowdown = gpu.PodCaps.MaxSlowdownPct
	}
	err := errors.New("the agent doesn't cap through NVML")
	if n.podCaps != nil {
		err = n.podCaps.update(ctx, asked)
	}
	if n.byPod = asked.slowdown > 0; !n.byPod {
		n.apply(ctx, &n.gpu, intent)
		return
	}
	result := n.gpu.control.Apply(ctx, cmp.Or(intent, device.Intent{Percent: power.Uncapped}))
	n.failures.note(ctx, "no pod's GPU is capped", err)
	if err != nil {
		result.Message += "; no pod's GPU is capped: " + err.Error()
	}
	n.record(&n.gpu, result)
}

func intents(spec v1alpha1.NodeTwinSpec) (cpu, gpu device.Intent) {
	intent := func(asked kube.AskedCap) device.Intent {
		return device.Intent{Watts: ptr.Deref(asked.Watts, 0), Percent: ptr.Deref(asked.Percent, 0)}
	}
	ofCPU, ofGPU := kube.AskedCaps(&spec)
	return intent(ofCPU), intent(ofGPU)
}

func (n *node) apply(ctx context.Context, s *subsystem, intent device.Intent) {
	if intent == (device.Intent{}) {
		n.restore(ctx, s, "the twin asks for no cap")
		return
	}
	n.record(s, s.control.Apply(ctx, intent))
}

func (n *node) release(ctx context.Context, why string) {
	if n.byPod = false; n.podCaps != nil {
		n.podCaps.forget()
	}
	n.restore(ctx, &n.cpu, why)
	n.restore(ctx, &n.gpu, why)
}

func (n *node) restore(ctx context.Context, s *subsystem, why string) {
	result := s.control.Restore(ctx)
	if result.Outcome == device.Applied {
		n.log.Info("restored full power", "subsystem", s.name, "reason", why)
	}
	if result.Outcome == device.Applied || result.Outcome == device.None {
		// In a twin, applied means that a cap holds.
		result = device.Result{Backend: device.NoBackend, Outcome: device.None, Message: why}
	} else {
		result.Message = why + ", but full power was not restored: " + result.Message
	}
	n.record(s, result)
}

func (n *node) record(s *subsystem, result device.Result) {
	result.Backend = cmp.Or(result.Backend, device.NoBackend)
	n.metrics.controlled(n.name, s.name, result)
	if result != s.result && result.Outcome != device.None {
		level := slog.LevelWarn
		if result.Outcome == device.Applied {
			level = slog.LevelInfo
		}
		n.log.Log(context.Background(), level, "power cap", "subsystem", s.name, "backend", result.Backend, "result", result.Outcome, "detail", result.Message)
	}
	s.result = result
}

// report patches controlStatus where it differs. The rest of the status is the applier's.
func (n *node) report(ctx context.Context) {
	if n.twin == nil {
		return
	}
	before := ptr.Deref(n.twin.Status.ControlStatus, v1alpha1.ControlStatus{})
	after := v1alpha1.ControlStatus{CPU: n.entry(before.CPU, n.cpu.result), GPU: n.entry(before.GPU, n.gpu.result)}
	if n.twin.Spec.Budget != nil {
		after.ObservedGeneration = n.twin.Generation
	}
	if after == before {
		return
	}
	twin := n.twin.DeepCopy()
	twin.Status.ControlStatus = &after
	err := n.cluster.Status().Patch(ctx, twin, client.MergeFrom(n.twin))
	n.failures.note(ctx, "controlStatus was not written", client.IgnoreNotFound(err))
	if err == nil {
		// The reply may have a newer spec, which must still look new to follow.
		n.twin.Status.ControlStatus = &after
	}
}

// entry returns old itself if it already says the same.
func (n *node) entry(old *v1alpha1.Control, r device.Result) *v1alpha1.Control {
	if old != nil && old.Backend == r.Backend && old.Result == string(r.Outcome) && old.Message == r.Message {
		return old
	}
	return &v1alpha1.Control{Backend: r.Backend, Result: string(r.Outcome), Message: r.Message, UpdatedAt: n.clock.Now().UTC().Format(time.RFC3339)}
}

func (n *node) measure(ctx context.Context) {
	for _, s := range []*subsystem{&n.cpu, &n.gpu} {
		if s.meter == nil {
			continue
		}
		readings, err := s.meter.Read(ctx)
		n.failures.note(ctx, s.name+" power was not read", err)
		n.metrics.measured(n.name, s.name, readings, err)
	}
}
