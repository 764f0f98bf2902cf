package power

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

func (c *Controller) differs(s *powerNode, profile model.Profile, spec *v1alpha1.NodeTwinSpec) bool {
	return len(s.twins) == 0 || c.mislabelled(s, profile) || slices.ContainsFunc(s.twins, func(t *v1alpha1.NodeTwin) bool { return !matches(t, spec) })
}

func matches(twin *v1alpha1.NodeTwin, spec *v1alpha1.NodeTwinSpec) bool {
	return ours(twin) && equality.Semantic.DeepEqual(&twin.Spec, spec)
}

func (c *Controller) mislabelled(s *powerNode, profile model.Profile) bool {
	label := c.Config.Power.ProfileLabel
	_, recorded := s.original()
	return !recorded || s.node.Labels[label] != string(profile) || profile == model.ProfileDraining && s.drainingSince(label).IsZero()
}

// change writes the label and the twins, in the order that never has a capped node labelled as anything but eco.
func (c *Controller) change(ctx context.Context, p *pass, s *powerNode, v verdict, spec *v1alpha1.NodeTwinSpec) error {
	if !c.differs(s, v.profile, spec) {
		return nil
	}
	action, from := s.about(typeSet, model.OutcomeApplied, v.why), s.state(c.Config.Power.ProfileLabel)
	steps := []func() error{func() error { return c.writeTwins(ctx, s, spec, p.taken) }}
	if c.mislabelled(s, v.profile) {
		steps = append(steps, func() error { return c.writeLabel(ctx, s, v.profile) })
	}
	if v.profile == model.ProfileEco {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	action.After = values(spec)
	// An agent's answer to a budget changes the twin, but no cap.
	if from != v.profile || !maps.Equal(action.Before, action.After) || s.budget == nil {
		c.Journal.Record(action)
	}
	c.metrics.moved(from, v.profile)
	return nil
}

func (c *Controller) writeLabel(ctx context.Context, s *powerNode, profile model.Profile) error {
	label, next := c.Config.Power.ProfileLabel, s.node.DeepCopy()
	if _, recorded := s.original(); !recorded {
		found := originalV1{Label: label}
		if value, ok := next.Labels[label]; ok {
			found.Value = &value
		}
		kube.Annotate(next, keyOriginal, found)
	}
	metav1.SetMetaDataLabel(&next.ObjectMeta, label, string(profile))
	if delete(next.Annotations, keyDrainingSince); profile == model.ProfileDraining {
		next.Annotations[keyDrainingSince] = c.Clock.Now().UTC().Format(time.RFC3339Nano)
	}
	// The lock keeps a label of Tare's own from being recorded as the original.
	return optimistic.Patch(ctx, c.Client, s.node, next)
}

func (c *Controller) writeTwins(ctx context.Context, s *powerNode, spec *v1alpha1.NodeTwinSpec, taken map[string]bool) error {
	if len(s.twins) == 0 {
		twin := &v1alpha1.NodeTwin{
			ObjectMeta: metav1.ObjectMeta{Name: twinName(s.name, taken), Labels: map[string]string{keyManaged: "true"}}, Spec: *spec.DeepCopy(),
		}
		if err := c.Client.Create(ctx, twin); err != nil {
			return err
		}
		s.twins, taken[twin.Name] = append(s.twins, twin), true
	}
	for i, twin := range s.twins {
		if matches(twin, spec) {
			continue
		}
		next := twin.DeepCopy()
		next.Spec = *spec.DeepCopy()
		metav1.SetMetaDataLabel(&next.ObjectMeta, keyManaged, "true")
		if twin.Spec.Profile == v1alpha1.Eco && kube.CapBlocked(twin) != nil {
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, kube.KeyCapBlocked, c.Clock.Now().UTC().Format(time.RFC3339))
		} else if spec.Profile == v1alpha1.Eco {
			delete(next.Annotations, kube.KeyCapBlocked)
		}
		if err := optimistic.Patch(ctx, c.Client, twin, next); err != nil {
			return err
		}
		s.twins[i] = next
	}
	return nil
}

// twinName is the one that Joulie's agent looks for, unless another node's twin has it: a.b and a-b would clash.
func twinName(node string, taken map[string]bool) string {
	name := strings.ReplaceAll(node, ".", "-")
	if taken[name] {
		return fmt.Sprintf("%.240s-%.4x", name, sha256.Sum256([]byte(node)))
	}
	return name
}

// writeStatus patches only the difference, so the agent's controlStatus is never in it.
func (c *Controller) writeStatus(ctx context.Context, s *powerNode, want v1alpha1.NodeTwinStatus) error {
	// lastUpdated has whole seconds.
	now, every := c.Clock.Now(), max(c.Config.Power.Interval, time.Second)
	for _, twin := range s.twins {
		want.ControlStatus, want.LastUpdated = twin.Status.ControlStatus, twin.Status.LastUpdated
		if equality.Semantic.DeepEqual(want, twin.Status) && want.LastUpdated != nil && now.Sub(want.LastUpdated.Time).Abs() < every {
			continue
		}
		next := twin.DeepCopy()
		next.Status = *want.DeepCopy()
		next.Status.LastUpdated = &metav1.Time{Time: now}
		if err := c.Client.Status().Patch(ctx, next, client.MergeFrom(twin)); err != nil {
			return err
		}
	}
	return nil
}
