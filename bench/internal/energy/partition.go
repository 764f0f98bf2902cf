package energy

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/power"
)

var (
	workerLabels          = map[string]string{"node-role.kubernetes.io/worker": ""}
	performanceAnnotation = map[string]string{model.KeyWorkloadClass: string(model.ProfilePerformance)}
)

// partition shows the cluster to the production policy, and hands its plan to the guard.
func (c *cluster) partition(now float64) {
	in := &c.input
	in.At, in.Nodes, in.Pods = epoch.Add(time.Duration(now*float64(time.Second))), in.Nodes[:0], in.Pods[:0]
	for _, n := range c.nodes {
		in.Nodes = append(in.Nodes, n.describe())
		for _, r := range n.jobs {
			in.Pods = append(in.Pods, r.pod(n.name, model.Running))
		}
	}
	for _, j := range c.queue {
		in.Pods = append(in.Pods, j.pod("", model.Pending))
	}
	var plans []model.PowerPlan
	plans, in.State = power.Partition(*in)
	for _, plan := range plans {
		n := c.named[plan.Node]
		n.planned = plan.Profile
		n.guard(now, in.Config)
	}
}

// describe is what the node's agent would publish.
func (n *node) describe() model.Node {
	h := model.Hardware{Cores: n.Server.Cores, CPU: model.Devices{RawModel: n.Server.CPU, Count: n.Server.Sockets, MaxWatts: n.Server.SocketWatts}}
	if n.GPUs > 0 {
		h.GPU = model.Devices{RawModel: n.GPU.Name, Count: n.GPUs, MinWatts: n.GPU.MinWatts, MaxWatts: n.GPU.MaxWatts}
	}
	return model.Node{Name: n.name, Meta: model.Meta{Labels: workerLabels}, Hardware: h}
}

func (j *job) pod(node string, phase model.Phase) model.Pod {
	pod := model.Pod{Node: node, Phase: phase}
	if j.performance {
		pod.Annotations = performanceAnnotation
	}
	return pod
}
