package applier_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// These give the kubelet's reason for finding a resize infeasible, or nothing.

func swapping(has, asked model.Size) string {
	if has.Requests.Memory != asked.Requests.Memory {
		return "In-place resize of containers with swap is not supported."
	}
	return ""
}

func staticCPUs(has, asked model.Size) string {
	if has.Requests.CPU != asked.Requests.CPU {
		return `Resize is infeasible for Guaranteed Pods alongside CPU Manager policy "static"`
	}
	return ""
}

// strictKubelet takes the place of the simulated one, for pods that already run.
func (h *harness) strictKubelet(refuses func(has, asked model.Size) string) {
	h.stopKubelets()
	h.background(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			var pods corev1.PodList
			// After a failure or a conflict, the next round tries again.
			_ = h.kube.Client.List(ctx, &pods, client.InNamespace(h.name))
			for i := range pods.Items {
				pod := pods.Items[i].DeepCopy()
				status, spec := &pod.Status.ContainerStatuses[0], &pod.Spec.Containers[0].Resources
				pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodResizePending })
				if message := refuses(kube.Size(*status.Resources), kube.Size(*spec)); message == "" {
					status.Resources, status.AllocatedResources = spec, spec.Requests
				} else {
					pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
						Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: corev1.PodReasonInfeasible, Message: message, ObservedGeneration: pod.Generation,
					})
				}
				if !equality.Semantic.DeepEqual(pod.Status, pods.Items[i].Status) {
					_ = h.kube.Client.Status().Update(ctx, pod)
				}
			}
		}, 25*time.Millisecond)
		return nil
	})
}

// checksCapacity has the API server refuse, as that of 1.36 does, a resize to more of a resource than the node has.
func (h *harness) checksCapacity(r model.Resource, allocatable model.Amount) {
	newer := *h.kube
	newer.Config = rest.CopyConfig(h.kube.Config)
	newer.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if !strings.HasSuffix(request.URL.Path, "/resize") {
				return next.RoundTrip(request)
			}
			var patch corev1.Pod
			body, err := request.GetBody()
			if err == nil {
				err = json.NewDecoder(body).Decode(&patch)
			}
			if err != nil {
				return nil, err
			}
			if kube.Size(patch.Spec.Containers[0].Resources).Requests.Get(r) <= allocatable {
				return next.RoundTrip(request)
			}
			status, err := json.Marshal(metav1.Status{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
				Message: "node didn't have enough allocatable resources: " + r.String() + ", requested: 2, allocatable: 1",
				Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: "NodeCapacity"}}},
			})
			return &http.Response{
				StatusCode: http.StatusForbidden, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(status)), Request: request,
			}, err
		})
	})
	h.kube = &newer
}

func (h *harness) awaitRunning(name string, want model.Size) {
	h.t.Helper()
	testenv.Eventually(h.t, name+" to run with "+model.Size{}.Changes(want), func() bool {
		return kube.Size(*h.get(name).Status.ContainerStatuses[0].Resources) == want
	})
}

// declaring makes a pod one that Tare has changed from the given size.
func declaring(size model.Size) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		kube.Annotate(pod, model.KeyOriginalResources, kube.Sizes{"app": kube.Requirements(size)})
	}
}

func (h *harness) revert(dryRun bool) string {
	h.t.Helper()
	actions, err := h.control(h.name).Revert(h.t.Context(), &h.config, dryRun)
	must(h.t, err)
	return strings.ReplaceAll(report.Reverted(actions, false), h.name+"/", "")
}

func (h *harness) hasRecord(name string) bool {
	return h.get(name).Annotations[model.KeyOriginalResources] != ""
}

func TestWhatASpecialNodeRefusesDoesNotStopHealing(t *testing.T) {
	for name, c := range map[string]struct {
		refuses                 func(has, asked model.Size) string
		before, planned, healed model.Size
	}{
		"swap": {
			swapping, limited(requests(100, 100*mi), 0, 200*mi), limited(requests(100, 150*mi), 0, 200*mi), limited(requests(100, 100*mi), 0, 400*mi),
		},
		"static CPU manager": {
			staticCPUs, limited(requests(500, 200*mi), 500, 200*mi), limited(requests(700, 200*mi), 700, 200*mi), limited(requests(500, 400*mi), 500, 400*mi),
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.pod("web", c.before)
			h.strictKubelet(c.refuses)
			h.start()
			h.publish(h.plan("web", c.planned))
			h.awaitAction("web", "resize refused infeasible")
			h.awaitEvent(h.name, "web", "TareResizeRefused")
			h.awaitSize("web", c.before)
			h.oomKill("web")
			h.awaitRunning("web", c.healed)
			h.awaitAction("web", "heal applied oom")
			equal(t, "resizes", len(h.written("pods/web/resize 200")), 3)
		})
	}
}

func TestARevertOnASwappingNodePutsBackTheRestAndSaysSo(t *testing.T) {
	h := newHarness(t)
	declared, sized := limited(requests(1000, gi), 0, 2*gi), limited(requests(200, 300*mi), 0, 600*mi)
	h.pod("web", sized, declaring(declared))
	h.pod("off", sized, declaring(declared), annotated(model.KeyMode, "off"))
	h.strictKubelet(swapping)
	possible := limited(requests(1000, 300*mi), 0, 2*gi)

	stop := h.start()
	h.awaitAction("off", "revert refused needs_restart")
	stop()
	const refused = "  app: memory request 300Mi → 1Gi; the kubelet said: In-place resize of containers with swap is not supported.\n"
	equal(t, "the report", h.revert(false), `Put back (1):
  web  app: cpu request 200m → 1, memory limit 600Mi → 2Gi

Needs a restart, which gives the pod its declared size (2):
  off`+refused+"  web"+refused)
	for _, name := range []string{"web", "off"} {
		equal(t, name, h.size(name), possible)
		h.awaitRunning(name, possible)
		equal(t, "the record of "+name, h.hasRecord(name), true)
	}
}

func TestARevertOfAPodThatDeclaresMoreThanItsNode(t *testing.T) {
	// The node has 4 cores. Where the API server knows of fewer than the revert does, only its refusal tells.
	for name, declaredCPU := range map[string]model.Millicores{"as its status shows": 8000, "as the API server says": 3000} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.checksCapacity(model.CPU, 2*model.Core.Amount())
			h.pod("web", limited(requests(200, 300*mi), 0, 600*mi), declaring(limited(requests(declaredCPU, gi), 0, 2*gi)))
			got := h.revert(false)
			const want = `Put back (1):
  web  app: memory request 300Mi → 1Gi, memory limit 600Mi → 2Gi

Needs a restart, which gives the pod its declared size (1):
  web  app: cpu request 200m → `
			if !strings.HasPrefix(got, want+declaredCPU.String()) {
				t.Error(got)
			}
			equal(t, "size", h.size("web"), limited(requests(200, gi), 0, 2*gi))
			equal(t, "the record", h.hasRecord("web"), true)
		})
	}
}

func TestARaiseBeyondTheNodesCapacityIsReportedAndTheRestGoesAhead(t *testing.T) {
	h := newHarness(t)
	h.checksCapacity(model.Memory, gi.Amount())
	guaranteed := limited(requests(100, gi), 100, gi)
	h.pod("web", limited(requests(1000, gi), 0, 2*gi))
	h.pod("killed", guaranteed)
	h.start()
	h.publish(h.plan("web", limited(requests(800, 2*gi), 0, 3*gi)))
	h.awaitRunning("web", limited(requests(800, gi), 0, 3*gi))
	h.awaitAction("web", "resize refused node_size")
	h.oomKill("killed")
	h.awaitAction("killed", "heal refused node_size")
	equal(t, "killed", h.size("killed"), guaranteed)
}

func TestSwitchedOffOnAFullNodeAPodGetsItsLimitAndKeepsItsRecord(t *testing.T) {
	h := newHarness(t)
	declared := limited(requests(2000, gi), 0, 2*gi)
	h.pod("neighbour", requests(3000, gi))
	h.pod("web", limited(requests(200, gi), 0, gi), declaring(declared), annotated(model.KeyMode, "off"))
	h.start()
	h.awaitAction("web", "revert refused needs_room")
	h.awaitRunning("web", limited(requests(200, gi), 0, 2*gi))
	equal(t, "the record", h.hasRecord("web"), true)

	must(t, h.kube.Client.Delete(t.Context(), h.get("neighbour")))
	h.awaitRunning("web", declared)
	testenv.Eventually(t, "the record to go", func() bool { return !h.hasRecord("web") })
}

func TestARevertNeverLowersAMemoryLimit(t *testing.T) {
	h := newHarness(t)
	// A limit that was raised without a kill, to twice or more, may be nearly all in use.
	h.pod("burstable", limited(requests(100, gi), 0, 4*gi), declaring(limited(requests(500, 512*mi), 0, gi)))
	h.pod("guaranteed", limited(requests(100, 4*gi), 100, 4*gi), declaring(limited(requests(500, gi), 500, gi)))
	h.revert(false)
	equal(t, "burstable", h.size("burstable"), limited(requests(500, 512*mi), 0, 4*gi))
	equal(t, "guaranteed", h.size("guaranteed"), limited(requests(500, 4*gi), 500, 4*gi))
}

func TestARevertThatNoKubeletAnswersIsNoSuccess(t *testing.T) {
	h := newHarness(t)
	h.pod("web", requests(200, gi), declaring(requests(1000, gi)))
	h.stopKubelets()
	equal(t, "the report", h.revert(false), "Asked for, but not confirmed: run this again later (1):\n  web  the kubelet has not applied the size yet\n")
	equal(t, "the record", h.hasRecord("web"), true)

	h.strictKubelet(swapping)
	equal(t, "the next report", h.revert(false), "Put back (1):\n  web  app: cpu request 200m → 1\n")
	equal(t, "the record after it", h.hasRecord("web"), false)
}
