// Package applier makes the cluster match the recommender's decisions, safely.
// Each reconciler is a package under internal; this one wires them to a manager.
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
	"github.com/tare-k8s/tare/applier/internal/controllers/evict"
	"github.com/tare-k8s/tare/applier/internal/controllers/extender"
	"github.com/tare-k8s/tare/applier/internal/controllers/heal"
	"github.com/tare-k8s/tare/applier/internal/controllers/placement"
	"github.com/tare-k8s/tare/applier/internal/controllers/power"
	"github.com/tare-k8s/tare/applier/internal/controllers/qos"
	"github.com/tare-k8s/tare/applier/internal/controllers/resize"
	"github.com/tare-k8s/tare/applier/internal/controllers/taint"
	"github.com/tare-k8s/tare/applier/internal/controllers/undo"
	"github.com/tare-k8s/tare/applier/internal/grace"
	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/stage"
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
	Store     *store.Store
	Clock     clock.Clock
	Log       *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Applier runs the reconcilers while it is the leader.
type Applier struct {
	stage  *stage.Stage
	events record.EventBroadcaster
	kills  *journal.Backlog[model.OOMKill]
}

// reconcilers lists what sets each one up. One that is switched off may still have to clean up.
var reconcilers = []func(context.Context, *stage.Stage) error{
	admit.Setup,
	resize.Setup,
	heal.Setup,
	undo.Setup,
	evict.Setup,
	taint.Setup,
	power.Setup,
	extender.Setup,
	qos.Setup,
	placement.Setup,
}

// New reaches the API server, and fails if Tare may not read what it needs.
func New(ctx context.Context, o Options) (*Applier, error) {
	o.Namespace = cmp.Or(o.Config.Applier.Namespace, o.Namespace)
	stopping := grace.New()
	mgr, err := newManager(&o, stopping)
	if err != nil {
		return nil, fmt.Errorf("connect to the API server at %s: %w", o.Kube.Host, err)
	}
	s := &stage.Stage{
		Manager: mgr, Grace: stopping, Config: o.Config, Namespace: o.Namespace, Clock: o.Clock, Log: o.Log, Metrics: o.Metrics,
		Waits: journal.NewWaits(o.Clock, o.Metrics),
		Plans: plans.NewPoller(o.Store, &o.Config.Applier, o.Clock, o.Log, o.Metrics),
	}
	if s.Cluster, err = live.New(ctx, mgr, o.Config, o.Clock); err != nil {
		return nil, err
	}
	a := &Applier{stage: s, events: record.NewBroadcaster(), kills: journal.NewBacklog("OOM kills", o.Store.RecordKills, o.Log)}
	s.Cluster.OnKill(func(kill model.OOMKill, mode model.Mode) {
		// Any replica stores a kill, so that none is lost between two leaders.
		collected := o.Config.Collector.Namespaces
		if mode == model.ModeApply || len(collected) == 0 || slices.Contains(collected, kill.Namespace) {
			a.kills.Add(kill)
		}
	})
	s.Journal = journal.New(o.Store, a.events.NewRecorder(mgr.GetScheme(), journal.EventSource), o.Clock, o.Log, o.Metrics)
	for _, setup := range reconcilers {
		if err := setup(ctx, s); err != nil {
			return nil, err
		}
	}
	return a, mgr.Add(s.Plans)
}

func newScheme() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(builtin.AddToScheme(s))
	utilruntime.Must(v1alpha1.AddToScheme(s))
	utilruntime.Must(scheduling.AddToScheme(s))
	return s
}

func newManager(o *Options, stopping *grace.Period) (manager.Manager, error) {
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
			return live.RefuseUpdates(stopping.Client(c)), err
		},
	})
}

// Run works until ctx ends. It fails if leadership is lost, so that the process starts afresh.
func (a *Applier) Run(ctx context.Context) error {
	core, err := corev1client.NewForConfigAndClient(a.stage.Manager.GetConfig(), a.stage.Manager.GetHTTPClient())
	if err != nil {
		return err
	}
	a.events.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})
	defer a.events.Shutdown()

	// The journal outlives the reconcilers, to store their last actions.
	recording, stop := context.WithCancel(context.WithoutCancel(ctx))
	var journaling sync.WaitGroup
	journaling.Go(func() { a.stage.Journal.Run(recording) })
	journaling.Go(func() { a.kills.Run(recording) })
	defer journaling.Wait()
	defer stop()
	return a.stage.Grace.Around(ctx, a.stage.Manager.Start)
}

// Ready doesn't depend on the database or on leadership: a replica without either is still sound.
func (a *Applier) Ready(context.Context) error { return a.stage.Ready() }
