package recommender_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/recommender"
)

var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// recorded is a cluster of nodes with 8 cores, as the collector would show it.
type recorded struct {
	*trace.Recorder
	inventory model.Inventory
}

func newRecorded() *recorded {
	node := model.Node{Name: "n", Allocatable: model.Resources{CPU: 8 * model.Core, Memory: 32 * model.GiB}}
	return &recorded{trace.NewRecorder(), model.Inventory{Nodes: []model.Node{node}}}
}

// ran records a pod's steady usage. A pod that declares nothing is gone from the inventory.
func (r *recorded) ran(owner model.Ref, name string, from, length time.Duration, uses, declares model.Resources) {
	pod := model.Pod{Namespace: "ns", Name: name, Node: "n", Owners: []model.Ref{owner}, Phase: model.Running}
	pod.Containers = []model.Container{{Name: "app", Declared: model.Size{Requests: declares}}}
	if declares != (model.Resources{}) {
		r.inventory.Pods = append(r.inventory.Pods, pod)
	}
	r.Add(&model.Series{
		SeriesKey: model.SeriesKey{Namespace: "ns", Pod: name, Container: "app"}, Lineage: pod.Lineage(),
		Samples: slices.Repeat([]model.Sample{{CPU: uses.CPU.Amount(), Memory: uses.Memory.Amount()}}, int(length/time.Minute)),
	}, monday.Add(from))
}

func (r *recorded) cluster(t *testing.T) *trace.Cluster {
	must(t, r.WriteInventory(t.Context(), r.inventory))
	c, err := r.Cluster(model.Resources{})
	must(t, err)
	return c
}

func TestAClusterIsReplayedWithItsGuardRails(t *testing.T) {
	const length = 3 * 24 * time.Hour
	uses, declares := model.Resources{CPU: 200, Memory: 200 * model.MiB}, model.Resources{CPU: 3000, Memory: model.GiB}
	r := newRecorded()
	for name, replicas := range map[string]int{"web": 6, "scaled": 1, "off": 1} {
		for i := range replicas {
			r.ran(model.Ref{Kind: model.KindDeployment, Name: name}, fmt.Sprint(name, "-", i), 0, length, uses, declares)
		}
	}
	r.ran(model.Ref{Kind: model.KindDaemonSet, Name: "log"}, "log-0", 0, length, uses, model.Resources{CPU: 1000, Memory: model.GiB})
	r.inventory.Namespaces = []model.Namespace{{Name: "ns", HPAs: []model.HPA{{Name: "scaled", Target: model.Ref{Kind: model.KindDeployment, Name: "scaled"}}}}}
	r.inventory.Owners = []model.Owner{{
		Namespace: "ns", Ref: model.Ref{Kind: model.KindDeployment, Name: "off"}, Meta: model.Meta{Annotations: map[string]string{model.KeyMode: "off"}},
	}}
	c := r.cluster(t)

	// Beside the DaemonSet, a node holds two pods as they are declared.
	if declared, _ := replay(t, c, backtest.AsDeclared, 48*time.Hour); declared.Nodes != 4 {
		t.Errorf("as declared: %+v", declared)
	}
	cfg := config.Default()
	cfg.Sizing.Strategy = config.StrategyPeak
	score, steps := replay(t, c, recommender.Policy(cfg), 48*time.Hour)
	if score.Nodes != 1 || score.CPU.Saturated != 0 || len(steps[0]) != 9 {
		t.Errorf("%d pods score %+v", len(steps[0]), score)
	}
	for _, pod := range steps[0] {
		want := map[string]model.Resources{"scaled": {CPU: declares.CPU, Memory: uses.Memory}, "off": declares, "web": uses, "log": uses}[pod.Workload[strings.LastIndex(pod.Workload, "/")+1:]]
		// The dead band may stop a shrink a little early.
		if !want.Within(pod.Requests) || !pod.Requests.Within(model.Resources{CPU: want.CPU + 25, Memory: want.Memory + 25*model.MiB}) {
			t.Errorf("%s requests %v, want %v", pod.Workload, pod.Requests, want)
		}
	}
}

func TestFinishedPodsAreGone(t *testing.T) {
	const jobs, length = 7000, 9 * 24 * time.Hour
	r := newRecorded()
	r.ran(model.Ref{Kind: model.KindDeployment, Name: "web"}, "web-0", 0, length, model.Resources{CPU: 100, Memory: model.GiB}, model.Resources{CPU: 1000, Memory: 2 * model.GiB})
	for i := range jobs {
		name, start := fmt.Sprint("ci-", i), ((length - time.Hour) / jobs * time.Duration(i)).Truncate(trace.Step)
		r.ran(model.Ref{Kind: model.KindJob, Name: name}, name, start, 2*trace.Step, model.Resources{CPU: 500, Memory: model.GiB}, model.Resources{})
	}
	cfg := config.Default()
	cfg.Sizing.TightenLimits = true
	score, steps := replay(t, r.cluster(t), recommender.Policy(cfg), 0)
	rows := 0
	for _, pods := range steps {
		rows += len(pods)
	}
	if want := len(steps) + 2*jobs; rows != want || score.Nodes != 1 || score.OOMs != 0 || score.Moves != 0 || score.Memory.Saturated != 0 {
		t.Errorf("%d pod-steps, want %d: %+v", rows, want, score)
	}
}
