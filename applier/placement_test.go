package applier_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/applier"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestCostsFollowBindingPolicyAndLabels(t *testing.T) {
	p := newPlacing(newHarness(t))
	policy := p.policy("web", "", poolUnit("fixed", 2147483647, new(int32(1))), poolUnit("spot", 0, nil))
	p.start()
	p.web("a", "fixed")
	p.web("c", "other")
	p.web("mine", "spot", annotated(corev1.PodDeletionCost, "7"))
	p.create(p.podSpec("b", model.Size{}, ofWeb, func(pod *corev1.Pod) { pod.Spec.NodeName = "" }))
	p.awaitCosts("a=2147483647 c=-1 mine=7")
	p.awaitAction("mine", "cost skipped own_cost")

	must(t, p.kube.Client.SubResource("binding").Create(t.Context(), p.get("b"), &corev1.Binding{Target: corev1.ObjectReference{Name: p.nodeOf("fixed")}}))
	p.awaitCosts("a=2147483647 b=-1 c=-1 mine=7")
	p.awaitStatus("web", "[fixed=2 spot=1] outside=1 over=1 Valid Violated")

	p.merge(p.policies, policy, `{"spec":{"units":[{"name":"fixed","priority":5,"nodeSelector":{"matchLabels":{"pool":"fixed"}}}]}}`)
	p.awaitCosts("a=5 b=5 c=-1 mine=7")
	p.awaitStatus("web", "[fixed=2] outside=2 over=0 Valid")
	testenv.Eventually(t, "the change to be on record", func() bool {
		return testenv.Query[bool](t, p.database, `SELECT count(*) > 0 FROM tare.actions WHERE pod = 'b' AND action = 'cost'
			AND reason = 'policy web, unit fixed: priority 5' AND before->>'deletion_cost' = '-1' AND after->>'deletion_cost' = '5'`)
	})

	p.merge(p.kube.Client, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: p.nodeOf("other")}}, `{"metadata":{"labels":{"pool":"fixed"}}}`)
	p.awaitCosts("a=5 b=5 c=5 mine=7")
	p.merge(p.kube.Client, p.get("a"), `{"metadata":{"labels":{"app":"db"}}}`)
	p.merge(p.kube.Client, p.get("b"), `{"metadata":{"annotations":{"`+corev1.PodDeletionCost+`":"9"}}}`)
	p.awaitAnnotations(model.KeyDeletionCost, "c=5")
	p.awaitCosts("b=9 c=5 mine=7")

	must(t, p.policies.Delete(t.Context(), policy))
	p.awaitCosts("b=9 mine=7")
}

func TestCostsGoOnRevertAndWithTheSwitch(t *testing.T) {
	p := newPlacing(newHarness(t))
	p.policy("web", "", poolUnit("fixed", 3, nil))
	p.web("a", "fixed")
	p.web("mine", "fixed", annotated(corev1.PodDeletionCost, "3"))
	stop := p.start()
	p.awaitCosts("a=3 mine=3")

	revert := func(namespace string, dryRun bool) (pods []string) {
		control, err := applier.NewControl(p.kube.Config, namespace)
		must(t, err)
		actions, err := control.Revert(t.Context(), &p.config, dryRun)
		must(t, err)
		for _, a := range actions {
			pods = append(pods, a.Pod)
		}
		return pods
	}
	equal(t, "reverted elsewhere", len(revert(metav1.NamespaceDefault, true)), 0)
	equal(t, "to be reverted", fmt.Sprint(revert(p.name, true)), "[a]")
	equal(t, "the cost after a dry run", p.get("a").Annotations[corev1.PodDeletionCost], "3")
	equal(t, "reverted", fmt.Sprint(revert(p.name, false)), "[a]")

	// The status comes later than a cost would.
	p.web("b", "fixed")
	p.awaitStatus("web", "[fixed=3] outside=0 over=0 Valid")
	equal(t, "the costs under a pause", fmt.Sprint(p.annotations(corev1.PodDeletionCost)), "map[mine:3]")

	p.merge(p.kube.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.name}}, `{"metadata":{"annotations":{"`+model.KeyPaused+`":null}}}`)
	p.awaitCosts("a=3 b=3 mine=3")

	stop()
	p.config.Placement.Enabled = false
	_, requests, _ := p.observe()
	p.awaitCosts("mine=3")
	p.awaitAnnotations(model.KeyDeletionCost, "")
	equal(t, "requests for policies with the switch off", requests.Load(), 0)
}

func TestMisplacedPodsAreReportedOnce(t *testing.T) {
	p := newPlacing(newHarness(t))
	p.policy("web", scheduling.StrategyRequired, poolUnit("fixed", 1, new(int32(1))))
	p.web("a", "fixed")
	p.web("b", "fixed")
	p.web("c", "other")
	p.web("daemon", "other", ownedBy("DaemonSet", "logs"))
	stop := p.start()
	p.awaitAnnotations(model.KeyMisplaced, "b=over_max_count c=outside_units")
	policy := p.awaitStatus("web", "[fixed=2] outside=2 over=1 Valid Violated")
	equal(t, "the message", conditionMessage(t, policy, scheduling.ConditionViolated), "pods outside the required units: 1; over a maxCount: 1")
	const report = "placement failed outside_units"
	p.awaitAction("c", report)
	testenv.Eventually(t, "a warning on the pod", func() bool {
		var events corev1.EventList
		must(t, p.kube.Client.List(t.Context(), &events, client.InNamespace(p.name)))
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return e.InvolvedObject.Name == "c" && e.Type == corev1.EventTypeWarning && strings.Contains(e.Message, "policy web")
		})
	})

	stop()
	must(t, p.kube.Client.Delete(t.Context(), p.get("a"), client.GracePeriodSeconds(0)))
	metrics, _, stop := p.observe()
	p.awaitAnnotations(model.KeyMisplaced, "c=outside_units")
	testenv.Eventually(t, "the metric to show the one pod", func() bool {
		families, err := metrics.Gather()
		must(t, err)
		for _, family := range families {
			if series := family.GetMetric(); family.GetName() == "tare_applier_misplaced_pods" && len(series) == 1 {
				return series[0].GetLabel()[0].GetValue() == "outside_units" && series[0].GetGauge().GetValue() == 1
			}
		}
		return false
	})
	p.awaitCosts("b=1 c=-1 daemon=-1")
	stop()
	equal(t, "c's reports", strings.Count(fmt.Sprint(p.actions("c")), report), 1)
}

func TestAPerformancePodOnAnEcoNodeIsReported(t *testing.T) {
	p := newPlacing(newHarness(t))
	p.config.Placement.Enabled, p.config.Power.Enabled = false, true
	p.merge(p.kube.Client, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: p.nodeOf("spot")}}, `{"metadata":{"labels":{"`+model.KeyPowerProfile+`":"eco"}}}`)
	p.web("fast", "spot", annotated(model.KeyWorkloadClass, "performance"))
	p.web("right", "fixed", annotated(model.KeyWorkloadClass, "performance"))
	p.web("slow", "spot")
	p.start()
	p.awaitAction("fast", "placement failed performance_on_eco")
	p.awaitAnnotations(model.KeyMisplaced, "fast=performance_on_eco")
}

func TestStatusShowsConflictsAndBadSelectors(t *testing.T) {
	p := newPlacing(newHarness(t))
	p.policy("first", "", poolUnit("fixed", 1, nil))
	p.web("a", "fixed")
	p.start()
	p.awaitCosts("a=1")

	second := p.policy("second", "", poolUnit("spot", 2, nil))
	first := p.awaitStatus("first", "[fixed=1] outside=0 over=0 Valid Conflicting")
	equal(t, "the message", conditionMessage(t, first, scheduling.ConditionConflicting), "1 of its pods are also selected by second")
	p.awaitCosts("")
	p.awaitAnnotations(model.KeyMisplaced, "a=many_policies")

	p.merge(p.policies, second, `{"spec":{"podSelector":{"matchLabels":{"app":"not a label"}}}}`)
	invalid := p.awaitStatus("second", "[] outside=0 over=0")
	equal(t, "the field is named", strings.HasPrefix(conditionMessage(t, invalid, scheduling.ConditionValid), "spec.podSelector: "), true)
	p.awaitStatus("first", "[fixed=1] outside=0 over=0 Valid")
	p.awaitCosts("a=1")

	// The status comes later than a cost would.
	p.merge(p.policies, &first, `{"spec":{"units":[{"nodeSelector":{"matchLabels":{"pool":"not a label"}}}]}}`)
	p.awaitStatus("first", "[] outside=0 over=0")
	equal(t, "the cost under a misspelt unit", p.get("a").Annotations[corev1.PodDeletionCost], "1")
}

func TestABurstCostsFewStatusWrites(t *testing.T) {
	p := newPlacing(newHarness(t))
	p.policy("web", "", poolUnit("fixed", 2, new(int32(10))), poolUnit("spot", 1, nil))
	p.start()
	began, want := time.Now(), ""
	for i := range 200 {
		name, pool, cost := fmt.Sprint("p", i), "spot", 1
		if i < 10 {
			pool, cost = "fixed", 2
		}
		p.web(name, pool)
		want += fmt.Sprintf("%s=%d ", name, cost)
	}
	p.awaitStatus("web", "[fixed=10 spot=190] outside=0 over=0 Valid")
	p.awaitCosts(want)
	// A slower machine has more seconds, and so may write more.
	writes, seconds := len(p.written("resourcepolicies/web/status 200")), int(time.Since(began).Seconds())
	if t.Logf("%d status writes in %d s", writes, seconds); writes == 0 || writes > 2*seconds+3 {
		t.Error("that is not about one a second")
	}
}

func TestTheCRDMayComeLater(t *testing.T) {
	p := newPlacing(newHarness(t))
	crd := &unstructured.Unstructured{}
	crd.SetAPIVersion("apiextensions.k8s.io/v1")
	crd.SetKind("CustomResourceDefinition")
	crd.SetName("resourcepolicies." + scheduling.GroupVersion.Group)
	must(t, p.kube.Client.Delete(t.Context(), crd))
	testenv.Eventually(t, "the CRD to go", func() bool {
		return apierrors.IsNotFound(p.kube.Client.Get(t.Context(), client.ObjectKeyFromObject(crd), crd)) &&
			p.policies.List(t.Context(), &scheduling.ResourcePolicyList{}) != nil
	})
	p.web("a", "fixed", annotated(corev1.PodDeletionCost, "4"), annotated(model.KeyDeletionCost, "4"))
	p.start()
	p.awaitCosts("")

	p.install()
	p.policy("web", "", poolUnit("fixed", 1, nil))
	p.awaitCosts("a=1")
}
