// Package extender answers kube-scheduler: it places pods by their ResourcePolicy, with exact limits,
// and by the power profiles of the nodes. It answers from memory, but stores a reservation before it grants it.
package extender

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/config"
)

// name is that of the ConfigMap of reservations and of the Secret, and the name in the certificates.
const name = "tare-extender"

type extender struct {
	config *config.Config
	clock  clock.PassiveClock
	log    *slog.Logger
	// direct reads from the API server.
	direct  client.Client
	paused  func(ctx context.Context, namespace string) bool
	index   *index
	ledger  *ledger
	waiting waiting
	metrics metrics
	synced  atomic.Bool

	// deciding is held from counting a unit's pods until the reservation is stored.
	deciding sync.Mutex
	// leading is set while the ledger is this replica's, and its counts are known to be complete.
	leading atomic.Bool
}

// Setup serves the extender, if it is switched on.
func Setup(ctx context.Context, s *stage.Stage) error {
	if s.Config.Placement.Extender.Listen == "" {
		return nil
	}
	// The scheduler asks about one pod at a time, which is limit enough. The shared limit would hold up all scheduling.
	unlimited := rest.CopyConfig(s.Manager.GetConfig())
	unlimited.QPS, unlimited.RateLimiter = -1, nil
	direct, err := client.New(unlimited, client.Options{Scheme: s.Manager.GetScheme(), Mapper: s.Manager.GetRESTMapper(), HTTPClient: s.Manager.GetHTTPClient()})
	if err != nil {
		return err
	}
	e := &extender{
		config: s.Config, clock: s.Clock, log: s.Log, direct: direct, index: newIndex(s.Config.Power.ProfileLabel),
		ledger: &ledger{client: direct, key: client.ObjectKey{Namespace: s.Namespace, Name: name}},
		// Unlike for a reconciler, a namespace that is too new for the cache is not paused: that would lift its limits.
		paused: func(ctx context.Context, namespace string) bool {
			paused, _ := s.Pause(ctx, namespace)
			return paused
		},
	}
	e.metrics = newMetrics(s.Metrics, e)
	server, err := newServer(ctx, e)
	if err != nil {
		return err
	}
	s.Checks = append(s.Checks, e.ready)
	err = errors.Join(
		s.Manager.Add(everywhere(server.serve)),
		s.Manager.Add(everywhere(e.wake)),
		s.Manager.Add(everywhere(func(ctx context.Context) error { return e.watch(ctx, s.Manager.GetCache()) })),
	)
	if err != nil || !s.Config.Placement.Enabled {
		return err
	}
	if _, err := policies.Installed(ctx, e.direct); err != nil {
		return err
	}
	if _, err := e.ledger.read(ctx); err != nil {
		return err
	}
	if e.ledger.self, err = advertised(&s.Config.Placement.Extender, server.address, unlimited.Host); err != nil {
		return fmt.Errorf("find the extender's own address: %w; set it with --extender-advertise", err)
	}
	return s.Manager.Add(manager.RunnableFunc(e.lead))
}

func (e *extender) ready() error {
	if !e.synced.Load() {
		return errors.New("the extender is still reading the cluster")
	}
	return nil
}

// everywhere runs on every replica.
type everywhere func(context.Context) error

func (f everywhere) Start(ctx context.Context) error { return f(ctx) }
func (everywhere) NeedLeaderElection() bool          { return false }

// repeat calls step until ctx ends, and logs the first of a run of failures.
func (e *extender) repeat(ctx context.Context, every time.Duration, what string, step func(context.Context) error) {
	for failing := false; ; {
		err := step(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			e.log.Warn("the extender can't "+what+", and will keep trying", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
		}
	}
}
