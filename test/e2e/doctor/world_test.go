// Package doctor_test runs tare doctor, and the search for Prometheus, against real services.
package doctor_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/cli/doctor"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	secret = "hunter2"
	day    = 24 * time.Hour
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// verdict is one run of tare doctor.
type verdict struct {
	exit     int
	findings []doctor.Finding
	stderr   string
}

// examine also holds every run to what all must do: keep secrets, explain each problem, and exit 1 only on a failure.
func examine(t *testing.T, args ...string) verdict {
	t.Helper()
	// A busy machine must not turn a finding into a time-out.
	p := testenv.StartTare(t, append([]string{"doctor", "-o", "json", "--timeout", "2m"}, args...)...)
	v := verdict{exit: p.Wait(), stderr: p.Stderr()}
	must(t, json.Unmarshal([]byte(p.Stdout()), &v.findings))
	if strings.Contains(p.Stdout()+p.Stderr(), secret) {
		t.Errorf("a secret was printed: %s", p.Stdout())
	}
	if v.exit != min(doctor.Count(v.findings, doctor.Fail), 1) {
		t.Errorf("exit %d with %s", v.exit, p.Stdout())
	}
	for _, f := range v.findings {
		if f.Status != doctor.OK && f.Status != doctor.Skipped && (f.Lost == "" || f.Fix == "") {
			t.Errorf("no loss or no fix in %+v", f)
		}
	}
	return v
}

// has takes findings written "area/check status words".
func (v verdict) has(wanted string) bool {
	return slices.ContainsFunc(v.findings, func(f doctor.Finding) bool {
		words, ok := strings.CutPrefix(wanted, f.Area+"/"+f.Check+" "+string(f.Status))
		return ok && strings.Contains(f.Found+" "+f.Lost+" "+f.Fix, strings.TrimSpace(words))
	})
}

func (v verdict) expect(t *testing.T, exit int, wanted ...string) {
	t.Helper()
	missing := slices.DeleteFunc(wanted, v.has)
	if v.exit != exit || len(missing) > 0 {
		var text strings.Builder
		must(t, doctor.WriteText(&text, v.findings))
		t.Errorf("exit %d, want %d; missing %q in:\n%s", v.exit, exit, missing, &text)
	}
}

// scraped makes series that began some time ago, and go on for longer than any test.
type scraped struct {
	since, every time.Duration
	labels       string
}

// series takes its labels as "name=value name=value". It has samples only around the ages that are looked at.
func (s scraped) series(metric, labels string, perSecond float64) testenv.Series {
	out := testenv.Series{Labels: map[string]string{"__name__": metric}}
	for pair := range strings.FieldsSeq(s.labels + " " + labels) {
		name, value, _ := strings.Cut(pair, "=")
		out.Labels[name] = value
	}
	now := time.Now()
	for _, age := range []time.Duration{7 * day, day, 0} {
		for offset := -time.Hour; age <= s.since && offset < 9*time.Minute; offset += s.every {
			out.Points = append(out.Points, testenv.Point{Time: now.Add(offset - age), Value: perSecond * (8*day + offset - age).Seconds()})
		}
	}
	return out
}

func (s scraped) usage(labels string) []testenv.Series {
	labels = "job=kubelet namespace=shop pod=web container=app node=n1 " + labels
	return []testenv.Series{s.series("container_cpu_usage_seconds_total", labels, 0.1), s.series("container_memory_working_set_bytes", labels, 100)}
}

func create(t *testing.T, k *testenv.Kube, objects ...client.Object) {
	t.Helper()
	for _, o := range objects {
		must(t, client.IgnoreAlreadyExists(k.Client.Create(t.Context(), o)))
	}
}

func namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func rule(verbs, group, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources)}
}

// grant gives a user rights, in one namespace or in all, and waits until they hold.
func grant(t *testing.T, k *testenv.Kube, user, in string, rules ...rbacv1.PolicyRule) {
	t.Helper()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}, Rules: rules}
	create(t, k, role)
	meta, subjects := metav1.ObjectMeta{Name: role.Name, Namespace: in}, []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}}
	ref := rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}
	if in == "" {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}
	}
	create(t, k, binding)
	resource, subresource, _ := strings.Cut(rules[0].Resources[0], "/")
	testenv.Eventually(t, "the rights to hold", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: rules[0].Verbs[0], Group: rules[0].APIGroups[0], Resource: resource, Subresource: subresource, Namespace: in,
		}}}
		return k.Client.Create(t.Context(), review) == nil && review.Status.Allowed
	})
}

// kubeconfig writes a changed copy of the administrator's.
func kubeconfig(t *testing.T, k *testenv.Kube, change func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	t.Helper()
	cfg, err := clientcmd.LoadFromFile(k.Kubeconfig)
	must(t, err)
	change(cfg.Clusters[cfg.CurrentContext], cfg.AuthInfos[cfg.CurrentContext])
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(*cfg, path))
	return path
}

func as(t *testing.T, k *testenv.Kube, user string) string {
	t.Helper()
	return kubeconfig(t, k, func(_ *clientcmdapi.Cluster, auth *clientcmdapi.AuthInfo) { auth.Impersonate = user })
}
