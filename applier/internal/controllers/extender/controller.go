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

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/internal/config"
)

// name is that of the ConfigMap of reservations and of the Secret, and the name in the certificates.
const name = "tare-extender"

// Controller is the extender.
type Controller struct {
	Paused    func(ctx context.Context, namespace string) bool
	Policies  *policies.Watch
	Preemptor Preemptor
	Samples   *policies.Samples
	Config    *config.Config
	// Namespace is Tare's own.
	Namespace string
	Clock     clock.PassiveClock
	Log       *slog.Logger
	Metrics   prometheus.Registerer

	// direct reads from the API server.
	direct  client.Client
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

// Register serves the extender, if it is switched on.
func (c *Controller) Register(ctx context.Context, m *loop.Manager) (err error) {
	if c.Config.Placement.Extender.Listen == "" {
		return nil
	}
	// The scheduler asks about one pod at a time, which is limit enough. The shared limit would hold up all scheduling.
	unlimited := rest.CopyConfig(m.GetConfig())
	unlimited.QPS, unlimited.RateLimiter = -1, nil
	if c.direct, err = client.New(unlimited, client.Options{Scheme: m.GetScheme(), Mapper: m.GetRESTMapper(), HTTPClient: m.GetHTTPClient()}); err != nil {
		return err
	}
	c.index, c.metrics = newIndex(c.Config.Power.ProfileLabel), newMetrics(c.Metrics, c)
	c.index.packing = c.Config.Power.Enabled && c.Config.Power.Policy == config.PolicyPodCaps && c.Config.Power.Pack
	c.ledger = &ledger{client: c.direct, key: client.ObjectKey{Namespace: c.Namespace, Name: name}}
	server, err := newServer(ctx, c)
	if err != nil {
		return err
	}
	m.AddCheck(c.ready)
	c.Policies.OnChange(c.onPolicy)
	err = m.OnEveryReplica(server.serve, c.wake, func(ctx context.Context) error { return c.watch(ctx, m.GetCache()) })
	if err != nil || !c.Config.Placement.Enabled {
		return err
	}
	if _, err := policies.Installed(ctx, c.direct); err != nil {
		return err
	}
	if _, err := c.ledger.read(ctx); err != nil {
		return err
	}
	if c.ledger.self, err = advertised(&c.Config.Placement.Extender, server.address, unlimited.Host); err != nil {
		return fmt.Errorf("find the extender's own address: %w; set it with --extender-advertise", err)
	}
	return m.Add(manager.RunnableFunc(c.lead))
}

func (c *Controller) ready() error {
	if !c.synced.Load() {
		return errors.New("the extender is still reading the cluster")
	}
	return nil
}
