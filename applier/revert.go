package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/controllers/decouple"
	"github.com/tare-k8s/tare/applier/internal/controllers/placement"
	"github.com/tare-k8s/tare/applier/internal/controllers/power"
	"github.com/tare-k8s/tare/applier/internal/controllers/qos"
	"github.com/tare-k8s/tare/applier/internal/controllers/taint"
	"github.com/tare-k8s/tare/applier/internal/controllers/undo"
	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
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
	actions, err := c.undo(ctx, cfg, abilities, dryRun)
	if !dryRun {
		c.announce(ctx, actions)
	}
	return actions, err
}

// undo has a step for each reconciler that changes something. One that fails doesn't stop the rest.
func (c *Control) undo(ctx context.Context, cfg *config.Config, abilities live.Abilities, dryRun bool) (actions []model.Action, err error) {
	step := func(done []model.Action, failure error) {
		actions, err = append(actions, done...), errors.Join(err, failure)
	}
	writer := c.client
	if dryRun {
		// The API server still checks each write.
		writer = client.NewDryRunClient(writer)
	}
	// A pod that an earlier step has changed is read again after the conflict.
	if pods, failure := live.ListPods(ctx, c.client, client.InNamespace(c.namespace)); failure != nil {
		err = fmt.Errorf("list pods, to put them back: %w", failure)
	} else {
		step(undo.Sizes{Client: writer, Abilities: abilities, Config: &cfg.Sizing, Namespace: c.namespace, DryRun: dryRun, Now: time.Now()}.Restore(ctx, pods))
		step(decouple.Undo(ctx, writer, c.namespace, dryRun))
		step(qos.Undo(ctx, writer, pods))
		step(placement.Undo(ctx, writer, pods))
	}
	if c.namespace == "" {
		step(taint.Undo(ctx, writer))
		step(power.Undo(ctx, writer))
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
	return loop.Sleep(ctx, pauseReach)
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
