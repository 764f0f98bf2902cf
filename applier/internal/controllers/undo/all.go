package undo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// Sizes restores the sizes of pods through a plain client.
type Sizes struct {
	Client    client.Client
	Abilities live.Abilities
	Config    *config.Sizing
	// Namespace is empty for all.
	Namespace string
	// DryRun is true if Client makes dry runs.
	DryRun bool
	Now    time.Time

	nodes      map[string]*corev1.Node
	namespaces map[string]*model.Namespace
	owners     map[live.Owner][]model.Owner
}

const (
	// patience is how long a revert waits while no kubelet answers, and answerPoll how often it looks.
	patience   = 20 * time.Second
	answerPoll = 250 * time.Millisecond
	// releaseDelay lets the kubelets and the quotas notice the room that other pods have given back.
	releaseDelay = time.Second
)

// attempt is the revert of one pod.
type attempt struct {
	pod      *corev1.Pod
	progress progress
	// restored is what has been put back, and left what was not at the last look.
	restored, left []model.Action
	err            error
}

// Restore puts back every pod that it can, those that give room back first, and waits for the
// kubelets' answers. It goes on after a failure, which is among the actions and in the error.
func (u Sizes) Restore(ctx context.Context, pods []*corev1.Pod) ([]model.Action, error) {
	err := u.read(ctx)
	if err != nil {
		return nil, err
	}
	var attempts []*attempt
	direction := map[*corev1.Pod]guard.Direction{}
	for _, pod := range pods {
		if touched(pod) {
			err = errors.Join(err, u.readSettings(ctx, pod))
			attempts, direction[pod] = append(attempts, &attempt{pod: pod}), nearestToDeclared(pod, u.subject(pod)).Direction()
		}
	}
	slices.SortStableFunc(attempts, func(a, b *attempt) int { return cmp.Compare(direction[a.pod], direction[b.pod]) })

	if u.DryRun {
		u.preview(ctx, pods, attempts)
	} else {
		u.pursue(ctx, attempts)
		if waiting := with(attempts, blocked); len(waiting) > 0 && loop.Sleep(ctx, releaseDelay) == nil {
			u.pursue(ctx, waiting)
		}
	}
	var actions []model.Action
	for _, a := range attempts {
		actions, err = append(append(actions, a.restored...), a.left...), errors.Join(err, a.err)
	}
	return actions, cmp.Or(err, ctx.Err())
}

// pursue takes steps until each pod is as far as it can get, or none has moved for a while.
func (u Sizes) pursue(ctx context.Context, open []*attempt) {
	r := restorer{client: u.Client, why: model.Note{Code: model.CodeOK}, denials: &podsize.Denials{}}
	for moved := time.Now(); len(open) > 0 && time.Since(moved) < patience && ctx.Err() == nil; {
		for _, a := range open {
			if u.advance(ctx, r, a); a.progress != unanswered {
				moved = time.Now()
			}
		}
		if open = with(open, written, unanswered); len(open) > 0 {
			_ = loop.Sleep(ctx, answerPoll) // The loop ends with ctx.
		}
	}
	for _, a := range open {
		why := model.Note{Code: model.CodeUnconfirmed, Text: "the kubelet has not applied the size yet"}
		if failed := podsize.Condition(a.pod, corev1.PodResizeInProgress, corev1.PodReasonError); failed != nil {
			why.Text += ": " + failed.Message
		}
		a.left = append(a.left, journal.About(u.subject(a.pod).Pod, "", actionType, model.OutcomeSkipped, why))
	}
}

// advance takes one step with the pod as it is now.
func (u Sizes) advance(ctx context.Context, r restorer, a *attempt) {
	var (
		pod     corev1.Pod
		actions []model.Action
	)
	a.progress, a.left = finished, nil
	err := u.Client.Get(ctx, client.ObjectKeyFromObject(a.pod), &pod)
	if err == nil && pod.UID == a.pod.UID && touched(&pod) {
		a.pod = &pod
		actions, a.progress, err = r.step(ctx, a.pod, u.subject(a.pod))
	}
	switch {
	case apierrors.IsConflict(err):
		a.progress = unanswered
	case err != nil:
		a.progress, a.err = finished, client.IgnoreNotFound(err)
	}
	a.add(actions)
}

func (a *attempt) add(actions []model.Action) {
	for _, action := range actions {
		if action.Outcome != model.OutcomeApplied {
			a.left = append(a.left, action)
		} else if action.Type == actionType {
			a.restored = append(a.restored, action)
		}
	}
}

func with(attempts []*attempt, wanted ...progress) []*attempt {
	return slices.DeleteFunc(slices.Clone(attempts), func(a *attempt) bool { return !slices.Contains(wanted, a.progress) })
}

func (u *Sizes) read(ctx context.Context) error {
	var (
		nodes  corev1.NodeList
		ranges corev1.LimitRangeList
	)
	for _, list := range []client.ObjectList{&ranges, &nodes} {
		if err := u.Client.List(ctx, list, client.InNamespace(u.Namespace)); err != nil {
			return err
		}
	}
	u.nodes, u.namespaces, u.owners = map[string]*corev1.Node{}, map[string]*model.Namespace{}, map[live.Owner][]model.Owner{}
	for i := range nodes.Items {
		u.nodes[nodes.Items[i].Name] = &nodes.Items[i]
	}
	for i := range ranges.Items {
		ns := cmp.Or(u.namespaces[ranges.Items[i].Namespace], &model.Namespace{})
		ns.LimitRanges = append(ns.LimitRanges, kube.LimitRanges(&ranges.Items[i])...)
		u.namespaces[ranges.Items[i].Namespace] = ns
	}
	return nil
}

// readSettings reads the namespace and the owners of a pod that a resize would restart, since they may allow that. No other setting bears on a revert.
func (u Sizes) readSettings(ctx context.Context, pod *corev1.Pod) error {
	restarts := func(c model.Container) bool { return c.RestartsOnResize != model.PerResource[bool]{} }
	if _, read := u.owners[live.OwnerOf(pod)]; read || !slices.ContainsFunc(kube.Pod(pod, nil, nil).Containers, restarts) {
		return nil
	}
	var namespace corev1.Namespace
	if err := u.Client.Get(ctx, client.ObjectKey{Name: pod.Namespace}, &namespace); err != nil && !kube.Unavailable(err) {
		return err
	}
	owners, err := live.ReadOwners(ctx, u.Client, pod)
	if err != nil || slices.ContainsFunc(owners, func(o model.Owner) bool { return o.Forbidden }) {
		return err
	}
	ns := cmp.Or(u.namespaces[pod.Namespace], &model.Namespace{})
	ns.Meta = kube.Meta(&namespace, model.Keys())
	u.namespaces[pod.Namespace], u.owners[live.OwnerOf(pod)] = ns, owners
	return nil
}

func (u Sizes) subject(pod *corev1.Pod) guard.Subject {
	owners, read := u.owners[live.OwnerOf(pod)]
	namespace := *cmp.Or(u.namespaces[pod.Namespace], &model.Namespace{})
	if !read {
		// An owner may forbid what its namespace allows.
		namespace.Meta = model.Meta{}
	}
	subject := guard.NewSubject(new(kube.Pod(pod, kube.Refs(owners), model.Keys())), owners, &namespace, false, u.Config, u.Now)
	u.Abilities.Restrict(&subject, cmp.Or(u.nodes[pod.Spec.NodeName], &corev1.Node{}))
	return subject
}
