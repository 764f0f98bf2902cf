// Package plans keeps the latest recommender run in memory, as an immutable
// snapshot, so that no reconciler waits for the database.
package plans

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// readTimeout keeps a hung connection from stopping the polling for good.
const readTimeout = time.Minute

// Source is the database.
type Source interface {
	LatestRun(ctx context.Context) (int64, error)
	Decisions(ctx context.Context) (model.Decisions, int64, error)
}

// Snapshot is one run's decisions. Nothing in it may be changed.
type Snapshot struct {
	// Run is 0 before the first.
	Run   int64
	At    time.Time
	Nodes map[string]Node
	// Workloads holds the recommendation for each container of each workload.
	Workloads map[model.Workload][]model.Recommendation
	// Through is the last minute of usage that the run saw.
	Through time.Time
	// Power holds the profile of each node that was eligible.
	Power map[string]*model.PowerPlan
}

// Recommendation finds the one for a container of a workload; nil if there is none.
func (s *Snapshot) Recommendation(w model.Workload, container string) *model.Recommendation {
	containers := s.Workloads[w]
	for i := range containers {
		if containers[i].Container == container {
			return &containers[i]
		}
	}
	return nil
}

// Evidence is what a new pod's containers are sized from. Unless the snapshot is fresh, it justifies nothing.
func (s *Snapshot) Evidence(pod *model.Pod, fresh bool) []model.Evidence {
	all := make([]model.Evidence, len(pod.Containers))
	for i := range all {
		switch r := s.Recommendation(pod.Workload(), pod.Containers[i].Name); {
		case r == nil:
			all[i] = model.Lacking(model.CodeTooLittleData, "there is no recommendation for the container yet")
		case !fresh:
			all[i] = model.Lacking(model.CodeStalePlan, "the latest recommendation is too old to act on")
		default:
			all[i] = r.Evidence
		}
	}
	return all
}

// Node is the plan for a node and for its pods.
type Node struct {
	model.NodePlan
	pods map[[2]string]*model.PodPlan
}

// Pod finds the plan for a pod; nil if it has none, or if that is for an earlier pod of the same name.
func (n Node) Pod(pod *model.Pod) *model.PodPlan {
	plan := n.pods[[2]string{pod.Namespace, pod.Name}]
	if plan == nil || plan.UID != "" && plan.UID != pod.UID {
		return nil
	}
	return plan
}

// NewSnapshot indexes a run.
func NewSnapshot(run int64, d *model.Decisions) *Snapshot {
	s := &Snapshot{Run: run, At: d.At, Through: d.Through, Nodes: map[string]Node{}, Workloads: map[model.Workload][]model.Recommendation{}}
	for i := range d.Workloads {
		s.Workloads[d.Workloads[i].Workload] = append(s.Workloads[d.Workloads[i].Workload], d.Workloads[i])
	}
	s.Power = make(map[string]*model.PowerPlan, len(d.Power))
	for i := range d.Power {
		s.Power[d.Power[i].Node] = &d.Power[i]
	}
	for _, node := range d.Nodes {
		s.Nodes[node.Node] = Node{NodePlan: node, pods: map[[2]string]*model.PodPlan{}}
	}
	for i := range d.Pods {
		if node, ok := s.Nodes[d.Pods[i].Node]; ok {
			node.pods[[2]string{d.Pods[i].Workload.Namespace, d.Pods[i].Pod}] = &d.Pods[i]
		}
	}
	return s
}

// Poller follows the database. It runs on every replica, leader or not.
type Poller struct {
	source    Source
	config    *config.Applier
	clock     clock.Clock
	log       *slog.Logger
	latest    atomic.Pointer[Snapshot]
	reachable atomic.Bool
	listeners []chan struct{}
}

// NewPoller makes a Poller with an empty snapshot.
func NewPoller(source Source, cfg *config.Applier, c clock.Clock, log *slog.Logger, registry prometheus.Registerer) *Poller {
	p := &Poller{source: source, config: cfg, clock: c, log: log}
	p.latest.Store(&Snapshot{})
	promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tare_applier_plan_timestamp_seconds", Help: "The time that the plan in memory was decided for; 0 without one.",
	}, func() float64 { return float64(max(p.Latest().At.Unix(), 0)) })
	return p
}

// Latest never blocks, and is never nil.
func (p *Poller) Latest() *Snapshot { return p.latest.Load() }

// Fresh reports whether a snapshot may be acted on. One from the future may not, beyond clock skew.
func (p *Poller) Fresh(s *Snapshot) bool {
	return s.Run != 0 && p.clock.Since(s.At).Abs() <= p.config.MaxPlanAge
}

// Reachable reports whether the last look at the database worked.
func (p *Poller) Reachable() bool { return p.reachable.Load() }

// Changes signals each new snapshot, and each return of the database. Call it before Start.
func (p *Poller) Changes() <-chan struct{} {
	listener := make(chan struct{}, 1)
	p.listeners = append(p.listeners, listener)
	return listener
}

// NeedLeaderElection is false, so that a new leader has a plan at once.
func (p *Poller) NeedLeaderElection() bool { return false }

// Start polls until ctx ends.
func (p *Poller) Start(ctx context.Context) error {
	for warned := false; ; {
		before := p.Latest()
		err := p.poll(ctx)
		wasReachable := p.reachable.Swap(err == nil)
		if err != nil && !warned && ctx.Err() == nil {
			p.log.Warn("can't read the latest plan, and will keep trying", "error", err)
		}
		if warned = err != nil; err == nil && (!wasReachable || p.Latest() != before) {
			p.signal()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(p.config.PollInterval):
		}
	}
}

func (p *Poller) poll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if run, err := p.source.LatestRun(ctx); err != nil || run == p.Latest().Run {
		return err
	}
	d, run, err := p.source.Decisions(ctx)
	if err == nil {
		p.latest.Store(NewSnapshot(run, &d))
	}
	return err
}

func (p *Poller) signal() {
	for _, listener := range p.listeners {
		select {
		case listener <- struct{}{}:
		default:
		}
	}
}
