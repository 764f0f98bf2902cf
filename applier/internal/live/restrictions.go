package live

import (
	"context"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// targetIndex finds HPAs and VPAs by what they scale. A namespace may have one for each
// workload, so reading them all for each pod would grow with the square of its size.
const targetIndex = "target"

func targetKey(target model.Ref) string { return target.Kind + "/" + target.Name }

func hpaTarget(o client.Object) []string {
	target := o.(*autoscalingv2.HorizontalPodAutoscaler).Spec.ScaleTargetRef
	return []string{targetKey(model.Ref{Kind: target.Kind, Name: target.Name})}
}

func vpaTarget(o client.Object) []string {
	vpa, _ := kube.VPA(o.(*unstructured.Unstructured))
	return []string{targetKey(vpa.Target)}
}

// addRestrictions adds a namespace's LimitRanges and quotas, and the autoscalers of a pod's owners.
func (c *Cluster) addRestrictions(ctx context.Context, ns *model.Namespace, owners []model.Ref) (err error) {
	var (
		ranges corev1.LimitRangeList
		quotas corev1.ResourceQuotaList
	)
	for _, list := range []client.ObjectList{&ranges, &quotas} {
		if err := c.cache.List(ctx, list, client.InNamespace(ns.Name)); err != nil {
			return err
		}
	}
	for i := range ranges.Items {
		ns.LimitRanges = append(ns.LimitRanges, kube.LimitRanges(&ranges.Items[i])...)
	}
	for i := range quotas.Items {
		ns.Quotas = append(ns.Quotas, kube.Quota(&quotas.Items[i]))
	}
	// The cache lists in any order, and the same pod must get the same size each time.
	slices.SortStableFunc(ns.LimitRanges, func(a, b model.LimitRange) int { return strings.Compare(a.Name, b.Name) })
	for _, owner := range owners {
		var hpas autoscalingv2.HorizontalPodAutoscalerList
		if err := c.cache.List(ctx, &hpas, client.InNamespace(ns.Name), client.MatchingFields{targetIndex: targetKey(owner)}); err != nil {
			return err
		}
		for i := range hpas.Items {
			ns.HPAs = append(ns.HPAs, kube.HPAs(&hpas.Items[i])...)
		}
	}
	ns.VPAs, err = c.vpas(ctx, ns.Name, owners)
	return err
}

// vpas lists those of the owners; or until they are cached, all of the namespace's.
func (c *Cluster) vpas(ctx context.Context, namespace string, owners []model.Ref) (vpas []model.VPA, err error) {
	read := func(ctx context.Context, from client.Reader, options ...client.ListOption) (*unstructured.UnstructuredList, error) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kube.VPAKind)
		return list, from.List(ctx, list, append(options, client.InNamespace(namespace))...)
	}
	var objects []unstructured.Unstructured
	switch cached, unavailable := c.kinds.cached(kube.VPAKind); {
	case cached:
		for _, owner := range owners {
			list, err := read(ctx, c.cache, client.MatchingFields{targetIndex: targetKey(owner)})
			if err != nil {
				return nil, err
			}
			objects = append(objects, list.Items...)
		}
	case unavailable != nil:
		err = unavailable
	default:
		err = call(ctx, func(ctx context.Context) error {
			list, err := read(ctx, c.direct)
			objects = list.Items
			return err
		})
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for i := range objects {
		if vpa, active := kube.VPA(&objects[i]); active {
			vpas = append(vpas, vpa)
		}
	}
	return vpas, nil
}
