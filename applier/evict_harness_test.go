package applier_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// crowded is a harness with eviction on, and a spare node that only its own pods may use.
// A pod's workload is its name up to the dash. It requests 500m, and 1 core at admission.
type crowded struct {
	hooked
	spare string
	pods  []string
}

func newCrowded(t *testing.T, spareCores string) *crowded {
	h := &crowded{hooked: newHooked(t)}
	h.spare, h.config.Applier.Eviction, h.config.Sizing.Evict = h.name+"-spare", config.Eviction{}, true
	h.furtherNodes(sim.Node{Name: h.spare, Allocatable: sim.Resources(spareCores, "16Gi"), Labels: map[string]string{"pool": h.name}})
	return h
}

func (h *harness) furtherNodes(nodes ...sim.Node) {
	kubelets, err := sim.NewKubelets(h.t.Context(), h.kube.Config, nodes)
	must(h.t, err)
	h.background(kubelets.Run)
}

func (h *crowded) add(name string, changes ...func(*corev1.Pod)) {
	h.t.Helper()
	workload, _, _ := strings.Cut(name, "-")
	// An owner that doesn't exist is never cached, and the webhook gives up on a lookup after 200 ms.
	app := map[string]string{"app": workload}
	must(h.t, client.IgnoreAlreadyExists(h.kube.Client.Create(h.t.Context(), &appsv1.ReplicaSet{ObjectMeta: h.meta(workload), Spec: appsv1.ReplicaSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: app},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app}, Spec: h.podSpec(name, model.Size{}).Spec},
	}})))
	h.pod(name, requests(500, gi), append([]func(*corev1.Pod){ownedBy("ReplicaSet", workload), func(pod *corev1.Pod) {
		pod.OwnerReferences[0].UID += "-" + types.UID(workload)
		pod.Labels, pod.Spec.NodeSelector = map[string]string{"app": workload, hookLabel: h.name}, map[string]string{"pool": h.name}
	}}, changes...)...)
	h.pods = append(h.pods, name)
}

func (h *crowded) onSpare(pod *corev1.Pod) { pod.Spec.NodeName = h.spare }

// shortage is a plan in which the node lacks some cores, and each of the pods, in order, frees one.
func (h *crowded) shortage(cores int, pods ...string) model.Decisions {
	d := model.Decisions{Nodes: []model.NodePlan{{
		Node: h.name, Allocatable: model.Resources{CPU: 4000, Memory: 16 * gi}, Short: model.Resources{CPU: model.Millicores(cores) * model.Core},
	}}}
	for i, name := range pods {
		plan := h.plan(name, h.size(name))
		plan.Evict, plan.EvictionOrder, plan.EvictFor[model.CPU], plan.Frees.CPU = i < cores, i+1, true, model.Core
		d.Pods = append(d.Pods, plan)
	}
	for _, name := range h.pods {
		workload, _, _ := strings.Cut(name, "-")
		row := h.row("app", weekOf(1000, gi))
		row.Workload.Kind, row.Workload.Name = "ReplicaSet", workload
		if !slices.ContainsFunc(d.Workloads, func(r model.Recommendation) bool { return r.Workload == row.Workload }) {
			d.Workloads = append(d.Workloads, row)
		}
	}
	probe := h.row("app", weekOf(200, 300*mi))
	probe.Workload.Name = "probe"
	d.Workloads = append(d.Workloads, probe)
	return d
}

// budget adds a PodDisruptionBudget over workloads, with the status that its controller would give it.
func (h *crowded) budget(name string, allowed int32, workloads ...string) *policyv1.PodDisruptionBudget {
	pdb := &policyv1.PodDisruptionBudget{ObjectMeta: h.meta(name), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: workloads}}},
	}}
	h.create(pdb)
	pdb.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: pdb.Generation, DisruptionsAllowed: allowed}
	must(h.t, h.kube.Client.Status().Update(h.t.Context(), pdb))
	return pdb
}

// evicted names the pods that are gone or going, in the order in which they were added.
func (h *crowded) evicted() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(h.pods), func(name string) bool {
		var pod corev1.Pod
		err := h.kube.Client.Get(h.t.Context(), client.ObjectKey{Namespace: h.name, Name: name}, &pod)
		must(h.t, client.IgnoreNotFound(err))
		return err == nil && pod.DeletionTimestamp == nil
	}), " ")
}

// awaitEvicted waits for exactly these pods to be evicted, and for that to last.
func (h *crowded) awaitEvicted(want string) {
	h.t.Helper()
	testenv.Eventually(h.t, "the eviction of "+want, func() bool { return len(h.evicted()) >= len(want) })
	h.awaitPolls("evict")
	equal(h.t, "evicted", h.evicted(), want)
}

// awaitPolls waits until a polling reconciler has acted on the latest plan and objects, and then on its own writes.
func (h *harness) awaitPolls(reconciler string) {
	h.t.Helper()
	for range 2 {
		h.awaitCaughtUp()
		before := h.reconciled(reconciler)
		testenv.Eventually(h.t, "three more passes", func() bool { return h.reconciled(reconciler) >= before+3 })
	}
}

func (h *harness) awaitEvent(namespace, about, reason string) {
	h.t.Helper()
	testenv.Eventually(h.t, reason+" about "+about, func() bool {
		var events corev1.EventList
		must(h.t, h.kube.Client.List(h.t.Context(), &events, client.InNamespace(namespace), client.MatchingFields{"involvedObject.name": about, "reason": reason}))
		return len(events.Items) > 0
	})
}

// closeDatabase has the server drop and refuse every connection to the test's database, until reopen is called.
func (h *harness) closeDatabase() (reopen func()) {
	access, err := pgx.ParseConfig(h.database)
	must(h.t, err)
	name := access.Database
	access.Database = "postgres"
	allow := func(on string) {
		ctx := context.Background()
		conn, err := pgx.ConnectConfig(ctx, access)
		must(h.t, err)
		defer func() { _ = conn.Close(ctx) }()
		_, err = conn.Exec(ctx, "ALTER DATABASE "+pgx.Identifier{name}.Sanitize()+" ALLOW_CONNECTIONS "+on)
		must(h.t, err)
		_, err = conn.Exec(ctx, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1 AND NOT $2", name, on == "true")
		must(h.t, err)
	}
	allow("false")
	return sync.OnceFunc(func() { allow("true") })
}

// pauseCluster sets the marker on kube-system until resume is called, or the test ends.
func (h *harness) pauseCluster() (resume func()) {
	control := h.control("")
	must(h.t, control.SetPaused(h.t.Context(), true))
	resume = func() { must(h.t, control.SetPaused(context.Background(), false)) }
	h.t.Cleanup(resume)
	return resume
}
