package undo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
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
}

// Restore puts back every pod that it can, those that give room back first. It
// goes on after a failure, which is among the actions and in the error.
func (u Sizes) Restore(ctx context.Context, pods []*corev1.Pod) ([]model.Action, error) {
	err := u.read(ctx)
	if err != nil {
		return nil, err
	}
	var writes []podsize.Write
	for _, object := range pods {
		if touched(object) {
			write, _ := u.plan(object)
			writes = append(writes, write)
		}
	}
	slices.SortStableFunc(writes, func(a, b podsize.Write) int { return cmp.Compare(a.Proposal.Direction(), b.Proposal.Direction()) })

	var (
		actions []model.Action
		written []*guard.Proposal
	)
	for _, write := range writes {
		done, failure := u.restoreOne(ctx, write.Pod)
		if actions, err = append(actions, done...), errors.Join(err, failure); failure == nil {
			written = append(written, write.Proposal)
		}
	}
	return append(actions, u.lackRoom(ctx, pods, written)...), err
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
	u.nodes, u.namespaces = map[string]*corev1.Node{}, map[string]*model.Namespace{}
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

func (u Sizes) plan(pod *corev1.Pod) (podsize.Write, []model.Action) {
	subject := guard.Subject{
		Pod: new(kube.Pod(pod, nil, model.Keys())), Namespace: cmp.Or(u.namespaces[pod.Namespace], &model.Namespace{}), Config: u.Config, Now: u.Now,
	}
	u.Abilities.Restrict(&subject, cmp.Or(u.nodes[pod.Spec.NodeName], &corev1.Node{}))
	return restore(pod, subject, model.Note{Code: model.CodeOK})
}

func (u Sizes) restoreOne(ctx context.Context, pod *corev1.Pod) (actions []model.Action, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		write, left := u.plan(pod)
		if u.DryRun {
			write.After = nil
		}
		done, err := write.Do(ctx, u.Client)
		if actions = slices.Concat(done, left); optimistic.Overtaken(err) {
			key := client.ObjectKeyFromObject(pod)
			pod, actions = &corev1.Pod{}, nil
			return cmp.Or(u.Client.Get(ctx, key, pod), err)
		}
		return err
	})
	return actions, client.IgnoreNotFound(err)
}
