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
// of a node. They run from its first sample to the end of the trace.
func (t *Trace) Split(node model.Resources) (*Cluster, error) {
	c := &Cluster{Start: t.Start, Steps: t.Steps, Node: node}
	steps, missing := 0, 0
	for i := range t.Workloads {
		w := &t.Workloads[i]
		from := slices.IndexFunc(w.Cores, func(cores float64) bool { return !math.IsNaN(cores) })
		if from < 0 {
			continue
		}
		replicas := w.replicas(node)
		if float64(len(c.Pods))+replicas > mostPods {
			return nil, fmt.Errorf("on nodes of %s cores and %s, the workloads split into over %d pods: give a larger --node-size", node.CPU, node.Memory, mostPods)
		}
		pod := Pod{Workload: w.Name, From: from, To: t.Steps, Usage: make([]model.Sample, t.Steps-from)}
		for step := from; step < t.Steps; step++ {
			if steps++; w.Has(step) {
				pod.Usage[step-from] = model.Sample{CPU: model.Microcores(w.Cores[step] / replicas), Memory: model.Amount(math.Round(w.Bytes[step] / replicas))}
			} else {
				pod.Usage[step-from], missing = pod.Usage[step-from-1], missing+1
			}
		}
		// What the owner asked for later is not known at the start.
		first, latest := declared(w.FirstCores, w.FirstBytes, replicas, node), declared(w.RequestCores, w.RequestBytes, replicas, node)
		pod.Template = &model.Pod{
			Owners:     []model.Ref{{Kind: model.KindDeployment, Name: w.Name}},
			Containers: []model.Container{{Name: container, Declared: first}},
		}
		if latest != first {
			pod.Latest = []model.Size{latest}
		}
		c.Declares = c.Declares || w.RequestCores > 0 || w.RequestBytes > 0
		for pod.Replica = range int(replicas) {
			pod.Name = w.Name + "#" + strconv.Itoa(pod.Replica)
			c.Pods = append(c.Pods, pod)
		}
	}
	c.Missing = float64(missing) / float64(max(steps, 1))
	return c, nil
}

func (w *Workload) replicas(node model.Resources) float64 {
	var cores, bytes float64
	for step := range w.Cores {
		if w.Has(step) {
			cores, bytes = max(cores, w.Cores[step]), max(bytes, w.Bytes[step])
		}
	}
	quarterCores, quarterBytes := float64(node.CPU)/float64(model.Core)/replicasPerNode, float64(node.Memory)/replicasPerNode
	return max(math.Ceil(cores/quarterCores), math.Ceil(bytes/quarterBytes), 1)
}

// declared is a replica's part of its workload's requests. Without any, it asks for the most that a replica can use.
func declared(cores, bytes, replicas float64, node model.Resources) model.Size {
	requests := model.Resources{CPU: max(node.CPU/replicasPerNode, 1), Memory: node.Memory / replicasPerNode}
	if cores > 0 {
		requests.CPU = max(model.Microcores(cores/replicas).Millicores(), 1)
	}
	if bytes > 0 {
		requests.Memory = model.Bytes(math.Ceil(bytes / replicas))
	}
	return model.Size{Requests: requests.Min(node)}
}
