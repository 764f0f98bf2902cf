package loop

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// gracePeriod is how long a pass may go on after the applier is told to stop. The Lease is held meanwhile.
// A request that is cut off may or may not have happened, so the journal could record neither success nor failure.
const gracePeriod = 5 * time.Second

// Cluster is the cache that passes read.
type Cluster interface {
	WaitSynced(context.Context) bool
	PodsUnder(namespace string) iter.Seq[*corev1.Pod]
}

// Manager is controller-runtime's, with loops and readiness checks.
type Manager struct {
	manager.Manager
	cluster Cluster
	log     *slog.Logger
	checks  []func() error
	// passes is the context of every pass. It ends with the grace period.
	passes    context.Context
	endPasses context.CancelFunc
}

// NewManager wraps one that has not been started.
func NewManager(inner manager.Manager, cluster Cluster, log *slog.Logger) *Manager {
	m := &Manager{Manager: inner, cluster: cluster, log: log}
	m.passes, m.endPasses = context.WithCancel(context.Background())
	return m
}

// Start runs all that was added, until ctx ends and the passes under way have finished.
func (m *Manager) Start(ctx context.Context) error {
	defer m.endPasses()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(gracePeriod, m.endPasses) })()
	return m.Manager.Start(ctx)
}

// AddCheck adds a condition of readiness.
func (m *Manager) AddCheck(check func() error) { m.checks = append(m.checks, check) }

// Ready says why the replica can't serve yet.
func (m *Manager) Ready() error {
	for _, check := range m.checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// OnEveryReplica runs tasks whether or not this replica leads.
func (m *Manager) OnEveryReplica(tasks ...func(context.Context) error) (err error) {
	for _, task := range tasks {
		err = errors.Join(err, m.Add(leaderless(task)))
	}
	return err
}

type leaderless func(context.Context) error

func (f leaderless) Start(ctx context.Context) error { return f(ctx) }
func (leaderless) NeedLeaderElection() bool          { return false }
