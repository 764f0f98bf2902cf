// Package cost turns sizes into money: it packs each pool's pods as the scheduler would, and prices the nodes that they need.
// It is pure. Estimate reads as the method.
package cost

import (
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
)

// Scenario is one way to size all pods.
type Scenario int

// The scenarios. The last three are Applied with one more setting.
const (
	Current Scenario = iota
	Applied
	Baseline
	Static
	Evicting
	Decoupled
	Burstable
	scenarios
)

var steps = map[Scenario]string{Evicting: model.StepEvict, Decoupled: model.StepDecouple, Burstable: model.StepBurstable}

// WeekHours is how far back replicas and sizes are followed.
const WeekHours = 7 * 24

// Size is what the scheduler reserves for a pod. In a resource that is 0, each pod stays as it runs.
type Size struct {
	Now model.Resources
	// Week divides the last week evenly, the latest part first. It is nil for a size that doesn't follow the hour.
	Week []model.Resources
}

// Sizes has a Size for each scenario.
type Sizes [scenarios]Size

// Pod is one that is active, or else the next one of its workload.
type Pod struct {
	*model.Pod
	Requests, Used model.Resources
	Sizes          *Sizes
	// Resident is true if it comes and goes with its node. Pinned says why it may not move; else it is zero.
	Resident bool
	Pinned   model.Bound
}

// Workload is pods that stand for all its replicas.
type Workload struct {
	model.Workload
	Pods []Pod
	// Week has the last WeekHours that have ended, the latest first. It is nil if the pods of now run all the time.
	Week []model.Replicas
	// OneOff is true if it won't run again. Its Week counts only on nodes that stay, which must hold the busiest moment.
	// Under an autoscaler, the one-offs of now stand for those of any hour.
	OneOff bool
}

// Input is a cluster.
type Input struct {
	At         time.Time
	Prices     *pricefile.List
	Nodes      []*model.Node
	Autoscaled func(*model.Node) bool
	Namespaces map[string]labels.Set
	Workloads  []Workload
	// GPUs has the devices that were measured in the latest minute.
	GPUs []model.GPUHour
	// Observed is like Workload.Week, and has the blocks of each hour in which anything was measured.
	Observed [WeekHours]uint16
	// Steps are those of Evicting, Decoupled and Burstable that would shrink any request.
	Steps []Scenario
	// Unknown says why the workloads are not all that the nodes run; else it is empty.
	Unknown string
}

// Share is a workload's part of the bill, for a month.
type Share struct{ Cost, Saving float64 }

// Result has a Share for each of Input.Workloads.
type Result struct {
	Bill   model.Bill
	Shares []Share
	// Rates begins with one for each of Input.Workloads.
	Rates []model.Rate
}

type estimate struct {
	*Input
	Result
	groups   []*group
	machines map[string]*machine
	// levels is how many loads of the week are packed, at most.
	levels int
}

// Estimate gives the bill now and after.
func Estimate(in *Input) Result {
	e := &estimate{Input: in, machines: map[string]*machine{}}
	e.Bill = model.Bill{Currency: in.Prices.Currency, Unknown: in.Unknown}
	e.Shares, e.Rates = make([]Share, len(in.Workloads)), make([]model.Rate, len(in.Workloads))
	e.groupNodes()
	e.groupPods()
	if len(e.groups) == 0 {
		e.Bill.Unknown = "no node is known: pass --kubeconfig, or have Prometheus scrape kube_node_status_allocatable"
	}
	if in.Unknown == "" {
		e.pack()
	}
	for _, s := range in.Steps {
		e.Bill.Steps = append(e.Bill.Steps, model.Step{Setting: steps[s]})
	}
	for _, g := range e.groups {
		e.charge(g)
		e.bill(g)
	}
	e.finish()
	return e.Result
}

// pack finds what each group needs in each scenario, on all cores.
func (e *estimate) pack() {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, g := range e.groups {
		for _, s := range append([]Scenario{Current, Applied, Baseline, Static}, e.Steps...) {
			if g.needs[s] = g.sameAs(s); g.needs[s] != nil {
				continue
			}
			g.needs[s] = &need{}
			workers.Go(func() error {
				*g.needs[s] = e.need(g, s)
				return nil
			})
		}
	}
	_ = workers.Wait() // Nothing fails.
	for _, g := range e.groups {
		workers.Go(func() error {
			g.offer = e.cheaper(g)
			return nil
		})
	}
	_ = workers.Wait()
}
