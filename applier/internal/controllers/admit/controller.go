// Package admit sizes and steers pods as they are created, as a mutating webhook. It answers
// from memory, on every replica, and allows every pod whatever goes wrong.
package admit

import (
	"context"
	"log/slog"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/applier/internal/endpoint"
	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/internal/config"
)

// Controller is the webhook.
type Controller struct {
	Cluster  *live.Cluster
	Plans    *plans.Poller
	Policies *policies.Watch
	Journal  *journal.Journal
	Config   *config.Config
	// Namespace is Tare's own.
	Namespace string
	Clock     clock.Clock
	Log       *slog.Logger
	Metrics   prometheus.Registerer
}

// Register serves and registers the webhook, if it is switched on.
func (c *Controller) Register(ctx context.Context, m *loop.Manager) error {
	if !c.Config.Applier.Webhook.On() {
		if c.Config.Placement.SchedulerName != "" {
			c.Log.Warn("--scheduler-name does nothing without the webhook: add --webhook-service or --webhook-url")
		}
		return nil
	}
	handler := NewHandler(c)
	if err := c.Cluster.OnNewPod(ctx, handler.attempts.created); err != nil {
		return err
	}
	server, err := endpoint.New(endpoint.Options{
		Webhook: c.Config.Applier.Webhook, Namespace: c.Namespace, Exempt: handler.exempt, Handler: handler,
		Reader: m.GetAPIReader(), Writer: m.GetClient(), Clock: c.Clock, Log: c.Log,
	})
	if err != nil {
		return err
	}
	m.AddCheck(server.Ready)
	return m.OnEveryReplica(server.Start, handler.Reporter.Start)
}

// exempt lists the namespaces whose pods must start without a word from Tare, since Tare needs them to run.
func exempt(own string) []string { return slices.Compact([]string{metav1.NamespaceSystem, own}) }
