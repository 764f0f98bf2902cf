package backtest

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// Policy sizes the pods of a replay. In each step it is called in the order of its methods; in the warm-up, it only observes.
// Of what it is shown, it may keep pointers to pods, and change only their Target.
type Policy interface {
	// Observe takes what each pod used in the step that began at a time. Some may have gone since.
	Observe(at time.Time, usage []Usage)
	// Decide sets the Target of the pods that should have another size from a time on, and returns those to evict.
	Decide(at time.Time, nodes []*Node) (evict []*Pod)
	// Admit gives the size of each container of a new pod, which is on no node yet.
	Admit(pod *Pod) []model.Size
}

// NewPolicy makes a policy for one replay.
type NewPolicy func(Setup) Policy

// Setup is what a policy may know before the first step.
type Setup struct {
	Start time.Time
	// Node is what each node has for pods.
	Node model.Resources
	// Namespaces shows each HPA as it is throughout the replay. A policy may edit its targets and bounds.
	Namespaces []model.Namespace
	Owners     []model.Owner
}

// Usage is a sample of each of a pod's containers.
type Usage struct {
	Pod     *Pod
	Samples []model.Sample
}

// Pod is a simulated pod. As in Kubernetes it stays on one node: a move makes a new one.
type Pod struct {
	model.Pod
	// Target is parallel to the containers. Each Decide finds it at their present sizes.
	Target []model.Size
	// Admitted is the sizes that the pod began with.
	Admitted []model.Size
	// Waited counts the steps for which a raise has found no room.
	Waited int
	// Evicted is the node from which the policy evicted the pod that this one replaces; else empty.
	Evicted string

	replica *replica
	node    *Node
	// size is what the pod reserves, and its memory limit in all.
	size model.Size
	step canaryStep
}

// Node is a simulated node.
type Node struct {
	model.Node
	Pods []*Pod

	number    int
	requested model.Resources
	// gained is when a pod last came, and unneeded since when an autoscaler has found that the node could go.
	gained, unneeded time.Time
}

// Declared is the name of AsDeclared among the strategies.
const Declared = "declared"

// AsDeclared is the policy of a cluster without a right-sizer: each pod has the size that its owner last declared.
func AsDeclared(Setup) Policy { return asDeclared{} }

type asDeclared struct{}

func (asDeclared) Observe(time.Time, []Usage) {}

func (asDeclared) Decide(time.Time, []*Node) []*Pod { return nil }

func (asDeclared) Admit(pod *Pod) []model.Size {
	if latest := pod.replica.Latest; latest != nil {
		return latest
	}
	return pod.Sizes()
}
