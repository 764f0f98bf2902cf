package applier_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/controllers/admit"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/test/testenv"
)

var shapeSeed = flag.Uint64("shape-seed", 1, "seed of the pods in TestNoPodIsRefusedBecauseOfTare")

const runningSuffix = "-running"

// specimen is one generated pod.
type specimen struct {
	pod *corev1.Pod
	// later is the evidence by the time that it runs, for each container; nil for a pod that is only tried.
	later []model.Evidence
	// hooked is true if the webhook sees the pod that runs.
	hooked  bool
	running *corev1.Pod
}

// trial is many namespaces of specimens, and a Tare that has only its webhook.
type trial struct {
	hooked
	webhook   *admit.Controller
	cache     client.Reader
	handler   http.Handler
	specimens []specimen
	// early rules are there when the running pods are created, and late ones come after.
	early, late []client.Object

	admissible, sized, running, resized atomic.Int32
}

func TestNoPodIsRefusedBecauseOfTare(t *testing.T) {
	tr := &trial{hooked: newHooked(t)}
	webhook, m, run := bareWebhook(t, tr.kube.Config, &tr.config, tr.store, tr.store)
	tr.webhook, tr.cache = webhook, m.GetClient()
	must(t, webhook.Register(t.Context(), m))
	tr.handler = admit.NewHandler(tr.webhook)
	tr.generate(shapes{rand.New(rand.NewPCG(*shapeSeed, 0))}, 225, 15)
	run()
	tr.awaitProbe(true)

	tr.impose(tr.early)
	tr.each(tr.launch)
	tr.impose(tr.late)
	tr.each(tr.checkAdmission)
	tr.each(tr.checkResize)

	admissible, sized, running, resized := tr.admissible.Load(), tr.sized.Load(), tr.running.Load(), tr.resized.Load()
	t.Logf("of %d pods, %d are admitted without Tare, and %d of those sized; %d ran, and %d were resized", len(tr.specimens), admissible, sized, running, resized)
	if admissible < 2000 || sized < admissible*2/3 || running < 500 || resized < running/3 {
		t.Error("too few pods were changed to prove anything")
	}
}

func (tr *trial) generate(s shapes, namespaces, podsEach int) {
	probe := tr.row("app", weekOf(200, 300*mi))
	probe.Workload.Name = "probe"
	rows := []model.Recommendation{probe}
	for n := range namespaces {
		namespace := fmt.Sprint(tr.name, "-", n)
		tr.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{model.KeyMode: "apply"}}})
		// One for containers at most: of two defaults, the API server picks either.
		for i, kind := range []corev1.LimitType{corev1.LimitTypeContainer, corev1.LimitTypePod, corev1.LimitTypePod} {
			if when := oneOf(s, &tr.early, &tr.early, &tr.late); s.chance([]int{55, 30, 5}[i]) {
				*when = append(*when, s.limitRange(namespace, fmt.Sprint("range", i), kind))
			}
		}
		if s.chance(30) {
			tr.late = append(tr.late, s.quota(namespace, "quota"))
		}
		for i := range podsEach {
			sp := specimen{pod: s.pod(namespace, fmt.Sprint("p", i)), hooked: s.chance(40)}
			var owners []model.Ref
			if refs := sp.pod.OwnerReferences; refs != nil {
				owners = []model.Ref{{Kind: refs[0].Kind, Name: refs[0].Name}}
				if s.chance(40) {
					tr.early = append(tr.early, autoscalerOf(namespace, owners[0], oneOf(s, sizedResources...)))
				}
			}
			pod, room, runs := kube.Pod(sp.pod, owners, nil), oneOf(s, model.Resources{}, model.Resources{CPU: 4000, Memory: 6 * gi}), s.chance(35)
			for _, c := range pod.Containers {
				if s.chance(95) {
					row := model.Recommendation{Workload: pod.Workload(), Container: c.Name, Evidence: s.evidence(), MaxRequests: room}
					rows = append(rows, row)
					if row.Workload.Name += runningSuffix; runs {
						rows = append(rows, row)
					}
				}
				if runs {
					sp.later = append(sp.later, s.evidence())
				}
			}
			tr.specimens = append(tr.specimens, sp)
		}
	}
	tr.publishRun(model.Decisions{Workloads: rows})
}

func autoscalerOf(namespace string, target model.Ref, r corev1.ResourceName) *autoscalingv2.HorizontalPodAutoscaler {
	return &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: target.Name}, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: target.Kind, Name: target.Name}, MaxReplicas: 5,
		Metrics: []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
			Name: r, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(80))},
		}}},
	}}
}

// impose creates rules, and waits until Tare knows them.
func (tr *trial) impose(rules []client.Object) {
	ctx := tr.t.Context()
	for _, rule := range rules {
		stored := rule.DeepCopyObject().(client.Object)
		tr.create(stored)
		if quota, ok := stored.(*corev1.ResourceQuota); ok {
			quota.Status = rule.(*corev1.ResourceQuota).Status
			must(tr.t, tr.kube.Client.Status().Update(ctx, quota))
		}
	}
	for _, rule := range rules {
		testenv.Eventually(tr.t, "Tare to see a rule", func() bool {
			return tr.cache.Get(ctx, client.ObjectKeyFromObject(rule), rule.DeepCopyObject().(client.Object)) == nil
		})
	}
}

// each visits the specimens, a few at a time, and reports all that is needed to understand a failure.
func (tr *trial) each(visit func(*specimen) error) {
	var group errgroup.Group
	group.SetLimit(4)
	for i := range tr.specimens {
		group.Go(func() error {
			if err := visit(&tr.specimens[i]); err != nil {
				subject, _ := tr.webhook.Cluster.Subject(tr.t.Context(), tr.specimens[i].pod)
				described, _ := json.Marshal(subject.Pod)
				rules, _ := json.Marshal(subject.Namespace)
				tr.t.Errorf("seed %d: %v\n%s\n%s", *shapeSeed, err, described, rules)
			}
			return nil
		})
	}
	must(tr.t, group.Wait())
}

func (tr *trial) withTare(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Labels = map[string]string{hookLabel: tr.name}
	return pod
}

func refusal(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) }

func (tr *trial) checkAdmission(sp *specimen) error {
	ctx := tr.t.Context()
	plain, sized := sp.pod.DeepCopy(), tr.withTare(sp.pod)
	if err := tr.kube.Client.Create(ctx, plain, client.DryRunAll); refusal(err) {
		return nil
	} else if err != nil {
		return err
	}
	tr.admissible.Add(1)
	if err := tr.kube.Client.Create(ctx, sized, client.DryRunAll); err != nil {
		return fmt.Errorf("refused only with Tare: %w", err)
	}
	if sized.Annotations[model.KeyAdmittedResources] == "" {
		return nil
	}
	tr.sized.Add(1)
	// Without its field managers, this is the pod that a second call of the webhook would get.
	sized.ManagedFields = nil
	if patch := patchFrom(tr.t, tr.handler, reviewOf(tr.t, sized)); patch != "" {
		return fmt.Errorf("a second call changes %s by %s", sized.Annotations[model.KeyAdmittedResources], patch)
	}
	return nil
}

// launch creates a pod that is to run, unless the early rules refuse it, and acts as its kubelet.
func (tr *trial) launch(sp *specimen) error {
	if sp.later == nil {
		return nil
	}
	// The specimen's own name stays free, for the dry runs.
	pod := sp.pod.DeepCopy()
	if pod.Name += runningSuffix; sp.hooked {
		pod = tr.withTare(pod)
	}
	if err := tr.kube.Client.Create(tr.t.Context(), pod); refusal(err) {
		return nil
	} else if err != nil {
		return err
	}
	statuses := func(containers []corev1.Container) (all []corev1.ContainerStatus) {
		for _, c := range containers {
			all = append(all, corev1.ContainerStatus{Name: c.Name, Resources: &c.Resources, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}})
		}
		return all
	}
	pod.Status.Phase, pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses = corev1.PodRunning, statuses(pod.Spec.Containers), statuses(pod.Spec.InitContainers)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(time.Now().Add(-time.Hour))}}
	tr.running.Add(1)
	sp.running = pod
	return tr.kube.Client.Status().Update(tr.t.Context(), pod)
}

func (tr *trial) propose(pod *corev1.Pod, evidence []model.Evidence) (*guard.Proposal, error) {
	subject, err := tr.webhook.Cluster.Subject(tr.t.Context(), pod)
	if err != nil {
		return nil, err
	}
	subject.MaxRequests = model.Resources{CPU: 6000, Memory: 12 * gi}
	running := sizing.NewRunning(subject, evidence, sizing.Surroundings{Replicas: 2, Workload: func() []model.Evidence { return evidence }})
	peaks := make([]model.Size, len(evidence))
	for i, demands := range running.Demands {
		for _, r := range model.AllResources {
			peaks[i].Requests.Set(r, sizing.AllSpikes(r, []sizing.Demand{demands[r]}).Requests[0])
		}
	}
	return running.Target(peaks, nil), nil
}

func (tr *trial) checkResize(sp *specimen) error {
	if sp.running == nil {
		return nil
	}
	ctx := tr.t.Context()
	p, err := tr.propose(sp.running, sp.later)
	if err != nil || !p.Changed() {
		return err
	}
	if _, err := (podsize.Write{Pod: sp.running, Proposal: p}).Do(ctx, tr.kube.Client); err != nil {
		return fmt.Errorf("resize from %v to %v: %w", p.Before(), p.Sizes(), err)
	}
	tr.resized.Add(1)
	want, got := sp.running.DeepCopy(), &corev1.Pod{}
	for _, c := range p.Containers {
		kube.SetSize(kube.Container(want, c.Name), c.To)
	}
	if err := tr.kube.Client.Get(ctx, client.ObjectKeyFromObject(want), got); err != nil {
		return err
	}
	if !equality.Semantic.DeepEqual(want.Spec, got.Spec) {
		return fmt.Errorf("the resize to %v had a default injected: %v", p.Sizes(), slices.Concat(got.Spec.Containers, got.Spec.InitContainers))
	}
	second, err := tr.propose(got, sp.later)
	if err == nil && second.Changed() {
		var notes []model.Notes
		for i := range p.Containers {
			notes = append(notes, p.Containers[i].Notes, second.Containers[i].Notes)
		}
		return fmt.Errorf("after %v to %v, a second pass goes on to %v: %v", p.Before(), p.Sizes(), second.Sizes(), notes)
	}
	return err
}
