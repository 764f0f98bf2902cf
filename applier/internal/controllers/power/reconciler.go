// Package power gives each eligible node its planned profile, as a label and a NodeTwin,
// behind the downgrade guard. It fails open: a node that it can't vouch for gets its full power back.
package power

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// abandonAfter is how many times MaxPlanAge the caps outlast their plan. A short outage
// of the recommender should not send every node to full power at once.
const abandonAfter = 4

type reconciler struct {
	*stage.Stage
	caps     caps
	metrics  metrics
	standing journal.Standing
	started  time.Time
	// clean is set once power is off and nothing is left to put back.
	clean bool
}

// Setup fails if power is on and twins can't be read. Switched off, the reconciler only cleans up.
func Setup(ctx context.Context, s *stage.Stage) error {
	caps, err := newCaps(&s.Config.Power)
	if err != nil {
		return err
	}
	if s.Config.Power.Enabled {
		// An informer would retry a refusal for ever, in silence.
		switch err := s.Manager.GetAPIReader().List(ctx, &v1alpha1.NodeTwinList{}, client.Limit(1)); {
		case kube.NotInstalled(err):
			return errors.New("power is on, but the cluster has no NodeTwin kind: install the CRDs with `kubectl apply -f deploy/crds`")
		case err != nil:
			return fmt.Errorf("read NodeTwins: %w", err)
		}
	}
	r := &reconciler{Stage: s, caps: caps, metrics: newMetrics(s.Metrics), started: s.Clock.Now()}
	return s.Poll(typeSet, r.reconcile)
}

// pass is what one look at the cluster shares among its nodes.
type pass struct {
	*plans.Snapshot
	fresh bool
	// watts is the draw of all planned nodes.
	watts float64
	// taken holds the names of all twins.
	taken   map[string]bool
	tally   tally
	actions []model.Action
}

func (r *reconciler) reconcile(ctx context.Context) error {
	if r.clean || r.Cluster.Paused(ctx) {
		return nil
	}
	twins := client.Reader(r.Client())
	if !r.Config.Power.Enabled {
		// The kind may be missing or forbidden, and is not worth a cache.
		twins = r.Manager.GetAPIReader()
	}
	subjects, err := survey(ctx, r.Client(), twins)
	if err != nil {
		return err
	}
	p, managed := r.newPass(subjects), false
	for _, s := range subjects {
		if r.Cluster.Paused(ctx) {
			return err
		}
		managed = managed || s.managed()
		// After a conflict, the next pass starts from what is there now.
		if failure := r.visit(ctx, p, s); failure != nil && !optimistic.Overtaken(failure) && !apierrors.IsAlreadyExists(failure) {
			p.actions = append(p.actions, s.about(typeSet, model.OutcomeFailed, model.Note{Code: model.CodeAPIError, Text: failure.Error()}))
			err = fmt.Errorf("node %s: %w", s.name, failure)
		}
	}
	r.clean = !r.Config.Power.Enabled && !managed
	r.metrics.publish(p.tally)
	r.Journal.Record(r.standing.News(typeSet, p.actions)...)
	return err
}

func (r *reconciler) newPass(subjects []*subject) *pass {
	p := &pass{Snapshot: r.Plans.Latest(), taken: map[string]bool{}, tally: tally{nodes: map[state]int{}}}
	p.fresh = r.Plans.Fresh(p.Snapshot)
	for _, s := range subjects {
		if plan := p.Power[s.name]; plan != nil {
			p.watts += measure(plan, r.caps.spec(plan, s.state(r.Config.Power.ProfileLabel))).MeasuredNodePowerW
		}
		for _, twin := range s.twins {
			p.taken[twin.Name] = true
		}
	}
	return p
}

func (r *reconciler) visit(ctx context.Context, p *pass, s *subject) error {
	why, void := r.void(p, s)
	switch {
	case void:
		changed, err := release(ctx, r.Client(), s)
		if changed && err == nil {
			r.Journal.Record(s.about(typeRelease, model.OutcomeApplied, why))
		}
		return err
	case p.fresh:
		return r.follow(ctx, p, s, p.Power[s.name])
	case s.managed():
		return r.hold(ctx, p, s)
	}
	return nil
}

// void says why a node should have nothing of Tare's on it, if that is so.
func (r *reconciler) void(p *pass, s *subject) (model.Note, bool) {
	cfg, planned := &r.Config.Power, p.At
	if p.Run == 0 {
		// The plan that the last leader acted on may have been fresh.
		planned = r.started
	}
	switch original, recorded := s.original(); {
	case !cfg.Enabled:
		return model.Note{Code: model.CodePowerOff, Text: "power is switched off"}, true
	case s.node == nil:
		return model.Note{Code: model.CodeNotEligible, Text: "the node is gone"}, true
	case !eligible(s.node, cfg):
		return model.Note{Code: model.CodeNotEligible, Text: "the node is cordoned, reserved or no longer selected"}, true
	case p.fresh && p.Power[s.name] == nil:
		return model.Note{Code: model.CodeNotEligible, Text: "the plan leaves the node out"}, true
	case r.Clock.Since(planned).Abs() > abandonAfter*r.Config.Applier.MaxPlanAge:
		return model.Note{Code: model.CodeStalePlan, Text: "there has been no plan for too long to justify a cap"}, true
	case recorded && original.Label != cfg.ProfileLabel:
		return model.Note{Code: model.CodePowerOff, Text: "the label " + original.Label + " is no longer the profile label"}, true
	}
	return model.Note{}, false
}
