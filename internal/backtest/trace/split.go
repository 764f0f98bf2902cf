package trace

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	// replicasPerNode is how many of the largest replicas fill a node.
	replicasPerNode = 4
	// mostPods is what Kubernetes supports in a cluster.
	mostPods = 150_000
	// container is the name of a replica's only one.
	container = "app"
)

// Split makes each workload a Deployment of the fewest equal replicas of which none ever uses over a quarter
// of a node. They run from its first sample on, unless it ends.
func (t *Trace) Split(node model.Resources) (*Cluster, error) {
	c := &Cluster{Start: t.Start, Steps: t.Steps, Node: node}
	var gaps gapCount
	var podSteps float64
	for i := range t.Workloads {
		w := &t.Workloads[i]
		cores, bytes := w.highest()
		replicas, unknown := replicasFor(cores, bytes, node), model.Resources{CPU: max(node.CPU/replicasPerNode, 1), Memory: node.Memory / replicasPerNode}
		// Without requests, a replica asks for the most that any could use. A job may end before anything could shrink that.
		if len(w.Ends) > 0 {
			unknown = part(cores, bytes, replicas, model.Resources{CPU: 1, Memory: 1})
		}
		// What the owner asked for later is not known at the start.
		first := model.Size{Requests: part(w.FirstCores, w.FirstBytes, replicas, unknown).Min(node)}
		latest := model.Size{Requests: part(w.RequestCores, w.RequestBytes, replicas, unknown).Min(node)}
		pod := Pod{Workload: w.Name, Template: &model.Pod{
			Owners:     []model.Ref{{Kind: model.KindDeployment, Name: w.Name}},
			Containers: []model.Container{{Name: container, Declared: first}},
		}}
		if latest != first {
			pod.Latest = []model.Size{latest}
		}
		c.Declares = c.Declares || w.RequestCores > 0 || w.RequestBytes > 0
		for pod.From, pod.To = range w.lives {
			if podSteps += replicas * float64(pod.To-pod.From); podSteps > mostPods*float64(t.Steps) {
				return nil, fmt.Errorf("on nodes of %s CPU and %s, the workloads split into over %d pods: give a larger --node-size", node.CPU, node.Memory, mostPods)
			}
			pod.Usage = make([]model.Sample, pod.To-pod.From)
			for i := range pod.Usage {
				if gaps.add(!w.Has(pod.From + i)); w.Has(pod.From + i) {
					cores, bytes := w.At(pod.From + i)
					pod.Usage[i] = model.Sample{CPU: model.Microcores(cores / replicas), Memory: model.Amount(math.Round(bytes / replicas))}
				} else {
					pod.Usage[i] = pod.Usage[i-1]
				}
			}
			for range int(replicas) {
				pod.Name = w.Name + "#" + strconv.Itoa(pod.Replica)
				c.Pods = append(c.Pods, pod)
				pod.Replica++
			}
		}
	}
	c.Missing = gaps.share()
	return c, nil
}

// lives yields the first step, and the one after the last, of each stretch in which the workload has pods.
func (w *Workload) lives(yield func(from, to int) bool) {
	from := w.From
	for _, end := range append(slices.Clip(w.Ends), w.To()-1) {
		for from <= end && !w.Has(from) {
			from++
		}
		if from <= end && !yield(from, end+1) {
			return
		}
		from = end + 1
	}
}

func (w *Workload) highest() (cores, bytes float64) {
	for i := range w.Cores {
		if w.Has(w.From + i) {
			cores, bytes = max(cores, w.Cores[i]), max(bytes, w.Bytes[i])
		}
	}
	return cores, bytes
}

func replicasFor(cores, bytes float64, node model.Resources) float64 {
	quarterCores, quarterBytes := float64(node.CPU)/float64(model.Core)/replicasPerNode, float64(node.Memory)/replicasPerNode
	return max(math.Ceil(cores/quarterCores), math.Ceil(bytes/quarterBytes), 1)
}

// part is a replica's part of its workload's requests, with a stand-in for those that are 0.
func part(cores, bytes, replicas float64, unknown model.Resources) model.Resources {
	requests := unknown
	if cores > 0 {
		requests.CPU = max(model.Microcores(cores/replicas).Millicores(), 1)
	}
	if bytes > 0 {
		requests.Memory = model.Bytes(math.Ceil(bytes / replicas))
	}
	return requests
}
