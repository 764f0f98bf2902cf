package chart_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/rules/power"
	"github.com/tare-k8s/tare/test/checkout"
	"github.com/tare-k8s/tare/test/testenv"
)

// options sets what `everything` leaves at its default.
const options = `
prometheus: {username: me, passwordSecret: {name: login}, caSecret: {name: ca}, clientCertSecret: {name: client}, selector: 'cluster="a"'}
database: {urlSecret: {name: postgres}, tlsSecret: {name: postgres-tls}}
image: {pullSecrets: [registry]}
sizing: {defaultMode: "off"}
extraOwnerKinds: [{group: argoproj.io, resources: [rollouts]}]
config: {labels: [team], sizing: {timezone: Europe/Paris}, power: {queue: {max: 2000000}}}
hardwareCatalog: {cpus: {MY_CPU: {maxWatts: 280, density: 224}}}
collector: {env: [{name: A, value: b}], serviceAccountAnnotations: {a: b}}
recommender: {kind: CronJob}
agent: {runtimeClassName: nvidia}
pods: {labels: {a: b}, priorityClassName: high, tolerations: [{operator: Exists}], affinity: {nodeAffinity: {}}}
serviceMonitor: {enabled: true, labels: {release: stack}}
prometheusRule: {enabled: true}
dashboards: {enabled: true, namespace: monitoring}
`

func template(t *testing.T, values ...string) *testenv.Process {
	args := []string{"template", "tare", testenv.Chart(), "--namespace", own, "--kube-version", "v1.34.3-eks-4096722"}
	for _, text := range append([]string{`prometheus: {url: "http://prometheus:9090"}`}, values...) {
		path := filepath.Join(t.TempDir(), "values.yaml")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		args = append(args, "--values", path)
	}
	return testenv.StartHelm(t, args...)
}

// manifests holds rendered objects by kind and name, such as Service/tare-webhook.
type manifests map[string]*unstructured.Unstructured

// render fails on a field that a built-in kind lacks.
func render(t *testing.T, values ...string) manifests {
	helm := template(t, values...)
	helm.Succeeds(t)
	all, decoder := manifests{}, utilyaml.NewYAMLToJSONDecoder(strings.NewReader(helm.Stdout()))
	for {
		var object *unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return all
		} else if must(t, err); object == nil {
			continue
		}
		if typed, err := scheme.Scheme.New(object.GroupVersionKind()); err == nil {
			must(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true))
		}
		all[object.GetKind()+"/"+object.GetName()] = object
	}
}

func one[T any](t *testing.T, m manifests, key string) (typed T) {
	t.Helper()
	if m[key] == nil {
		t.Fatalf("no %s", key)
	}
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(m[key].Object, &typed))
	return typed
}

func TestRenderingIsDeterministic(t *testing.T) {
	if diff := cmp.Diff(render(t, everything), render(t, everything)); diff != "" {
		t.Error(diff)
	}
	// Two renderings in a row, with no cluster, would not show most of these.
	unstable := regexp.MustCompile(`\{\{[^}]*\b(lookup|now|rand[A-Z]\w*|uuidv4|gen[A-Z]\w*|shuffle|keys|values|Revision|IsInstall|IsUpgrade|APIVersions)\b`)
	quoted := regexp.MustCompile(`(?s)/\*.*?\*/|"[^"\n]*"`)
	files, _ := filepath.Glob(filepath.Join(testenv.Chart(), "templates", "*"))
	for _, file := range files {
		if found := unstable.FindString(quoted.ReplaceAllString(read(t, file), "")); found != "" {
			t.Errorf("%s has %s", file, found)
		}
	}
}

func read(t *testing.T, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func TestTheChartHasTheCurrentCRDs(t *testing.T) {
	contents := func(folder fs.FS) map[string]string {
		files, _ := fs.Glob(folder, "*.yaml")
		all := map[string]string{}
		for _, file := range files {
			text, err := fs.ReadFile(folder, file)
			must(t, err)
			all[file] = string(text)
		}
		return all
	}
	if !cmp.Equal(contents(os.DirFS(checkout.Path("deploy", "crds"))), contents(os.DirFS(filepath.Join(testenv.Chart(), "crds")))) {
		t.Error("the chart's CRDs differ from deploy/crds: run make generate")
	}
}

func TestOptions(t *testing.T) {
	m, folder := render(t, everything, options), t.TempDir()

	for name, text := range one[corev1.ConfigMap](t, m, "ConfigMap/tare-config").Data {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	collector := one[appsv1.Deployment](t, m, "Deployment/tare-collector").Spec.Template.Spec
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	loader := config.NewLoader(flags, config.GroupServer, config.GroupPrometheus)
	must(t, flags.Parse(append(collector.Containers[0].Args, "--config", filepath.Join(folder, "config.yaml"))))
	c, err := loader.Load(func(string) string { return "" })
	must(t, err)
	if c.Sizing.Zone.String() != "Europe/Paris" || c.Sizing.Mode != "off" || c.Prometheus.Username != "me" {
		t.Errorf("the config is %+v", c)
	}
	_, err = power.LoadCatalog(filepath.Join(folder, "catalog.yaml"))
	must(t, err)

	mounted := map[string]string{}
	for _, source := range collector.Volumes[len(collector.Volumes)-1].Projected.Sources {
		mounted["/etc/tare/prometheus/"+source.Secret.Items[0].Path] = source.Secret.Name + "/" + source.Secret.Items[0].Key
	}
	p := c.Prometheus
	if want := map[string]string{p.PasswordFile: "login/password", p.CAFile: "ca/ca.crt", p.CertFile: "client/tls.crt", p.KeyFile: "client/tls.key"}; !cmp.Equal(mounted, want) {
		t.Errorf("mounted %v, want %v", mounted, want)
	}
	if url := collector.Containers[0].Env[0]; url.ValueFrom.SecretKeyRef.Name != "postgres" || m["StatefulSet/tare-database"] != nil || len(collector.InitContainers) > 0 {
		t.Error("an external database doesn't replace the bundled one")
	}
	if !slices.Contains(rights(t, m, "tare-collector"), "list rollouts") || !slices.Contains(rights(t, m, "tare-applier"), "get rollouts") {
		t.Error("an extra kind of owner can't be read")
	}
	if image := one[appsv1.Deployment](t, m, "Deployment/tare-scheduler").Spec.Template.Spec.Containers[0].Image; !strings.HasSuffix(image, "/kube-scheduler:v1.34.3") {
		t.Errorf("the scheduler's image is %s", image)
	}

	same := func(what, got, want string) {
		var a, b unstructured.Unstructured
		must(t, errors.Join(yaml.Unmarshal([]byte(got), &a.Object), yaml.Unmarshal([]byte(want), &b.Object)))
		if diff := cmp.Diff(b.Object, a.Object); diff != "" {
			t.Errorf("%s: %s", what, diff)
		}
	}
	chart := testenv.Chart()
	same("scheduler", one[corev1.ConfigMap](t, m, "ConfigMap/tare-scheduler").Data["scheduler.yaml"], read(t, chart, "../../scheduler/second-scheduler.yaml"))
	rules, err := yaml.Marshal(m["PrometheusRule/tare"].Object["spec"])
	must(t, err)
	same("alerts", string(rules), read(t, chart, "files/alerts.yaml"))
	board := one[corev1.ConfigMap](t, m, "ConfigMap/tare-dashboard-savings")
	if board.Data["tare-savings.json"] != read(t, chart, "files/dashboards/tare-savings.json") || board.Namespace != "monitoring" || board.Labels["grafana_dashboard"] != "1" {
		t.Errorf("the dashboard's ConfigMap is not as the sidecar needs it: %v", board.ObjectMeta)
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		`prometheus: {url: ""}`:                               "prometheus.url is required",
		`prometheus: {url: "prometheus:9090"}`:                "/prometheus/url",
		`prometheus: {url: "http://me:secret@prometheus"}`:    "prometheus.passwordSecret",
		`prometheus: {username: me}`:                          "go together",
		`power: {enable: true}`:                               "'enable' not allowed",
		`sizing: {defaultMode: apply}`:                        "needs sizing.apply",
		`eviction: {enabled: true}`:                           "needs sizing.apply",
		`scheduler: {enabled: true}`:                          "need placement.enabled",
		`recommender: {kind: CronJob, schedule: "@every 1m"}`: "five fields",
		`extraOwnerKinds: [{group: apps, resources: ["*"]}]`:  "/extraOwnerKinds/0/resources/0",
		`config: {applier: {eviction: {enabled: true}}}`:      "use the value eviction.enabled",
		`config: {database: {url: "postgres://db"}}`:          "use the value database.urlSecret",
	} {
		if helm := template(t, values); helm.Wait() == 0 || !strings.Contains(helm.Stderr(), want) {
			t.Errorf("%s: want an error with %q", values, want)
		}
	}
}
