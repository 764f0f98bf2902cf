package admit

import (
	"cmp"
	"context"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// ownerBudget is how long a pod's creation may wait for an owner that is not cached yet.
const ownerBudget = 200 * time.Millisecond

// outcome labels the metrics.
type outcome string

const (
	outcomeSized       outcome = "sized"
	outcomeSteered     outcome = "steered"
	outcomeUnchanged   outcome = "unchanged"
	outcomeNotApplying outcome = "not_applying"
	outcomeExempt      outcome = "exempt"
	outcomeUncached    outcome = "uncached"
	outcomeBadRequest  outcome = "bad_request"
	outcomePanic       outcome = "panic"
)

// Handler answers admission reviews.
type Handler struct {
	*Controller
	// Reporter must be started for actions to reach the journal.
	Reporter *Reporter

	exempt   []string
	attempts attempts
	total    *prometheus.CounterVec
	seconds  prometheus.Histogram
}

// NewHandler makes a Handler that admits pods unchanged until the caches are filled.
func NewHandler(c *Controller) *Handler {
	f := promauto.With(c.Metrics)
	return &Handler{
		Controller: c, Reporter: newReporter(c.Journal, c.Metrics), exempt: exempt(c.Namespace),
		total: f.NewCounterVec(prometheus.CounterOpts{
			Name: "tare_applier_admissions_total", Help: "Admission reviews, none of which refuses a pod.",
		}, []string{"outcome"}),
		seconds: f.NewHistogram(prometheus.HistogramOpts{
			Name: "tare_applier_admission_duration_seconds", Help: "The time to read and answer an admission review.",
			Buckets: prometheus.ExponentialBuckets(0.000125, 2, 14),
		}),
	}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	request, err := Read(w, r)
	result := outcomeBadRequest
	if err == nil {
		var patch []byte
		patch, result = h.review(r.Context(), request)
		Allow(w, request.UID, patch)
	} else {
		reject(w, err)
	}
	h.total.WithLabelValues(string(result)).Inc()
	h.seconds.Observe(time.Since(began).Seconds())
}

func (h *Handler) review(ctx context.Context, r *Request) (patch []byte, result outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			h.Log.Error("a bug in the webhook; the pod is admitted unchanged", "namespace", r.Namespace, "panic", cause, "stack", string(debug.Stack()))
			patch, result = nil, outcomePanic
		}
	}()
	pod := &r.Pod
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	switch {
	case !r.createsPod():
		return nil, outcomeBadRequest
	case mirror || slices.Contains(h.exempt, r.Namespace):
		return nil, outcomeExempt
	case h.Cluster.Ready() != nil:
		return nil, outcomeUncached
	}
	pod.Namespace = r.Namespace
	steered, notes := h.steer(ctx, r)
	subject, err := h.Cluster.SubjectWithin(ctx, pod, ownerBudget)
	if len(notes) > 0 && !r.DryRun {
		about := subject.Pod
		if about == nil {
			about = new(kube.Pod(pod, nil, nil))
		}
		h.Reporter.add(report{pod: about, steering: notes, at: h.Clock.Now(), name: nameOf(pod), controller: metav1.GetControllerOfNoCopy(pod)})
	}
	if err != nil {
		h.Log.Info("a pod is admitted with the size it asked for", "namespace", pod.Namespace, "pod", nameOf(pod), "error", err)
		return answer(steered, nil, outcomeUncached)
	}
	if subject.Mode() != model.ModeApply {
		return answer(steered, nil, outcomeNotApplying)
	}
	return answer(steered, h.size(ctx, r, subject), outcomeUnchanged)
}

// answer joins the two patches. Without either, the outcome says why the pod was not sized.
func answer(steered, sized patch, otherwise outcome) ([]byte, outcome) {
	switch {
	case len(sized) > 0:
		return append(steered, sized...).encode(), outcomeSized
	case len(steered) > 0:
		return steered.encode(), outcomeSteered
	}
	return nil, otherwise
}

// steer needs neither the pod's owners nor a plan, and doesn't depend on the mode.
// In a pause it goes on for the pods that have limits, which would otherwise pass the extender by.
func (h *Handler) steer(ctx context.Context, r *Request) (patch, model.Notes) {
	cfg := h.Config
	if !cfg.Placement.Enabled && !cfg.Power.Enabled {
		return nil, nil
	}
	entries, _ := h.Policies.In(r.Namespace)
	governing := entries.Governing(&r.Pod)
	if len(governing) == 0 && !placement.AsksPerformance(&r.Pod) && h.Cluster.PausedIn(ctx, r.Namespace) {
		return nil, nil
	}
	return steer(r, governing, cfg)
}

func (h *Handler) size(ctx context.Context, r *Request, subject guard.Subject) patch {
	pod, plan := &r.Pod, h.Plans.Latest()
	proposal, edit := size(pod, subject, plan, h.Plans.Fresh(plan))
	if len(edit) > 0 && h.seemsRefused(ctx, r, subject.Now) {
		leave(proposal, notCreated)
		edit = nil
	}
	if !r.DryRun {
		h.Reporter.add(report{proposal: proposal, name: nameOf(pod), controller: metav1.GetControllerOfNoCopy(pod)})
	}
	return edit
}

// nameOf is the pod's name, or its prefix if the API server has yet to complete it.
func nameOf(pod *corev1.Pod) string { return cmp.Or(pod.Name, pod.GenerateName) }
