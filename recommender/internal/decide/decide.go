// Package decide makes a run's decisions from evidence and inventory: a size for
// each workload, and a plan for each node and its pods. It is pure.
package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/identity"
	"github.com/tare-k8s/tare/recommender/internal/calibrate"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// cluster is the inventory, indexed, with the evidence about it.
type cluster struct {
	at         time.Time
	config     *config.Sizing
	labels     []string
	labelSets  map[string]map[string]string
	history    *history.History
	namespaces map[string]*model.Namespace
	owners     map[model.Workload]model.Owner
	templates  map[model.Workload]*model.Pod
	// nodes are those whose size is known, in name order.
	nodes []*model.Node
	// The pods are in name order, so that no result depends on the order of the input.
	podsOfWorkload map[model.Workload][]*model.Pod
	podsOnNode     map[string][]*model.Pod
	// replicas counts each workload's active pods.
	replicas    map[model.Workload]int
	tracked     map[history.Key]*tracked
	maxRequests nodeMaxima
	calibration model.Calibration
	// ifEvicting is State.IfEvicting.
	ifEvicting model.Calibration
	hpas       hpas
	// next has the workloads that are listed without an active pod.
	next map[model.Workload]*nextPod
	// behind is Snapshot.Behind.
	behind map[string]time.Time
}

// Decide sizes everything in a snapshot of all the history kept. labels are the keys
// to copy to the recommendations. With nil prices it makes no bill.
// It takes the snapshot over. Its only error is that of snapshot.Hours.
func Decide(snapshot *model.Snapshot, at time.Time, cfg *config.Sizing, labels []string, prices *pricefile.List) (model.Decisions, error) {
	identity.Resolve(snapshot)
	c := index(&snapshot.Inventory)
	// The history keeps no samples.
	calibrate.Observe(&snapshot.State.Calibration, c.usage(snapshot), cfg.Strategy)
	h, err := history.New(snapshot, at, cfg)
	if err != nil {
		return model.Decisions{}, err
	}
	c.prepare(snapshot, h, at, cfg)
	c.labels, c.labelSets = labels, map[string]map[string]string{}
	snapshot.State.Containers, snapshot.HPAHours = nil, nil

	d := model.Decisions{At: at, Through: snapshot.Recent.To, Strategy: cfg.Strategy, Evict: cfg.Evict, Workloads: c.recommendations()}
	d.HPAs = c.adviseHPAs(d.Workloads)
	d.Windows = model.Windows{
		Zone: cfg.Zone.String(), Base: cfg.BaseWindow, MinHistory: cfg.MinHistory, LimitHistory: cfg.LimitHistory, StaleAfter: cfg.StaleAfter,
	}
	var bill *draft
	if prices != nil {
		d.GPUs, bill = c.gpuUse(snapshot, prices), c.draftBill(d.Workloads, prices, snapshot.Inventory.Partial)
		bill.GPUs = latestGPUs(snapshot)
	}
	// The pods' plans take the memory that the draft has freed, and packing takes the history's.
	snapshot.GPUHours = nil
	d.Pods = slices.Grow(d.Pods, len(snapshot.Inventory.Pods))
	for _, node := range c.nodes {
		plan, pods := c.planNode(node)
		if load, ok := snapshot.Load[node.Name]; ok && at.Sub(load.At) <= cfg.StaleAfter {
			plan.Load, plan.LoadAt = c.relativeLoad(node, load.Load1), load.At
		}
		d.Nodes, d.Pods = append(d.Nodes, plan), append(d.Pods, pods...)
	}
	markUnseen(d.Pods, snapshot, at.Add(-cfg.StaleAfter))
	if c.history = nil; bill != nil {
		c.bill(&d, bill)
	}
	d.Risks, d.State = calibrate.Risks(&c.calibration, cfg), c.state()
	slices.SortFunc(d.State.Containers, inNameOrder)
	return d, nil
}

// prepare is all that a run, live or replayed, does before it sizes anything.
func (c *cluster) prepare(snapshot *model.Snapshot, h *history.History, at time.Time, cfg *config.Sizing) {
	c.at, c.config, c.history = at, cfg, h
	c.behind, c.ifEvicting = snapshot.Behind, snapshot.State.IfEvicting
	c.maxRequests = c.measureNodes()
	c.indexHPAs(snapshot.HPAHours)
	c.track(snapshot.State)
	c.tryImages()
	c.noteTemplates()
	if c.calibration = snapshot.State.Calibration; c.calibrated() {
		c.settle()
	}
}

func (c *cluster) calibrated() bool { return c.config.Strategy == config.StrategyCalibrated }

func index(inventory *model.Inventory) *cluster {
	c := &cluster{
		namespaces: map[string]*model.Namespace{}, owners: map[model.Workload]model.Owner{}, templates: map[model.Workload]*model.Pod{},
		podsOfWorkload: map[model.Workload][]*model.Pod{}, replicas: map[model.Workload]int{},
		podsOnNode: make(map[string][]*model.Pod, len(inventory.Nodes)),
	}
	for i := range inventory.Nodes {
		if node := &inventory.Nodes[i]; node.Allocatable.CPU > 0 && node.Allocatable.Memory > 0 {
			c.nodes = append(c.nodes, node)
		}
	}
	slices.SortFunc(c.nodes, func(a, b *model.Node) int { return cmp.Compare(a.Name, b.Name) })
	for i := range inventory.Namespaces {
		c.namespaces[inventory.Namespaces[i].Name] = &inventory.Namespaces[i]
	}
	for _, o := range inventory.Owners {
		c.owners[o.In(o.Namespace)] = o
	}
	for i := range inventory.Templates {
		c.templates[inventory.Templates[i].Workload()] = &inventory.Templates[i]
	}
	pods := make([]*model.Pod, len(inventory.Pods))
	for i := range pods {
		pods[i] = &inventory.Pods[i]
	}
	slices.SortFunc(pods, func(a, b *model.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, pod := range pods {
		workload := pod.Workload()
		c.podsOfWorkload[workload] = append(c.podsOfWorkload[workload], pod)
		// A terminating pod is left out: its room comes free unaided, and is no reason to evict another.
		if pod.Active() {
			c.replicas[workload]++
			c.podsOnNode[pod.Node] = append(c.podsOnNode[pod.Node], pod)
		}
	}
	return c
}

func (c *cluster) subject(pod *model.Pod) guard.Subject {
	owners := make([]model.Owner, len(pod.Owners))
	for i, ref := range pod.Owners {
		owners[i] = c.owners[ref.In(pod.Namespace)]
	}
	system := c.namespace("kube-system")
	s := guard.NewSubject(pod, owners, c.namespace(pod.Namespace), system.Pauses(model.KeyClusterPaused), c.config, c.at)
	s.HPAPlans = c.hpaPlans(s)
	return s
}

func (c *cluster) namespace(name string) *model.Namespace {
	if c.namespaces[name] == nil {
		c.namespaces[name] = &model.Namespace{Name: name}
	}
	return c.namespaces[name]
}
