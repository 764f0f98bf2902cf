package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
)

const (
	batchNamespace  = "batch"
	secondScheduler = "tare-scheduler"
	capacityKey     = "sim.tare.sh/capacity"
)

// The scheduler's name and the extender's address are filled in.
const schedulerConfiguration = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
percentageOfNodesToScore: 100
profiles: [{schedulerName: %s}]
extenders: [{urlPrefix: "http://%s", filterVerb: filter, prioritizeVerb: prioritize, weight: 5, nodeCacheCapable: true}]`

// capacityOf sorts the power nodes into the policy's units.
var capacityOf = map[string]string{"power-1": "reserved", "power-2": "on-demand", freeNode: "spot", busyNode: "spot"}

var (
	batchLabels = map[string]string{"app": "render"}
	units       = []scheduling.Unit{unit("reserved", 3, new(int32(3))), unit("on-demand", 2, new(int32(5))), unit("spot", 1, nil)}
)

func unit(name string, priority int32, maxCount *int32) scheduling.Unit {
	return scheduling.Unit{
		Name: name, Priority: &priority, MaxCount: maxCount,
		NodeSelector: metav1.LabelSelector{MatchLabels: map[string]string{capacityKey: name}},
	}
}

// split is the running pods in each unit.
type split map[string]int

// preparePlacement makes the policy, and a second scheduler that calls the extender.
func (s *stack) preparePlacement(ctx context.Context) error {
	if err := scheduling.AddToScheme(s.kube.Client.Scheme()); err != nil {
		return err
	}
	err := s.create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: batchNamespace}},
		&scheduling.ResourcePolicy{
			ObjectMeta: metav1.ObjectMeta{Namespace: batchNamespace, Name: "render"},
			Spec:       scheduling.ResourcePolicySpec{PodSelector: metav1.LabelSelector{MatchLabels: batchLabels}, Strategy: scheduling.StrategyRequired, Units: units},
		})
	if err != nil {
		return err
	}
	dir := filepath.Join(s.dir, secondScheduler)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	_, err = s.kube.StartScheduler(dir, fmt.Appendf(nil, schedulerConfiguration, secondScheduler, s.extenderAddress))
	return err
}

// showPlacement scales a Deployment out and in, and shows where its pods were each time.
func (s *stack) showPlacement(ctx context.Context) error {
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: batchNamespace, Name: "render"},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: batchLabels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: batchLabels, Annotations: map[string]string{model.KeyMode: string(model.ModeOff)}},
				Spec: corev1.PodSpec{
					SchedulerName: secondScheduler, Tolerations: []corev1.Toleration{{Key: powerTaint, Operator: corev1.TolerationOpExists}},
					Containers: []corev1.Container{{Name: "app", Image: sim.Image}},
				},
			},
		},
	}
	if err := s.create(ctx, deployment); err != nil {
		return err
	}
	var seen []split
	for _, want := range []split{{"reserved": 3, "on-demand": 5, "spot": 12}, {"reserved": 3, "on-demand": 2}} {
		step("Scaling %s/%s, which has a ResourcePolicy, to %d", batchNamespace, deployment.Name, want.total())
		scale := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, want.total()))
		if err := s.kube.Client.Patch(ctx, deployment, scale); err != nil {
			return fmt.Errorf("scale the Deployment: %w", err)
		}
		pods, err := s.awaitBatch(ctx, fmt.Sprint("be placed as ", want), func(pods []corev1.Pod) bool { return maps.Equal(splitOf(pods), want) })
		if err != nil {
			return err
		}
		seen = append(seen, splitOf(pods))
	}
	printSplits(&s.results, seen)
	return nil
}

// splitOf counts a pod in its unit once it is ready and has its deletion cost, which both decide the order of scaling in.
func splitOf(pods []corev1.Pod) split {
	counts := split{}
	for i := range pods {
		if pod := &pods[i]; pod.Status.Phase == corev1.PodRunning && pod.Annotations[corev1.PodDeletionCost] != "" {
			counts[capacityOf[pod.Spec.NodeName]]++
		} else {
			counts["waiting"]++
		}
	}
	return counts
}

func (s split) total() (pods int) {
	for _, n := range s {
		pods += n
	}
	return pods
}

func printSplits(w io.Writer, splits []split) {
	fmt.Fprint(w, "Placement: the pods in each unit of a ResourcePolicy, by the stock kube-scheduler and Tare's extender.\n\n")
	table := newTable(w)
	fmt.Fprint(table, "UNIT\tPRIORITY\tMAX COUNT")
	for _, s := range splits {
		fmt.Fprintf(table, "\tSCALED TO %d", s.total())
	}
	for _, u := range units {
		most := "none"
		if u.MaxCount != nil {
			most = fmt.Sprint(*u.MaxCount)
		}
		fmt.Fprintf(table, "\n%s\t%d\t%s", u.Name, *u.Priority, most)
		for _, s := range splits {
			fmt.Fprint(table, "\t", s[u.Name])
		}
	}
	fmt.Fprint(table, "\n\n")
	_ = table.Flush()
}
