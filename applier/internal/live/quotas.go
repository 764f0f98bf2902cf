package live

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FullQuotas lists by name the ResourceQuotas that would have no room for a new pod, whatever their scopes. leaving, unless it is nil, is gone by then.
func (c *Cluster) FullQuotas(ctx context.Context, next, leaving *corev1.Pod) ([]corev1.ResourceQuota, error) {
	var quotas corev1.ResourceQuotaList
	if err := c.cache.List(ctx, &quotas, client.InNamespace(next.Namespace)); err != nil || len(quotas.Items) == 0 {
		return nil, err
	}
	takes, frees := quotaUse(next), quotaUse(leaving)
	full := slices.DeleteFunc(quotas.Items, func(q corev1.ResourceQuota) bool {
		for name, amount := range takes {
			hard, counted := q.Status.Hard[name]
			used := q.Status.Used[name].DeepCopy()
			used.Sub(frees[name])
			if used.Add(amount); counted && used.Cmp(hard) > 0 {
				return false
			}
		}
		return true
	})
	slices.SortFunc(full, func(a, b corev1.ResourceQuota) int { return strings.Compare(a.Name, b.Name) })
	return full, nil
}

// quotaUse is what a pod takes, under each name by which a quota may count it.
func quotaUse(pod *corev1.Pod) corev1.ResourceList {
	if pod == nil {
		return nil
	}
	one, options := *resource.NewQuantity(1, resource.DecimalSI), resourcehelper.PodResourcesOptions{UseStatusResources: true}
	use := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	for name, amount := range resourcehelper.PodRequests(pod, options) {
		use[name], use["requests."+name] = amount, amount
	}
	for name, amount := range resourcehelper.PodLimits(pod, options) {
		use["limits."+name] = amount
	}
	return use
}
