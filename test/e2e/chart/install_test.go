package chart_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/test/testenv"
)

// Each feature runs with only its own rights first. Any request that is refused fails its step.
func TestFromInstallToUninstall(t *testing.T) {
	w := newWorld(t)
	w.release.Apply(t, w.values...)
	database := w.start(t, "database")
	password := w.release.Secret(t, "tare-database", "password")
	alone := func(name string, feature func(*testing.T)) bool {
		return t.Run(name, func(t *testing.T) {
			feature(t)
			// As the manual says, before a feature is switched off.
			testenv.Tare(t, "revert", "--kubeconfig", w.kube.Kubeconfig)
		})
	}
	// The steps with an agent follow one another, since its namespace takes a while to go.
	passed := t.Run("recommend", w.recommends) &&
		alone("load taint", w.taints) && alone("placement", w.places) && alone("QoS and suppression", w.setsLevels) && alone("power", w.caps)
	if !passed {
		return
	}
	if w.release.Secret(t, "tare-database", "password") != password {
		t.Error("an upgrade changed the database's password")
	}
	if !t.Run("everything and uninstall", func(t *testing.T) { w.uninstalls(t, w.doesEverything(t)) }) {
		return
	}
	database.Stop()
	t.Run("a plain install opens the same volume", func(t *testing.T) {
		install := func(name string) *testenv.Process {
			return w.release.Helm(t, "install", name, testenv.Chart(), "--set", "prometheus.url=http://unused.invalid")
		}
		install("tare").Succeeds(t)
		if second := install("second"); second.Wait() == 0 || !strings.Contains(second.Stderr(), "ownership") {
			t.Error("a second release was not refused")
		}
		remap := testenv.Remap{Addresses: w.addresses, Root: w.volume, Flags: []string{"--shared_preload_libraries="}}
		w.release.Start(t, w.release.Pod(t, "database", ""), remap).Logged(t, `(?s)listening on IPv4.*ready to accept connections`)
		w.awaitRows(t, "tare.actions")
		if w.release.Secret(t, "tare-database", "password") == password {
			t.Error("the password outlived the release")
		}
	})
}

func (w *world) recommends(t *testing.T) {
	w.start(t, "collector").AwaitReady(t)
	w.start(t, "recommender").AwaitReady(t)
	// The pod asks for apply, which this release doesn't allow.
	w.awaitRows(t, "tare.workload_recommendations WHERE kind = 'Deployment' AND workload = 'web' AND mode = 'recommend' AND cpu_request_millicores = 200")

	grafana := w.login(t, "grafana", "tare-grafana")
	if testenv.Query[bool](t, grafana, "SELECT has_schema_privilege('tare_private', 'USAGE') OR has_database_privilege('tare', 'CREATE')") {
		t.Error("Grafana's login can do more than read the views")
	}
	for _, stranger := range []string{"postgres://tare:guess@", "postgres://postgres@"} {
		if _, err := pgx.Connect(t.Context(), stranger+w.database+"/tare?sslmode=disable"); err == nil || !strings.Contains(err.Error(), "SQLSTATE 28") {
			t.Errorf("logging in as %s: %v", stranger, err)
		}
	}

	var accounts corev1.ServiceAccountList
	must(t, w.kube.Client.List(t.Context(), &accounts, client.InNamespace(own)))
	for _, account := range accounts.Items {
		for _, resource := range []string{"pods", "pods/resize", "pods/eviction", "nodes", "namespaces"} {
			for _, verb := range []string{"create", "update", "patch", "delete"} {
				if w.may(t, account.Name, verb, resource) {
					t.Errorf("in recommend mode, %s may %s %s", account.Name, verb, resource)
				}
			}
		}
	}
	if !w.may(t, "tare-collector", "list", "pods") {
		t.Error("the review doesn't see the collector's rights")
	}

	// That the chart's pods were admitted counts only if others are not.
	lax := newPod("lax", "")
	lax.Namespace = own
	if err := w.kube.Client.Create(t.Context(), lax); !apierrors.IsForbidden(err) {
		t.Errorf("a pod that is not restricted: %v", err)
	}
}

func (w *world) may(t *testing.T, account, verb, resource string) bool {
	resource, subresource, _ := strings.Cut(resource, "/")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + own + ":" + account,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: shop, Verb: verb, Resource: resource, Subresource: subresource},
	}}
	w.create(t, review)
	return review.Status.Allowed
}
