// Package applier makes the cluster match the recommender's decisions, safely.
// Each reconciler is a package under internal; this one wires them to a manager.
package applier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/resize"
	"github.com/tare-k8s/tare/internal/config"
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
	manager manager.Manager
	cluster *live.Cluster
	journal *journal.Journal
}

// New reaches the API server, and fails if Tare may not read what it needs.
func New(ctx context.Context, o Options) (*Applier, error) {
	mgr, err := newManager(&o)
	if err != nil {
		return nil, fmt.Errorf("connect to the API server at %s: %w", o.Kube.Host, err)
	}
	a := &Applier{manager: mgr, journal: journal.New(o.Store, o.Clock, o.Log, o.Metrics)}
	if a.cluster, err = live.New(ctx, mgr.GetCache(), mgr.GetAPIReader(), o.Config); err != nil {
		return nil, err
	}
	poller := plans.NewPoller(o.Store, &o.Config.Applier, o.Clock, o.Log, o.Metrics)
	resizer := &resize.Reconciler{Client: mgr.GetClient(), Cluster: a.cluster, Plans: poller, Journal: a.journal}
	return a, errors.Join(mgr.Add(a.cluster), mgr.Add(poller), resizer.Setup(mgr))
}

func newManager(o *Options) (manager.Manager, error) {
	namespace := o.Config.Applier.LeaderNamespace
	if namespace == "" {
		namespace = o.Namespace
	}
	return manager.New(o.Kube, manager.Options{
		LeaderElection:                o.Config.Applier.LeaderElect,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       namespace,
		LeaderElectionReleaseOnCancel: true,
		// The command serves metrics and probes for all of its parts.
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Cache:      cache.Options{DefaultTransform: cache.TransformStripManagedFields(), DefaultUnsafeDisableDeepCopy: new(true)},
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)},
	})
}

// Run works until ctx ends. It fails if leadership is lost, so that the process starts afresh.
func (a *Applier) Run(ctx context.Context) error {
	// The journal outlives the reconcilers, to store their last actions.
	recording, stop := context.WithCancel(context.WithoutCancel(ctx))
	var journaling sync.WaitGroup
	journaling.Go(func() { a.journal.Run(recording) })
	defer journaling.Wait()
	defer stop()
	return a.manager.Start(ctx)
}

// Ready doesn't depend on the database or on leadership: a replica without either is still sound.
func (a *Applier) Ready(context.Context) error {
	if !a.cluster.Synced() {
		return errors.New("still reading the cluster")
	}
	return nil
}
