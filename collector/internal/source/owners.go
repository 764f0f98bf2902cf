package source

import (
	"cmp"
	"context"
	"maps"
	"slices"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/collector/internal/inventory"
	"github.com/tare-k8s/tare/internal/model"
)

// Owners reads the links of every pod and controller that existed during a span.
func (s *Source) Owners(ctx context.Context, span model.Span) ([]inventory.Link, error) {
	// A rate outlasts its pod, and cAdvisor may see a pod before kube-state-metrics does.
	span = model.Span{From: span.From.Add(-s.rateWindow - lookback), To: span.To.Add(lookback)}
	g := s.group(ctx, s.over(span))
	infos, owners, controllers := g.ask(podInfo.during()), g.ask(podOwner.during()), askControllers(g, query.during)
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return slices.AppendSeq(controllers(), maps.Values(podLinks(*infos, *owners))), nil
}

func askControllers(g group, when func(query) query) func() []inventory.Link {
	results := map[string]*prom.Matrix{}
	for _, kind := range list(inventory.KindReplicaSet, model.KindJob, inventory.KindReplicationController) {
		results[kind] = g.ask(when(controllerOwner(kind)))
	}
	return func() (links []inventory.Link) {
		for kind, matrix := range results {
			links = slices.AppendSeq(links, maps.Values(ownerLinks(kind, *matrix)))
		}
		return links
	}
}

// ownerLinks prefers a controller to none, for an object that was adopted or orphaned at some time.
func ownerLinks(kind string, matrix prom.Matrix) map[inventory.Key]inventory.Link {
	links := map[inventory.Key]inventory.Link{}
	for _, series := range matrix {
		key, parent := objectKey(kind, series), links[objectKey(kind, series)].Parent
		if label(series, "owner_is_controller") != "false" {
			parent = cmp.Or(ref(series, "owner_kind", "owner_name"), parent)
		}
		links[key] = inventory.Link{Key: key, Parent: parent}
	}
	return links
}

func podLinks(infos, owners prom.Matrix) map[inventory.Key]inventory.Link {
	links := ownerLinks(model.KindPod, owners)
	for _, series := range infos {
		key := objectKey(model.KindPod, series)
		link, ok := links[key]
		if !ok {
			link = inventory.Link{Key: key, Parent: ref(series, "created_by_kind", "created_by_name")}
		}
		link.Node = cmp.Or(label(series, "node"), link.Node)
		links[key] = link
	}
	return links
}

func objectKey(kind string, series *prom.SampleStream) inventory.Key {
	return inventory.Key{Namespace: label(series, "namespace"), Ref: model.Ref{Kind: kind, Name: label(series, nameLabel(kind))}}
}

func ref(series *prom.SampleStream, kindLabel, nameLabel string) model.Ref {
	r := model.Ref{Kind: label(series, kindLabel), Name: label(series, nameLabel)}
	if r.Kind == "" || r.Kind == "<none>" || r.Name == "" {
		return model.Ref{}
	}
	return r
}
