// Package applier makes the cluster match the recommender's decisions, safely.
// Each controller is a package under internal/controllers; this one wires them to a manager.
package applier

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	builtin "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/controllers/admit"
	"github.com/tare-k8s/tare/applier/internal/controllers/decouple"
	"github.com/tare-k8s/tare/applier/internal/controllers/evict"
	"github.com/tare-k8s/tare/applier/internal/controllers/extender"
	"github.com/tare-k8s/tare/applier/internal/controllers/heal"
	"github.com/tare-k8s/tare/applier/internal/controllers/placement"
	"github.com/tare-k8s/tare/applier/internal/controllers/power"
	"github.com/tare-k8s/tare/applier/internal/controllers/qos"
	"github.com/tare-k8s/tare/applier/internal/controllers/resize"
	"github.com/tare-k8s/tare/applier/internal/controllers/taint"
	"github.com/tare-k8s/tare/applier/internal/controllers/undo"
	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
)

const leaseName = "tare-applier"

// Options is what an Applier works with.
type Options struct {
	Config *config.Config
	Kube   *rest.Config
	// Namespace is Tare's own: that of its pod, or of the kubeconfig.
	Namespace string
	// Store is nil for an applier that follows only QoS policies and ResourcePolicies.
	Store *store.Store
	Clock clock.Clock
	Log   *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Applier runs the controllers while it is the leader.
type Applier struct {
	manager *loop.Manager
	cluster *live.Cluster
	plans   *plans.Poller
	journal *journal.Journal
	events  record.EventBroadcaster
	kills   *journal.Backlog[model.OOMKill]
}

// controller is the shape that all have. One that is switched off may still have to clean up.
type controller interface {
	Register(context.Context, *loop.Manager) error
}

// controllers gives each what it needs.
func (a *Applier) controllers(o *Options, db database, core corev1client.CoreV1Interface, placements *policies.Watch) []controller {
	cached, direct := a.manager.GetClient(), a.manager.GetAPIReader()
	preemptor := &evict.Preemptor{Core: core.RESTClient(), APIReader: direct, Cluster: a.cluster, Journal: a.journal, Config: o.Config, Namespace: o.Namespace}
	samples := &policies.Samples{}
	return []controller{
		&admit.Controller{
			Cluster: a.cluster, Plans: a.plans, Policies: placements, Journal: a.journal,
			Config: o.Config, Namespace: o.Namespace, Clock: o.Clock, Log: o.Log, Metrics: o.Metrics,
		},
		&resize.Controller{Client: cached, Cluster: a.cluster, Plans: a.plans, Journal: a.journal, Config: o.Config, Clock: o.Clock},
		&heal.Controller{Client: cached, Cluster: a.cluster, Plans: a.plans, Journal: a.journal, Clock: o.Clock, Metrics: o.Metrics},
		&undo.Controller{Client: cached, Cluster: a.cluster, Journal: a.journal, Config: &o.Config.Applier},
		&decouple.Controller{Client: cached, APIReader: direct, Cluster: a.cluster, Journal: a.journal, Config: &o.Config.Applier},
		&evict.Controller{
			Client: cached, APIReader: direct, Core: core.RESTClient(), Cluster: a.cluster, Plans: a.plans, Policies: placements, Journal: a.journal,
			Trail: db, Config: o.Config, Namespace: o.Namespace, Clock: o.Clock, Metrics: o.Metrics,
		},
		&taint.Controller{Client: cached, APIReader: direct, Cluster: a.cluster, Plans: a.plans, Journal: a.journal, Config: o.Config, Clock: o.Clock},
		&power.Controller{
			Client: cached, APIReader: direct, Cluster: a.cluster, Plans: a.plans, Journal: a.journal,
			Config: o.Config, Clock: o.Clock, Metrics: o.Metrics,
		},
		&extender.Controller{
			Paused: a.cluster.PausedIn, Policies: placements, Preemptor: preemptor, Samples: samples,
			Config: o.Config, Namespace: o.Namespace, Clock: o.Clock, Log: o.Log, Metrics: o.Metrics,
		},
		&qos.Controller{
			Client: cached, Core: core, Cluster: a.cluster, Journal: a.journal,
			Config: o.Config, Namespace: o.Namespace, Clock: o.Clock, Log: o.Log, Metrics: o.Metrics,
		},
		&placement.Controller{
			Client: cached, Cluster: a.cluster, Policies: placements, Samples: samples, Journal: a.journal,
			Config: o.Config, Clock: o.Clock, Metrics: o.Metrics,
		},
	}
}

// New reaches the API server, and fails if Tare may not read what it needs.
func New(ctx context.Context, o Options) (*Applier, error) {
	o.Namespace = cmp.Or(o.Config.Applier.Namespace, o.Namespace)
	mgr, err := newManager(&o)
	if err != nil {
		return nil, fmt.Errorf("connect to the API server at %s: %w", o.Kube.Host, err)
	}
	var db database = noDatabase{}
	if o.Store != nil {
		db = o.Store
	}
	poller := plans.NewPoller(db, &o.Config.Applier, o.Clock, o.Log, o.Metrics)
	cluster, err := live.New(ctx, mgr, o.Config, o.Clock, poller.HPAPlans)
	if err != nil {
		return nil, err
	}
	a := &Applier{
		manager: loop.NewManager(mgr, cluster, o.Log), cluster: cluster, plans: poller,
		events: record.NewBroadcaster(), kills: journal.NewBacklog("OOM kills", db.RecordKills, o.Log),
	}
	a.manager.AddCheck(cluster.Ready)
	cluster.OnKill(func(kill model.OOMKill, mode model.Mode) {
		// Any replica stores a kill, so that none is lost between two leaders.
		collected := o.Config.Collector.Namespaces
		if mode == model.ModeApply || len(collected) == 0 || slices.Contains(collected, kill.Namespace) {
			a.kills.Add(kill)
		}
	})
	a.journal = journal.New(db, a.events.NewRecorder(mgr.GetScheme(), journal.EventSource), o.Clock, o.Log, o.Metrics)
	placements, err := policies.New(a.manager, o.Config, o.Log)
	if err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	for _, c := range a.controllers(&o, db, core, placements) {
		if err := c.Register(ctx, a.manager); err != nil {
			return nil, err
		}
	}
	return a, a.manager.OnEveryReplica(a.plans.Start)
}

func newScheme() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(builtin.AddToScheme(s))
	utilruntime.Must(v1alpha1.AddToScheme(s))
	utilruntime.Must(scheduling.AddToScheme(s))
	return s
}

func newManager(o *Options) (manager.Manager, error) {
	return manager.New(fenced(o.Kube, time.Now), manager.Options{
		Scheme:                        newScheme(),
		LeaderElection:                o.Config.Applier.LeaderElect,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 new(leaseDuration),
		// The command serves metrics and probes for all of its parts.
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Cache:      live.CacheOptions(o.Config),
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)},
		NewClient: func(cfg *rest.Config, options client.Options) (client.Client, error) {
			c, err := client.NewWithWatch(cfg, options)
			return live.RefuseUpdates(c), err
		},
	})
}

// Run works until ctx ends. It fails if leadership is lost, so that the process starts afresh.
func (a *Applier) Run(ctx context.Context) error {
	// Events have a client of their own, so that no eviction waits behind them in its rate limit.
	core, err := corev1client.NewForConfigAndClient(a.manager.GetConfig(), a.manager.GetHTTPClient())
	if err != nil {
		return err
	}
	a.events.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})
	defer a.events.Shutdown()

	// The journal outlives the controllers, to store their last actions.
	recording, stop := context.WithCancel(context.WithoutCancel(ctx))
	var journaling sync.WaitGroup
	journaling.Go(func() { a.journal.Run(recording) })
	journaling.Go(func() { a.kills.Run(recording) })
	defer journaling.Wait()
	defer stop()
	return a.manager.Start(ctx)
}

// Ready doesn't depend on the database or on leadership: a replica without either is still sound.
func (a *Applier) Ready(context.Context) error { return a.manager.Ready() }
