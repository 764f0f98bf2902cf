package applier_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/controllers/admit"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// oneRun stands in for the database, which no review waits for.
type oneRun model.Decisions

func (*oneRun) LatestRun(context.Context) (int64, error) { return 1, nil }

func (d *oneRun) Decisions(context.Context) (model.Decisions, int64, error) {
	return model.Decisions(*d), 1, nil
}

func (*oneRun) RecordActions(context.Context, []model.Action) error { return nil }

// servicePod is a web service with a proxy: probes, variables, mounts and the usual labels.
func servicePod(namespace, name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, GenerateName: name + "-5d8f7c9b6d-",
		Labels:      map[string]string{"app.kubernetes.io/name": name, "app.kubernetes.io/version": "1.42.0", "pod-template-hash": "5d8f7c9b6d", "team": "shop"},
		Annotations: map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "9090"},
	}}
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(8080)}}}
	for _, container := range []string{"app", "proxy"} {
		c := corev1.Container{
			Name: container, Image: "registry.example.com/shop/" + container + ":1.42.0", Args: []string{"--config=/etc/config/config.yaml", "--log-level=info"},
			Ports: []corev1.ContainerPort{{Name: container, ContainerPort: 8080}}, LivenessProbe: probe, ReadinessProbe: probe,
			Resources: kube.Requirements(asDeclared), VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/config"}},
			SecurityContext: &corev1.SecurityContext{RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false)},
		}
		for _, variable := range []string{"DATABASE_HOST", "CACHE_HOST", "QUEUE_HOST", "OTEL_EXPORTER_OTLP_ENDPOINT", "PAYMENTS_URL", "SEARCH_URL"} {
			c.Env = append(c.Env, corev1.EnvVar{Name: variable, Value: "backend.shop.svc.cluster.local:5432"})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, c)
	}
	pod.Spec.Volumes = []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}}}
	return pod
}

// BenchmarkAdmission compares the webhook with a handler that uses the same decoder and allows the pod.
// The two take turns in short bursts: they share the machine's noise, and each pays for most of its own garbage.
func BenchmarkAdmission(b *testing.B) {
	const workloads, deployed, burst = 10_000, 100, 200
	cluster, cfg, run := testenv.Cluster(b), config.Default(), &oneRun{At: time.Now()}
	cfg.Applier.Namespace, cfg.Applier.MaxPlanAge = "tare", time.Hour
	create := func(o client.Object, opts ...client.CreateOption) {
		must(b, cluster.Client.Create(b.Context(), o, opts...))
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-", Labels: map[string]string{model.KeyMode: "apply"}}}
	create(namespace)
	var reviews [][]byte
	for i := range workloads {
		name := fmt.Sprint("service-", i)
		for _, container := range []string{"app", "proxy"} {
			run.Workloads = append(run.Workloads, model.Recommendation{
				Workload: model.Workload{Namespace: namespace.Name, Kind: "Deployment", Name: name}, Container: container, Evidence: weekOf(200, 300*mi),
			})
		}
		if i%(workloads/deployed) != 0 {
			continue
		}
		pod := servicePod(namespace.Name, name)
		selector, template := &metav1.LabelSelector{MatchLabels: pod.Labels}, corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: name}, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}}
		set := &appsv1.ReplicaSet{ObjectMeta: deployment.ObjectMeta, Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template}}
		create(deployment)
		set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
		create(set)
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
		// The API server adds the defaults and field managers that a real review has.
		create(pod, client.DryRunAll)
		reviews = append(reviews, reviewOf(b, pod))
	}
	s, m, start := bareWebhook(b, cluster.Config, &cfg, run, run)
	webhook := admit.NewHandler(s)
	must(b, m.OnEveryReplica(webhook.Reporter.Start))
	start()
	for _, review := range reviews {
		if patchFrom(b, webhook, review) == "" {
			b.Fatal("a pod is not sized")
		}
	}
	baseline := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := admit.Read(w, r)
		admit.Allow(w, request.UID, nil)
	})

	compare := func(b *testing.B, caller func(http.Handler) func(review []byte)) {
		calls, took := []func([]byte){caller(baseline), caller(webhook)}, [2][]time.Duration{}
		for n := 0; b.Loop(); n++ {
			which, began := n/burst%2, time.Now()
			calls[which](reviews[n%len(reviews)])
			took[which] = append(took[which], time.Since(began))
		}
		if len(took[1]) == 0 {
			b.Skip("too few reviews to compare")
		}
		for _, percent := range []int{50, 99} {
			at := func(all []time.Duration) float64 {
				slices.Sort(all)
				return all[len(all)*percent/100].Seconds() * 1e6
			}
			b.ReportMetric(at(took[0]), fmt.Sprintf("p%d-baseline-µs", percent))
			b.ReportMetric(at(took[1]), fmt.Sprintf("p%d-webhook-µs", percent))
			b.ReportMetric(at(took[1])/at(took[0]), fmt.Sprintf("p%d-ratio", percent))
		}
		b.ReportMetric(float64(len(reviews[0])), "review-bytes")
	}
	b.Run("TLS", func(b *testing.B) {
		compare(b, func(handler http.Handler) func([]byte) {
			server := httptest.NewTLSServer(handler)
			b.Cleanup(server.Close)
			return func(review []byte) {
				reply, err := server.Client().Post(server.URL, "application/json", bytes.NewReader(review))
				must(b, err)
				defer reply.Body.Close()
				_, err = io.Copy(io.Discard, reply.Body)
				must(b, err)
			}
		})
	})
	b.Run("InProcess", func(b *testing.B) {
		compare(b, func(handler http.Handler) func([]byte) {
			return func(review []byte) {
				handler.ServeHTTP(httptest.NewRecorder(), &http.Request{Body: io.NopCloser(bytes.NewReader(review))})
			}
		})
	})
}
