package trace

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/internal/model"
)

var noon = time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC)

// scene is a cluster in the making, with steps that count from noon.
type scene struct {
	*Recorder
	model.Inventory
}

func (s *scene) nodes(n int, cpu model.Millicores, memory model.Bytes) {
	for range n {
		s.Nodes = append(s.Nodes, model.Node{Name: fmt.Sprint("n", len(s.Nodes)), Allocatable: model.Resources{CPU: cpu, Memory: memory}})
	}
}

func ownersOf(kind, name string) []model.Ref {
	if kind == "" {
		return nil
	}
	return []model.Ref{{Kind: kind, Name: name}}
}

// present adds a running pod to the inventory. Each container declares 500m.
func (s *scene) present(kind, owner, name string, containers ...string) *model.Pod {
	pod := model.Pod{Namespace: "shop", Name: name, Owners: ownersOf(kind, owner), Phase: model.Running, Created: noon}
	for _, c := range containers {
		pod.Containers = append(pod.Containers, model.Container{Name: c, Declared: model.Size{Requests: model.Resources{CPU: 500}}})
	}
	s.Pods = append(s.Pods, pod)
	return &s.Pods[len(s.Pods)-1]
}

// ran records so many millicores in each of the steps.
func (s *scene) ran(kind, owner, pod, container string, cpu model.Millicores, steps ...int) {
	for _, step := range steps {
		s.Add(&model.Series{
			SeriesKey: model.SeriesKey{Namespace: "shop", Pod: pod, Container: container}, Lineage: model.NewLineage(pod, "", ownersOf(kind, owner)),
			Samples: []model.Sample{{CPU: cpu.Amount(), Memory: 1}},
		}, noon.Add(time.Duration(step)*Step))
	}
}

func (s *scene) cluster(t *testing.T) *Cluster {
	t.Helper()
	_ = s.WriteInventory(t.Context(), s.Inventory)
	c, err := s.Cluster(model.Resources{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// describe gives each container's declared millicores, and those that it uses, without repeats.
func describe(pods []Pod) (lines []string) {
	for _, pod := range pods {
		line := fmt.Sprintf("%s %d: %s in %d-%d", strings.TrimPrefix(pod.Workload, "shop/"), pod.Replica, pod.Name, pod.From, pod.To)
		for i, c := range pod.Template.Containers {
			var used []model.Amount
			for step := pod.From; step < pod.To; step++ {
				used = append(used, pod.Samples(step)[i].CPU/1000)
			}
			line += fmt.Sprintf(", %s %d %v", c.Name, c.Declared.Requests.CPU, slices.Compact(used))
		}
		lines = append(lines, line)
	}
	return lines
}

func TestARecordedClusterHasTheRealPods(t *testing.T) {
	s := &scene{Recorder: NewRecorder()}
	s.nodes(1, 64000, 256*model.GiB)
	s.nodes(1, 7910, 30*model.GiB+4096)
	s.nodes(2, 7910, 30*model.GiB-4096)
	for step := range 30 {
		s.ran("DaemonSet", "log", "log-a", "app", 10, step)
	}
	s.ran("DaemonSet", "log", "log-b", "app", 30, 2)
	s.present("DaemonSet", "log", "log-a", "app")
	s.present("DaemonSet", "log", "log-b", "app")
	s.ran("DaemonSet", "gpu", "gpu-a", "app", 5, 0)
	s.present("DaemonSet", "gpu", "gpu-a", "app")
	// The pod before a rollout had an agent, and no proxy.
	s.ran("Deployment", "web", "web-old", "app", 100, 0, 20)
	s.ran("Deployment", "web", "web-old", "agent", 40, 0)
	s.ran("Deployment", "web", "web-old", "migrate", 900, 0)
	s.ran("Deployment", "web", "web-new", "app", 200, 20)
	s.ran("Deployment", "web", "web-new", "proxy", 20, 21)
	s.present("Deployment", "web", "web-new", "app", "proxy").Init = []model.Container{{Name: "migrate"}}
	// One gap is a failed scrape, and the other an hour without a pod.
	s.ran("StatefulSet", "db", "db-0", "app", 300, 0, 12, 25)
	s.ran("Job", "ci", "ci-a", "app", 700, 3, 4)
	s.ran("Job", "ci", "ci-b", "app", 50, 1)
	s.ran("", "", "etcd", "app", 100, 0)
	s.present("", "", "etcd", "app").Static = true

	c := s.cluster(t)
	want := []string{
		"DaemonSet/gpu 0: gpu-a in 0-30, app 500 [5]",
		"Deployment/web 0: web-old in 0-21, app 500 [100], agent 40 [40]",
		"Deployment/web 1: web-new in 20-30, app 500 [200], proxy 500 [0 20]",
		"Job/ci 0: ci-b in 1-2, app 700 [50]",
		"Job/ci 1: ci-a in 3-5, app 700 [700]",
		"StatefulSet/db 0: db-0 in 0-13, app 300 [300]",
		"StatefulSet/db 1: db-0 in 25-26, app 300 [300]",
		"DaemonSet/log 0: log in 0-30, app 500 [10 30 10]",
	}
	if diff := cmp.Diff(want, describe(slices.Concat(c.Pods, c.Daemons))); diff != "" || len(c.Daemons) != 1 {
		t.Error(diff, len(c.Daemons))
	}
	if node := (model.Resources{CPU: 7910, Memory: 30*model.GiB - 4096}); c.Node != node || c.Guessed != 4 || !c.Declares {
		t.Errorf("nodes of %v, with %d sizes guessed; declares: %t", c.Node, c.Guessed, c.Declares)
	}

	tr, err := s.Trace()
	if err != nil {
		t.Fatal(err)
	}
	ends := map[string][]int{}
	for _, w := range tr.Workloads {
		if w.Ends != nil {
			ends[strings.TrimPrefix(w.Name, "shop/")] = w.Ends
		}
	}
	if diff := cmp.Diff(map[string][]int{
		"Deployment/web/agent": {0}, "Deployment/web/migrate": {0}, "Job/ci/app": {1, 4}, "StatefulSet/db/app": {12, 25},
	}, ends); diff != "" {
		t.Errorf("the ends in the export: %s", diff)
	}
}

func TestARecordedClusterAppliesWhatIsNotOff(t *testing.T) {
	s := &scene{Recorder: NewRecorder()}
	meta := func(key, value string) model.Meta { return model.Meta{Annotations: map[string]string{key: value}} }
	s.Namespaces = []model.Namespace{{Name: "shop", Meta: meta(model.KeyPaused, "true")}, {Name: "lab", Meta: meta(model.KeyMode, "off")}}
	s.ran("Deployment", "web", "web-a", "app", 100, 0)
	s.present("Deployment", "web", "web-a", "app").Meta = meta(model.KeyMode, "Recommend")

	c := s.cluster(t)
	got := []map[string]string{c.Namespaces[0].Annotations, c.Namespaces[1].Annotations, c.Pods[0].Template.Annotations}
	if diff := cmp.Diff([]map[string]string{{}, {model.KeyMode: "off"}, {model.KeyMode: "apply"}}, got); diff != "" || c.Node != DefaultNode {
		t.Error(diff, c.Node)
	}
}
