package storing

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	containersPerNode      = 33
	containersPerNamespace = 200
	// psiShare is the share of nodes, and so about that of containers, with PSI.
	psiShare = 0.75
	// meanPodLife is that of a Deployment's pods, which are replaced all at once.
	meanPodLife = 3 * day
)

// cluster generates usage, minute after minute.
type cluster struct {
	random    *rand.Rand
	now       time.Time
	nodes     []model.Node
	workloads []workload
	// running counts the containers that have a sample in each minute.
	running int
}

type workload struct {
	namespace  string
	ref        model.Ref
	containers []model.Container
	habits     []habit
	pods       []pod
	// replaced is the time of the next rollout.
	replaced time.Time
}

type pod struct {
	model.Pod
	usage []usage
}

// newCluster has a DaemonSet, and Deployments of which half have one replica and a third a sidecar.
func newCluster(containers int, now time.Time) *cluster {
	c := &cluster{random: rand.New(rand.NewPCG(24, uint64(containers))), now: now}
	room := model.Resources{CPU: 48 * model.Core, Memory: 192 * model.GiB}
	for i := range containers/containersPerNode + 1 {
		c.nodes = append(c.nodes, model.Node{Name: fmt.Sprintf("ip-10-20-%d-%d.eu-central-1.compute.internal", i/200, i%200), Capacity: room, Allocatable: room})
	}
	for i := 0; c.running < containers; i++ {
		w := workload{namespace: fmt.Sprint("team-", c.running/containersPerNamespace), ref: model.Ref{Kind: "Deployment", Name: fmt.Sprint("checkout-service-", i)}}
		names, replicas := []string{"app", "istio-proxy"}[:1+c.random.IntN(3)/2], []int{1, 1, 1, 1, 1, 2, 2, 3, 4, 10}[c.random.IntN(10)]
		if i == 0 {
			w.ref.Kind, replicas = model.KindDaemonSet, len(c.nodes)
		}
		names = names[:min(len(names), containers-c.running)]
		for _, name := range names {
			h := newHabit(c.random)
			w.habits = append(w.habits, h)
			w.containers = append(w.containers, model.Container{Name: name, Image: "registry.example.com/" + w.ref.Name + ":1.42.0", Declared: h.size(), Current: h.size()})
		}
		w.pods = make([]pod, min(replicas, (containers-c.running)/len(names)))
		c.rollOut(&w, now)
		c.workloads, c.running = append(c.workloads, w), c.running+len(w.pods)*len(names)
	}
	return c
}

func (c *cluster) rollOut(w *workload, at time.Time) {
	w.replaced = at.Add(time.Minute + time.Duration(c.random.ExpFloat64()*float64(meanPodLife))).Truncate(time.Minute)
	set := model.Ref{Kind: "ReplicaSet", Name: fmt.Sprintf("%s-%010x", w.ref.Name, c.random.Int64N(1<<40))}
	for i := range w.pods {
		node, owners := c.random.IntN(len(c.nodes)), []model.Ref{set, w.ref}
		if w.ref.Kind == model.KindDaemonSet {
			node, owners = i, owners[1:]
		}
		w.pods[i] = pod{Pod: model.Pod{
			Namespace: w.namespace, Name: fmt.Sprintf("%s-%05x", set.Name, i), UID: fmt.Sprintf("%018x%018x", c.random.Uint64(), c.random.Uint64()),
			Node: c.nodes[node].Name, Owners: owners, Phase: model.Running, QoS: model.Burstable, Created: at, ReadySince: at, Containers: w.containers,
		}}
		for _, h := range w.habits {
			w.pods[i].usage = append(w.pods[i].usage, h.start(c.random, float64(node) < psiShare*float64(len(c.nodes))))
		}
	}
}

func (c *cluster) advance(to time.Time) model.Batch {
	b := model.Batch{Span: model.Span{From: c.now, To: to}}
	for i := range c.workloads {
		w := &c.workloads[i]
		for from := c.now; from.Before(to); {
			if !from.Before(w.replaced) {
				c.rollOut(w, from)
			}
			life := model.Span{From: from, To: to}
			if w.replaced.Before(to) {
				life.To = w.replaced
			}
			for j := range w.pods {
				c.measure(&b, &w.pods[j], life)
			}
			from = life.To
		}
	}
	for i := range b.Span.Minutes() {
		for j := range c.nodes {
			b.Nodes = append(b.Nodes, model.NodeSample{
				Node: c.nodes[j].Name, Minute: b.Span.Minute(i), Load1: new(20 * c.random.Float64()), CPUWatts: new(100 + 200*c.random.Float64()), CPUSource: "kepler",
			})
		}
	}
	c.now = to
	return b
}

func (c *cluster) measure(b *model.Batch, p *pod, life model.Span) {
	for i := range p.usage {
		s := model.Series{SeriesKey: model.SeriesKey{Namespace: p.Namespace, Pod: p.Name, Container: p.Containers[i].Name}, Lineage: p.Lineage()}
		for m := range life.Minutes() {
			minute := life.Minute(m)
			s.Place(b.Span, minute, p.usage[i].next(c.random, minute))
		}
		if b.Series = append(b.Series, s); p.Created.Equal(life.From) {
			b.Startups = append(b.Startups, model.Startup{SeriesKey: s.SeriesKey, At: life.Minute(0), CPU: model.Microcores(2 * p.usage[i].cores)})
		}
	}
}

func (c *cluster) inventory() model.Inventory {
	inventory := model.Inventory{At: c.now, Nodes: c.nodes}
	for i := range c.workloads {
		for j := range c.workloads[i].pods {
			inventory.Pods = append(inventory.Pods, c.workloads[i].pods[j].Pod)
		}
	}
	return inventory
}

func (c *cluster) samplesSince(from time.Time) int {
	return c.running * model.Span{From: from, To: c.now}.Minutes()
}
