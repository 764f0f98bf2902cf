package admit

import (
	"context"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/model"
)

// ownerBudget is how long a pod's creation may wait for an owner that is not cached yet.
const ownerBudget = 200 * time.Millisecond

// outcome labels the metrics.
type outcome string

const (
	outcomeSized       outcome = "sized"
	outcomeUnchanged   outcome = "unchanged"
	outcomeNotApplying outcome = "not_applying"
	outcomeExempt      outcome = "exempt"
	outcomeUncached    outcome = "uncached"
	outcomeBadRequest  outcome = "bad_request"
	outcomePanic       outcome = "panic"
)

// Handler answers admission reviews.
type Handler struct {
	// Reporter must be started for actions to reach the journal.
	Reporter *Reporter

	stage   *stage.Stage
	exempt  []string
	total   *prometheus.CounterVec
	seconds prometheus.Histogram
}

// NewHandler makes a Handler that admits pods unchanged until the stage's caches are filled.
func NewHandler(s *stage.Stage) *Handler {
	f := promauto.With(s.Metrics)
	return &Handler{
		Reporter: newReporter(s), stage: s, exempt: exempt(s.Namespace),
		total: f.NewCounterVec(prometheus.CounterOpts{
			Name: "tare_applier_admissions_total", Help: "Admission reviews, all of which are allowed.",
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
	patch, result := []byte(nil), outcomeBadRequest
	if err == nil {
		patch, result = h.review(r.Context(), request)
	}
	Allow(w, request.UID, patch)
	h.total.WithLabelValues(string(result)).Inc()
	h.seconds.Observe(time.Since(began).Seconds())
}

func (h *Handler) review(ctx context.Context, r *Request) (patch []byte, result outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			h.stage.Log.Error("a bug in the webhook; the pod is admitted unchanged", "namespace", r.Namespace, "panic", cause, "stack", string(debug.Stack()))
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
	case !h.stage.Cluster.Synced():
		return nil, outcomeUncached
	}
	pod.Namespace = r.Namespace
	subject, err := h.stage.Cluster.SubjectWithin(ctx, pod, ownerBudget)
	if err != nil {
		h.stage.Log.Info("a pod is admitted unchanged", "namespace", pod.Namespace, "pod", nameOf(pod), "error", err)
		return nil, outcomeUncached
	}
	if subject.Mode() != model.ModeApply {
		return nil, outcomeNotApplying
	}
	plan := h.stage.Plans.Latest()
	proposal, edit := size(pod, subject, plan, h.stage.Plans.Fresh(plan))
	if !r.DryRun {
		h.Reporter.add(report{proposal: proposal, name: nameOf(pod), controller: metav1.GetControllerOfNoCopy(pod)})
	}
	if len(edit) == 0 {
		return nil, outcomeUnchanged
	}
	return edit.encode(), outcomeSized
}

// nameOf is the pod's name, or its prefix if the API server has yet to complete it.
func nameOf(pod *corev1.Pod) string {
	if pod.Name == "" {
		return pod.GenerateName
	}
	return pod.Name
}
