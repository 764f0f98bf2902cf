package doctor_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/test/testenv"
)

// The steps change what the whole cluster looks like, so they take turns.
func TestKubernetes(t *testing.T) {
	k, prom := testenv.Cluster(t), testenv.Prometheus(t)
	prom.Load(t, scraped{every: 30 * time.Second}.usage(""))
	c := cluster{k, prom.URL}
	t.Run("features", c.features)
	t.Run("rights", c.rights)
	t.Run("chart", c.chart)
}

type cluster struct {
	*testenv.Kube
	prometheus string
}

func (c cluster) examine(t *testing.T, kubeconfig, flags string) verdict {
	t.Helper()
	return examine(t, append(strings.Fields(flags), "--prometheus-url", c.prometheus, "--kubeconfig", kubeconfig)...)
}

func inCluster(findings ...string) []string {
	for i := range findings {
		findings[i] = "kubernetes/" + findings[i]
	}
	return findings
}

func (c cluster) features(t *testing.T) {
	const on = "--power --placement --qos --qos-config-map default/qos --webhook-service hook --webhook-name features"
	c.examine(t, c.Kubeconfig, "").expect(t, 0, inCluster("connection ok v1.", "in-place resize ok", "pause ok", "webhook ok off",
		"collector rights ok user admin", "accounts skipped your own rights")...)
	c.examine(t, c.Kubeconfig, on).expect(t, 1, inCluster("crd fail nodetwins", "crd fail resourcepolicies", "webhook fail doesn't exist",
		"qos policies warn", "agent rights skipped")...)

	testenv.InstallCRDs(t, c.Kube)
	policies := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "qos"}, Data: map[string]string{"colocation-config": "{"}}
	create(t, c.Kube, policies, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "features"},
		// With no rules, it is never called.
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "pods.tare.sh", SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			ClientConfig: registrationv1.WebhookClientConfig{CABundle: c.Config.CAData, Service: &registrationv1.ServiceReference{Namespace: "default", Name: "hook"}},
		}},
	})
	testenv.Tare(t, "pause", "--kubeconfig", c.Kubeconfig)
	var v verdict
	testenv.Eventually(t, "the CRD and the pause to show", func() bool {
		v = c.examine(t, c.Kubeconfig, on)
		return v.has("kubernetes/crd ok nodetwins") && v.has("kubernetes/pause warn whole cluster")
	})
	v.expect(t, 1, inCluster("webhook fail no ready endpoint", "qos policies fail invalid")...)
	testenv.Tare(t, "resume", "--kubeconfig", c.Kubeconfig)

	create(t, c.Kube, &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: "default", Name: "hook", Labels: map[string]string{discoveryv1.LabelServiceName: "hook"}},
		AddressType: discoveryv1.AddressTypeIPv4, Endpoints: []discoveryv1.Endpoint{{Addresses: []string{testenv.NodeAddress}}},
	})
	c.examine(t, c.Kubeconfig, "--webhook-name features").expect(t, 0, inCluster("webhook ok has a ready endpoint")...)
}

func (c cluster) rights(t *testing.T) {
	const account, named = "system:serviceaccount:default:own", "--service-account default/own "
	create(t, c.Kube, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "own"}})
	c.examine(t, c.Kubeconfig, named).expect(t, 1, inCluster("collector rights fail may not list nodes, namespaces, pods", "applier rights fail leader election")...)
	c.examine(t, c.Kubeconfig, "--service-account applier=default/typo").expect(t, 1, inCluster("applier rights fail there is no", "collector rights skipped")...)

	for _, user := range []string{account, "reader"} {
		grant(t, c.Kube, user, "", rule("list watch", "", "pods nodes namespaces limitranges resourcequotas"), rule("list watch", "autoscaling", "horizontalpodautoscalers"))
	}
	grant(t, c.Kube, account, "default", rule("get create update", "coordination.k8s.io", "leases"))
	want := inCluster("collector rights ok service account default/own has the rights for inventory", "collector rights warn owners", "applier rights info resizing")
	c.examine(t, c.Kubeconfig, named).expect(t, 0, slices.Clone(want)...)
	c.examine(t, as(t, c.Kube, account), "").expect(t, 0, want...)
	c.examine(t, c.Kubeconfig, named+"--mode apply --evict --load-taint --webhook-url https://127.0.0.1:1").expect(t, 1, inCluster(
		"applier rights fail may not patch pods, pods/resize", "applier rights fail create pods/eviction", "applier rights fail patch nodes",
		"applier rights fail get,update,create mutatingwebhookconfigurations")...)

	// Someone who only scans is not failed for what the applier would need.
	reader := as(t, c.Kube, "reader")
	c.examine(t, reader, "").expect(t, 0, inCluster("collector rights ok user reader", "applier rights warn leader election")...)
	c.examine(t, reader, named).expect(t, 0, inCluster("collector rights skipped subjectaccessreviews")...)
}
