package endpoint

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/optimistic"
)

// timeoutSeconds is how long a hung Tare delays a pod.
const timeoutSeconds = 2

// register creates or repairs the registration, and writes nothing if it is right.
func register(ctx context.Context, o *Options, authorities []byte) error {
	want := webhook(o, authorities)
	key := client.ObjectKey{Name: o.Name}
	found := registrationv1.MutatingWebhookConfiguration{ObjectMeta: optimistic.OwnMeta(key)}
	if err := o.Reader.Get(ctx, key, &found); client.IgnoreNotFound(err) != nil {
		return err
	}
	for i := range found.Webhooks {
		if found.Webhooks[i].Name == want.Name {
			adopt(&want, &found.Webhooks[i])
		}
	}
	if len(found.Webhooks) == 1 && equality.Semantic.DeepEqual(found.Webhooks[0], want) {
		return nil
	}
	found.Webhooks = []registrationv1.MutatingWebhook{want}
	return optimistic.Save(ctx, o.Writer, &found)
}

// adopt keeps what others own: cert-manager's caBundle, and whatever narrows the choice of pods.
// Managed clusters add such selectors, and would add them again after each repair.
func adopt(want, found *registrationv1.MutatingWebhook) {
	if want.ClientConfig.CABundle == nil {
		want.ClientConfig.CABundle = found.ClientConfig.CABundle
	}
	want.ObjectSelector, want.MatchConditions = found.ObjectSelector, found.MatchConditions
	if found.NamespaceSelector == nil {
		return
	}
	exemption := want.NamespaceSelector.MatchExpressions[0]
	want.NamespaceSelector = found.NamespaceSelector.DeepCopy()
	for _, e := range want.NamespaceSelector.MatchExpressions {
		if equality.Semantic.DeepEqual(e, exemption) {
			return
		}
	}
	want.NamespaceSelector.MatchExpressions = append(want.NamespaceSelector.MatchExpressions, exemption)
}

// webhook spells out every default, so that it equals what the API server stores.
func webhook(o *Options, authorities []byte) registrationv1.MutatingWebhook {
	route := registrationv1.WebhookClientConfig{CABundle: authorities}
	if o.URL != "" {
		route.URL = new(o.URL + Path)
	} else {
		route.Service = &registrationv1.ServiceReference{Namespace: o.Namespace, Name: o.Service, Path: new(Path), Port: new(int32(443))}
	}
	return registrationv1.MutatingWebhook{
		Name:         "pods.tare.sh",
		ClientConfig: route,
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}, Scope: new(registrationv1.NamespacedScope)},
		}},
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: o.Exempt},
		}},
		ObjectSelector:          &metav1.LabelSelector{},
		MatchPolicy:             new(registrationv1.Equivalent),
		FailurePolicy:           new(registrationv1.Ignore),
		TimeoutSeconds:          new(int32(timeoutSeconds)),
		ReinvocationPolicy:      new(registrationv1.IfNeededReinvocationPolicy),
		SideEffects:             new(registrationv1.SideEffectClassNoneOnDryRun),
		AdmissionReviewVersions: []string{"v1"},
	}
}
