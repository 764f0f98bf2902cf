package doctor

import (
	"context"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/rules/qos"
)

func (c *Cluster) crds(ctx context.Context) (findings []Finding) {
	for _, crd := range []struct {
		on       bool
		resource schema.GroupVersionResource
		lost     string
	}{
		{c.config.Power.Enabled, v1alpha1.GroupVersion.WithResource("nodetwins"), "With --power, the applier refuses to start."},
		{c.config.Power.Enabled, v1alpha1.GroupVersion.WithResource("nodehardwares"), "The agent can't publish its node's hardware."},
		{c.config.Placement.Enabled, scheduling.GroupVersion.WithResource("resourcepolicies"), "--placement has no policies to follow."},
	} {
		if !crd.on {
			continue
		}
		served, err := c.serves(ctx, crd.resource)
		f := finding(OK, "crd", "%s is installed", crd.resource.GroupResource())
		if !served {
			f = finding(Fail, "crd", "%s is not installed", crd.resource.GroupResource()).withFix(crd.lost, "Run `kubectl apply -f deploy/crds`.")
		}
		findings = append(findings, unless(err, f))
	}
	return findings
}

// webhook also checks a registration that the settings don't mention, since the chart passes those to the applier alone.
func (c *Cluster) webhook(ctx context.Context, applying bool) (f Finding, registered bool) {
	const check = "webhook"
	w := c.config.Applier.Webhook
	registration, err := c.client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, w.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		return c.registration(ctx, registration, either(w.On() || applying, Fail, Warn)), true
	case !apierrors.IsNotFound(err) && (w.On() || applying):
		return unknown(check, err), false
	case w.On():
		return finding(Fail, check, "the MutatingWebhookConfiguration %s doesn't exist", w.Name).withFix(notAdmitted, "The applier creates it at start: see its log."), false
	case applying:
		return finding(Warn, check, "off, though pods are in apply mode").withFix(notAdmitted, "Set --webhook-service or --webhook-url."), false
	}
	return finding(OK, check, "off"), false
}

const notAdmitted = "New pods start at their declared size, and what only admission can change stays as it is."

func (c *Cluster) registration(ctx context.Context, r *registrationv1.MutatingWebhookConfiguration, broken Status) Finding {
	const check, leftOver = "webhook", " If Tare is gone, delete the MutatingWebhookConfiguration."
	if len(r.Webhooks) == 0 {
		return finding(broken, check, "the MutatingWebhookConfiguration %s is empty", r.Name).withFix(notAdmitted, "The applier fills it at start: see its log."+leftOver)
	}
	route := r.Webhooks[0].ClientConfig
	if route.Service == nil {
		return finding(OK, check, "%s is registered, with a URL", r.Name)
	}
	if len(route.CABundle) == 0 {
		return finding(broken, check, "%s is registered without a caBundle", r.Name).
			withFix(notAdmitted, "See the applier's log. With --webhook-cert-dir, add ca.crt or have cert-manager inject it.")
	}
	service := route.Service.Namespace + "/" + route.Service.Name
	routes, err := c.client.DiscoveryV1().EndpointSlices(route.Service.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + route.Service.Name})
	if err == nil && !slices.ContainsFunc(routes.Items, hasReadyEndpoint) {
		return finding(broken, check, "the Service %s has no ready endpoint", service).withFix(notAdmitted, "Check that the applier's pods are ready."+leftOver)
	}
	return unless(err, finding(OK, check, "%s is registered, and the Service %s has a ready endpoint", r.Name, service))
}

func hasReadyEndpoint(s discoveryv1.EndpointSlice) bool {
	return slices.ContainsFunc(s.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready })
}

func (c *Cluster) qosPolicies(ctx context.Context) []Finding {
	const check = "qos policies"
	if !c.config.QoS.Enabled {
		return nil
	}
	key := c.config.QoS.ConfigMap
	object, err := c.client.CoreV1().ConfigMaps(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return []Finding{finding(Warn, check, "the ConfigMap %s doesn't exist", key).withFix("No pod gets a QoS level.", "Create it, or correct --qos-config-map.")}
	} else if err != nil {
		return []Finding{unknown(check, err)}
	}
	policies, err := qos.FromData(object.Data)
	if err != nil {
		return []Finding{finding(Fail, check, "the ConfigMap %s is invalid: %v", key, err).
			withFix("The last valid policies stay in force.", "Correct it; `tare qos preview` checks a file.")}
	}
	return []Finding{finding(OK, check, "%d in the ConfigMap %s", len(policies.Policies()), key)}
}
