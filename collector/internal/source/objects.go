package source

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	prom "github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/collector/internal/inventory"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// outage is how long kube-state-metrics may be away before it counts as not installed.
const outage = time.Hour

// Objects rebuilds the cluster's objects at the end of a span, or at the last time
// in it that has data. Without kube-state-metrics, fromUsageOnly is true and there are
// only pods, made from the containers that have usage.
func (s *Source) Objects(ctx context.Context, span model.Span, keep []string) (o *inventory.Objects, fromUsageOnly bool, err error) {
	if o, err = s.objectsAt(ctx, span.To, keep); err != nil || len(o.Pods) > 0 {
		return o, false, err
	}
	used, err := s.newest(ctx, anyUsage, span)
	if err != nil || used.IsZero() {
		return &inventory.Objects{At: span.To}, false, err
	}
	at, err := s.newest(ctx, anyPod, model.Span{From: used.Add(-outage), To: used})
	if err != nil {
		return nil, false, err
	}
	if at.IsZero() {
		o, err = s.podsInUse(ctx, used)
		return o, true, err
	}
	if len(s.namespaces) > 0 {
		// While it shows the pods of other namespaces, kube-state-metrics is not away: these have none.
		if found, err := s.exists(ctx, podInfo, span.To); err != nil || found {
			return o, false, err
		}
	}
	if err := s.oneKubeSystem(ctx, at); err != nil {
		return nil, false, err
	}
	o, err = s.objectsAt(ctx, at, keep)
	return o, false, err
}

// newest finds the last time in a span at which a query has a result, to within the lookback; zero if none.
func (s *Source) newest(ctx context.Context, q query, span model.Span) (last time.Time, err error) {
	for to, length := span.To, time.Hour; last.IsZero() && to.After(span.From); to, length = to.Add(-length), 12*time.Hour {
		in := s.over(model.Span{From: to.Add(-length), To: to})
		in.step = lookback
		matrix, err := s.read(ctx, q, in)
		if err != nil {
			return last, err
		}
		for _, series := range matrix {
			for _, point := range series.Values {
				if t := point.Timestamp.Time().UTC(); t.After(last) {
					last = t
				}
			}
		}
	}
	return last, nil
}

func (s *Source) podsInUse(ctx context.Context, at time.Time) (*inventory.Objects, error) {
	matrix, err := s.read(ctx, inUse, s.at(at))
	if err != nil {
		return nil, err
	}
	pods := map[inventory.Key]*corev1.Pod{}
	for _, series := range matrix {
		if c, ok := containerKey(series); ok {
			key := inventory.PodKey(c.Namespace, c.Pod)
			if pods[key] == nil {
				pods[key] = runningPod(key)
			}
			container(&pods[key].Spec.Containers, c.Container)
		}
	}
	return &inventory.Objects{At: at, Pods: slices.Collect(maps.Values(pods))}, nil
}

// objectsAt rebuilds Kubernetes' own types, so that both sources share one conversion.
// Each ask function starts its queries, and returns the step that uses their results.
func (s *Source) objectsAt(ctx context.Context, at time.Time, keep []string) (*inventory.Objects, error) {
	g := s.group(ctx, s.at(at))
	controllers := askControllers(g, func(q query) query { return q })
	steps := []func(*inventory.Objects){
		askPods(g, keysOf(model.KindPod, keep), slices.Concat(specFields, statusFields)),
		askNodes(g, keysOf(inventory.KindNode, keep)), askMeta(g, keep), askHPAs(g), askVPAs(g), askLimitRanges(g), askQuotas(g), askMissing(g),
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	o := &inventory.Objects{At: at, Controllers: controllers()}
	for _, step := range steps {
		step(o)
	}
	return o, nil
}

func askMeta(g group, keep []string) func(*inventory.Objects) {
	const namespace = "Namespace"
	results, spelt := map[string]*prom.Matrix{}, spellings(keep)
	for _, kind := range without(labelCarriers, model.KindPod) {
		results[kind] = g.ask(metaOf(kind, keep))
	}
	return func(o *inventory.Objects) {
		for kind, matrix := range results {
			all := objects[metav1.ObjectMeta]{}
			for _, series := range *matrix {
				addMeta(all.get(objectKey(kind, series)), series, spelt)
			}
			for key, meta := range all {
				if kind == namespace {
					meta.Name = key.Name
					o.Namespaces = append(o.Namespaces, &corev1.Namespace{ObjectMeta: *meta})
				} else {
					o.Owners = append(o.Owners, model.Owner{Namespace: key.Namespace, Ref: key.Ref, Meta: kube.Meta(meta, keep)})
				}
			}
		}
	}
}

// objects gathers the series of each object of one kind.
type objects[T any] map[inventory.Key]*T

func (all objects[T]) get(key inventory.Key) *T {
	if all[key] == nil {
		all[key] = new(T)
	}
	return all[key]
}

func objectMeta(key inventory.Key) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}
}

// spellings maps each key to the way kube-state-metrics spells it.
func spellings(keys []string) map[string]string {
	spelt := map[string]string{}
	for _, key := range keys {
		spelt[key] = sanitise(key)
	}
	return spelt
}

func addMeta(meta *metav1.ObjectMeta, series *prom.SampleStream, spelt map[string]string) {
	for key, name := range spelt {
		if v := label(series, "label_"+name); v != "" {
			metav1.SetMetaDataLabel(meta, key, v)
		}
		if v := label(series, "annotation_"+name); v != "" {
			metav1.SetMetaDataAnnotation(meta, key, v)
		}
	}
}

// setQuantity keeps the highest of duplicates. It rounds, since 0.07 cores is a little over 70m as a float.
func setQuantity(into *corev1.ResourceList, name string, v float64) {
	if whyInvalid(v) != "" {
		return
	}
	q := resource.NewMilliQuantity(int64(math.Round(v*1000)), resource.DecimalSI)
	if *into == nil {
		*into = corev1.ResourceList{}
	}
	if old, ok := (*into)[corev1.ResourceName(name)]; !ok || old.Cmp(*q) < 0 {
		(*into)[corev1.ResourceName(name)] = *q
	}
}
