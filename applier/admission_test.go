package applier_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/controllers/admit"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// replicaSetOf creates a ReplicaSet, under a new Deployment of the same name, and returns what makes a pod its own.
func (h hooked) replicaSetOf(name string) func(*corev1.Pod) {
	pod := h.newPod(asDeclared)
	selector, template := &metav1.LabelSelector{MatchLabels: pod.Labels}, corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}
	deployment := &appsv1.Deployment{ObjectMeta: h.meta(name), Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}}
	set := &appsv1.ReplicaSet{ObjectMeta: h.meta(name + "-1"), Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template}}
	h.create(deployment)
	set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
	h.create(set)
	return func(p *corev1.Pod) {
		p.Name, p.GenerateName = "", set.Name+"-"
		p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	}
}

func (h hooked) deploymentRow(name string) model.Recommendation {
	row := h.row("app", weekOf(200, 300*mi))
	row.Workload.Kind, row.Workload.Name = "Deployment", name
	return row
}

func TestAdmissionSizesAndReports(t *testing.T) {
	h := newHooked(t)
	template := h.newPod(asDeclared, h.replicaSetOf("shop"), func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Limits[corev1.ResourceEphemeralStorage] = resource.MustParse("1Gi")
		p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Name: "unknown", Image: "x"})
	})
	h.serve(h.deploymentRow("shop"))
	h.try(template)

	for range 2 {
		pod := template.DeepCopy()
		h.create(pod)
		equal(t, "size", containerSize(pod, "app"), asAdmitted)
		equal(t, "original", recordedSize(t, pod, model.KeyOriginalResources, "app"), asDeclared)
		equal(t, "admitted", recordedSize(t, pod, model.KeyAdmittedResources, "app"), asAdmitted)
		equal(t, "storage limit", pod.Spec.Containers[0].Resources.Limits.StorageEphemeral().String(), "1Gi")
		equal(t, "size without evidence", containerSize(pod, "unknown"), model.Size{})
	}
	// The dry run leaves nothing, and the skip is not repeated.
	want := []string{"admission skipped too_little_data", "admission applied ok", "admission applied ok"}
	testenv.Eventually(t, "the actions", func() bool { return len(h.actions("shop-1-")) >= len(want) })
	equal(t, "actions", cmp.Diff(want, h.actions("shop-1-")), "")
	equal(t, "actions of dry runs", len(h.actions("probe")), 0)
	testenv.Eventually(t, "an Event on the ReplicaSet", func() bool {
		var events corev1.EventList
		must(t, h.kube.Client.List(t.Context(), &events, client.InNamespace(h.name)))
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return e.InvolvedObject.UID == template.OwnerReferences[0].UID && strings.Contains(e.Message, "cpu request 1 → 200m")
		})
	})
}

func TestANewImageIsAdmittedAtTheLearnedRequestsUntilItGivesCause(t *testing.T) {
	h := newHooked(t)
	row := h.row("app", weekOf(200, 300*mi))
	row.Template = model.Template{Known: true, Declared: asDeclared, Image: "app:1"}
	h.serve(row)
	next := h.newPod(asDeclared, func(p *corev1.Pod) { p.Spec.Containers[0].Image = "app:2" })
	equal(t, "the known image", containerSize(h.try(h.newPod(asDeclared)), "app"), asAdmitted)
	equal(t, "an image that no run has seen", containerSize(h.try(next), "app"), limited(requests(200, 300*mi), 0, 2*gi))

	row.NewImage, row.Template.Image, row.Template.Trial.Doubt = true, "app:2", "web restarted"
	h.publishRun(model.Decisions{Workloads: []model.Recommendation{row}})
	h.awaitCaughtUp()
	equal(t, "after a crash", containerSize(h.try(next), "app"), limited(requests(1000, gi), 0, 2*gi))
}

func TestAdmissionSizesSidecarsAndInjectedContainers(t *testing.T) {
	h := newHooked(t)
	injector := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := admit.Read(w, r)
		proxy, _ := json.Marshal(corev1.Container{Name: "proxy", Image: "proxy", Resources: kube.Requirements(asDeclared)})
		// In front, so that the other container's index changes between Tare's two calls.
		admit.Allow(w, request.UID, []byte(`[{"op":"add","path":"/spec/containers/0","value":`+string(proxy)+`}]`))
	}))
	defer injector.Close()
	authority, err := certutil.EncodeCertificates(injector.Certificate())
	must(t, err)
	h.register(h.name+"-later", injector.URL, authority)
	e := weekOf(200, 300*mi)
	h.serve(h.row("app", e), h.row("proxy", e), h.row("logs", e), h.row("setup", e))

	pod := h.newPod(asDeclared, func(p *corev1.Pod) {
		p.Spec.InitContainers = []corev1.Container{
			{Name: "setup", Image: "x", Resources: kube.Requirements(asDeclared)},
			{Name: "logs", Image: "x", Resources: kube.Requirements(asDeclared), RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
		}
	})
	h.create(pod)
	for _, name := range []string{"app", "proxy", "logs"} {
		equal(t, name, containerSize(pod, name), asAdmitted)
		equal(t, "original of "+name, recordedSize(t, pod, model.KeyOriginalResources, name), asDeclared)
	}
	equal(t, "plain init container", containerSize(pod, "setup"), asDeclared)
	testenv.Eventually(t, "the actions", func() bool { return len(h.actions("web")) >= 3 })
	equal(t, "actions", len(h.actions("web")), 3)
}

func TestAdmissionOfACopy(t *testing.T) {
	h := newHooked(t)
	h.serve(h.row("app", weekOf(200, 300*mi)))
	first := h.try(h.newPod(asDeclared))
	copied := func(size model.Size, changes ...func(*corev1.Pod)) *corev1.Pod {
		pod := h.newPod(size, func(p *corev1.Pod) { p.Annotations = first.DeepCopy().Annotations }, annotated(model.KeyResizeState, "{}"))
		for _, change := range changes {
			change(pod)
		}
		return h.try(pod)
	}

	same := copied(asAdmitted)
	equal(t, "size", containerSize(same, "app"), asAdmitted)
	equal(t, "annotations", cmp.Diff(first.Annotations, same.Annotations), "")

	edited := copied(requests(700, gi))
	equal(t, "size after an edit", containerSize(edited, "app"), asAdmitted)
	equal(t, "original after an edit", recordedSize(t, edited, model.KeyOriginalResources, "app"), requests(700, gi))

	mangled := copied(asDeclared, annotated(model.KeyOriginalResources, "{"))
	equal(t, "annotations after mangling", cmp.Diff(first.Annotations, mangled.Annotations), "")

	// Without evidence a copy goes back to its original, unless that could be refused.
	renamed := func(p *corev1.Pod) { p.Name = "debug" }
	equal(t, "size without evidence", containerSize(copied(asAdmitted, renamed), "app"), asDeclared)
	h.create(&corev1.ResourceQuota{ObjectMeta: h.meta("quota")})
	testenv.Eventually(t, "a copy under a quota to keep its size", func() bool { return containerSize(copied(asAdmitted, renamed), "app") == asAdmitted })
}

func TestAdmissionGuardRails(t *testing.T) {
	starting := weekOf(50, 300*mi)
	starting.StartupCPU = (2 * model.Core).Amount()
	bounds := func(cpu model.Millicores, memory model.Bytes) corev1.ResourceList {
		return kube.Requirements(requests(cpu, memory)).Requests
	}
	for _, c := range []struct {
		name     string
		evidence model.Evidence
		room     model.Resources
		limits   *corev1.LimitRangeItem
		change   func(hooked, *corev1.Pod)
		want     model.Size
		action   string
	}{
		{
			name: "a limit scaled past a LimitRange", evidence: weekOf(200, 2*gi), limits: &corev1.LimitRangeItem{Max: bounds(0, 3*gi)},
			want: limited(requests(200, 2*gi), 0, 3*gi), action: "clamped limit_range",
		},
		{
			name: "a default CPU limit that would be filled in again", evidence: weekOf(800, 300*mi), limits: &corev1.LimitRangeItem{Default: bounds(500, 0)},
			want: limited(requests(800, 300*mi), 2000, 600*mi), action: "clamped limit_range",
		},
		{
			name: "2 cores for the first minute and 50m after", evidence: starting,
			want: limited(requests(2000, 300*mi), 0, 600*mi), action: "clamped startup_cpu",
		},
		{
			name: "8 cores asked of a 4-core node", evidence: weekOf(8000, 300*mi), room: model.Resources{CPU: 16000},
			change: func(h hooked, p *corev1.Pod) { p.Spec.NodeName = h.name },
			want:   limited(requests(4000, 300*mi), 0, 600*mi), action: "clamped node_size",
		},
		{
			name: "8 cores asked before a node is chosen", evidence: weekOf(8000, 300*mi), room: model.Resources{CPU: 3500},
			want: limited(requests(3500, 300*mi), 0, 600*mi), action: "clamped node_size",
		},
		{
			name: "annotations that are nearly full", evidence: weekOf(200, 300*mi),
			change: func(_ hooked, p *corev1.Pod) { annotated("big", strings.Repeat("x", 256<<10-50))(p) },
			want:   asDeclared, action: "skipped unsupported",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newHooked(t)
			if c.limits != nil {
				c.limits.Type = corev1.LimitTypeContainer
				h.create(&corev1.LimitRange{ObjectMeta: h.meta("range"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{*c.limits}}})
			}
			row, pod := h.row("app", c.evidence), h.newPod(asDeclared)
			if row.MaxRequests = c.room; c.change != nil {
				c.change(h, pod)
			}
			h.serve(row)
			h.create(pod)
			equal(t, "size", containerSize(pod, "app"), c.want)
			h.awaitAction("web", "admission "+c.action)
		})
	}
}

func TestAdmissionWithAStalePlanOnlyHeals(t *testing.T) {
	h := newHooked(t)
	owned, row := h.replicaSetOf("shop"), h.deploymentRow("shop")
	h.serve(row)
	h.publishRun(model.Decisions{At: time.Now().Add(time.Hour), Workloads: []model.Recommendation{row}})
	testenv.Eventually(t, "the plan not to be used", func() bool { return containerSize(h.try(h.newPod(asDeclared, owned)), "app") == asDeclared })

	h.create(h.newPod(asDeclared, owned, func(p *corev1.Pod) {
		kube.SetIncidents(p, map[string]model.Incidents{"app": {Kills: []model.Kill{{At: time.Now(), Limit: 2 * gi}}}})
	}))
	h.awaitAction("shop-1-", "admission skipped stale_plan")
	testenv.Eventually(t, "the kill to raise the next pod's limit", func() bool {
		return containerSize(h.try(h.newPod(asDeclared, owned)), "app") == limited(asDeclared, 2000, 4*gi)
	})
}
