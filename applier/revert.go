package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/placement"
	"github.com/tare-k8s/tare/applier/internal/power"
	"github.com/tare-k8s/tare/applier/internal/qos"
	"github.com/tare-k8s/tare/applier/internal/taint"
	"github.com/tare-k8s/tare/applier/internal/undo"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// pauseReach is how long a revert lets the appliers see its pause, and finish the writes under way.
const pauseReach = 2 * time.Second

// Revert pauses, and puts back all that Tare has changed. The actions say what was
// put back, and what was not; they are valid beside an error. A dry run changes nothing.
func (c *Control) Revert(ctx context.Context, cfg *config.Config, dryRun bool) ([]model.Action, error) {
	server, err := discovery.NewDiscoveryClientForConfig(c.rest)
	if err != nil {
		return nil, err
	}
	abilities, err := live.Discover(server)
	if err != nil {
		return nil, err
	}
	if err := c.pauseFirst(ctx, dryRun); err != nil {
		return nil, err
	}

	// Each reconciler that changes something has its step here.
	steps := []func(context.Context) ([]model.Action, error){
		undo.Pods{Client: c.client, Abilities: abilities, Config: &cfg.Sizing, Namespace: c.namespace, DryRun: dryRun, Now: time.Now()}.Restore,
		func(ctx context.Context) ([]model.Action, error) { return qos.Undo(ctx, c.client, c.namespace, dryRun) },
		func(ctx context.Context) ([]model.Action, error) {
			return placement.Undo(ctx, c.client, c.namespace, dryRun)
		},
	}
	if c.namespace == "" {
		steps = append(steps,
			func(ctx context.Context) ([]model.Action, error) { return taint.Undo(ctx, c.client, dryRun) },
			func(ctx context.Context) ([]model.Action, error) { return power.Undo(ctx, c.client, dryRun) },
		)
	}
	var actions []model.Action
	for _, step := range steps {
		done, failure := step(ctx)
		actions, err = slices.Concat(actions, done), errors.Join(err, failure)
	}
	if !dryRun {
		c.announce(ctx, actions)
	}
	return actions, err
}

func (c *Control) pauseFirst(ctx context.Context, dryRun bool) error {
	if dryRun {
		if c.namespace == "" {
			return nil
		}
		// A misspelt namespace would otherwise show as having nothing to revert.
		return c.client.Get(ctx, client.ObjectKey{Name: c.namespace}, &corev1.Namespace{})
	}
	if err := c.SetPaused(ctx, true); err != nil {
		return fmt.Errorf("pause before reverting: %w", err)
	}
	select {
	case <-time.After(pauseReach):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// announce writes the Events, as far as the user may.
func (c *Control) announce(ctx context.Context, actions []model.Action) {
	for i := range actions {
		event := journal.Event(&actions[i])
		if event == nil {
			continue
		}
		event.GenerateName, event.Namespace = "tare-", cmp.Or(event.InvolvedObject.Namespace, metav1.NamespaceDefault)
		event.Count, event.FirstTimestamp, event.LastTimestamp = 1, metav1.Now(), metav1.Now()
		if c.client.Create(ctx, event) != nil {
			return
		}
	}
}
