package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/model"
)

func load(t *testing.T, file string, env map[string]string, args ...string) (Config, error) {
	t.Helper()
	var groups []Group
	for _, section := range new(Config).sections() {
		groups = append(groups, section.group)
	}
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	loader := NewLoader(flags, groups...)
	path := filepath.Join(t.TempDir(), "tare.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := flags.Parse(append(args, "--config", path)); err != nil {
		t.Fatal(err)
	}
	return loader.Load(func(name string) string { return env[name] })
}

func TestFlagsBeatEnvironmentBeatsFileBeatsDefaults(t *testing.T) {
	c, err := load(t, `
cluster: file
labels: [team, app]
collector: {backfill: 2d, namespaces: [a, b]}
sizing:
  mode: off
  keepGuaranteed: no
prometheus:
  concurrency: 9
  headers: {X-Scope-OrgID: "7"}
`, map[string]string{"TARE_CLUSTER": "env", "TARE_BACKFILL": "36h", "TARE_NAMESPACE": "c"}, "--cluster=flag", "-n", "d", "-n", "e,f")
	if err != nil {
		t.Fatal(err)
	}
	want := Default()
	want.Cluster, want.Labels = "flag", []string{"team", "app"}
	want.Collector.Backfill, want.Collector.Namespaces = 36*time.Hour, []string{"d", "e", "f"}
	want.Sizing.Mode, want.Sizing.KeepGuaranteed = "off", false
	want.Prometheus.Concurrency, want.Prometheus.Headers = 9, map[string]string{"X-Scope-OrgID": "7"}
	if diff := cmp.Diff(want, c, cmp.Comparer(func(a, b *time.Location) bool { return a == b }), cmp.Transformer("", labels.Selector.String)); diff != "" {
		t.Error(diff)
	}
}

func TestAFileMayMergeKeysAndNameTheHomeFolder(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	c, err := load(t, `
postgres: {dataDir: ~/tare}
power:
  performance: &caps {cpuPercent: 90%, gpuPercent: 80}
  eco: {gpuPercent: 50, <<: *caps}
sizing:
  rules:
  - &proxy {container: istio-*, minCPU: 100m}
  - <<: *proxy
    container: linkerd
`, nil)
	if err != nil {
		t.Fatal(err)
	}
	if c.Postgres.DataDir != "/home/me/tare" {
		t.Errorf("the folder is %q", c.Postgres.DataDir)
	}
	if eco := c.Power.Eco; eco.CPUPercent != 90 || eco.GPUPercent != 50 {
		t.Errorf("the eco caps are %+v", eco)
	}
	if r := c.Sizing.Rules[1]; r.Container.String() != "^linkerd$" || r.Settings[model.KeyMinCPU] != "100m" {
		t.Errorf("the second rule is %+v", r)
	}
}

func TestTheCollectorIsOfferedWhatNamesTheLabelsToKeep(t *testing.T) {
	flags := pflag.NewFlagSet("collect", pflag.ContinueOnError)
	loader := NewLoader(flags, GroupCollector)
	if err := flags.Parse([]string{"--labels=team", "--rule={labels: {tier: db}, exclude: true}"}); err != nil {
		t.Fatal(err)
	}
	c, err := loader.Load(func(string) string { return "" })
	if kept := c.KeptKeys(); err != nil || !slices.Contains(kept, "team") || !slices.Contains(kept, "tier") {
		t.Errorf("it keeps %v: %v", kept, err)
	}
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	for _, c := range []struct{ file, arg, want string }{
		{file: "\nsizing:\n  stratgy: peak", want: `:3: unknown key "sizing.stratgy"; the keys here are`},
		{file: "prometheus-url: http://p", want: `did you mean "prometheus.url"?`},
		{file: "cluster: a\ncluster: b", want: "already set on line 1"},
		{file: "cluster: a\n---\ncluster: b", want: "already set on line 1"},
		{file: "sizing: peak", want: "expected keys and values"},
		{file: "cluster: [a]", want: "expected a single value"},
		{file: "a: [", want: "tare.yaml"},
		{file: "collector: {backfill: 7}", want: `collector.backfill: "7" is not a duration`},
		{file: "sizing:\n  rules:\n  - {container: a, minCPU: 1}\n  - {container: b, mincpu: 1}", want: "the rule on line 4: mincpu: unknown key"},
		{file: "collector:\n  namespaces:\n  - shop\n  - null", want: "expected a plain value on line 4"},
		{file: "prometheus:\n  headers:\n    X-Scope-OrgID:", want: "expected a plain value"},
		{file: "power: &a {<<: *a}", want: "contains itself"},
		{arg: "--rule={namespace: 'shop,pay', exclude: true}", want: "can match no namespace"},
		{arg: "--rule={container: istio-.*, exclude: true}", want: "can match no container"},
		{arg: "--rule={image: 'postgres|mysql', exclude: true}", want: "can match no image"},
		{arg: "--rule={container: a}", want: "it sets nothing"},
		{arg: "--rule={minMemory: 512m}", want: `"512m" is not an amount of memory`},
		{arg: "--rule={minCPU: 2, maxCPU: 500m}", want: "is above the most"},
		{arg: "--rule={image: , exclude: true}", want: "expected a single value"},
		{arg: "--webhook-url=http://tare:9443", want: "is not a URL without a path"},
		{arg: "--schedule=61 * * * *", want: `--schedule: "61 * * * *" is not a cron expression`},
		{arg: "--schedule=CRON_TZ=UTC", want: "is not a cron expression"},
		{arg: "--schedule=0 0 30 2 *", want: "never comes"},
		{arg: "--timezone=Mars/Olympus", want: "is not a time zone"},
		{arg: "--mode=aply", want: "is not one of off, recommend, apply"},
		{arg: "--retention=2d", want: "below the least allowed, 8d"},
		{arg: "--prometheus-selector=cluster=prod", want: "values need quotes"},
		{arg: "--prometheus-url=ftp://me:hunter2@p", want: "is not a URL"},
		{arg: "--prometheus-header=Bearer hunter2", want: `"Name: value"`},
		{arg: "--prometheus-password=hunter2", want: "needs --prometheus-username"},
		{arg: "--prometheus-cert-file=c", want: "go together"},
	} {
		_, err := load(t, c.file, nil, c.arg)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q %q: got %v, want an error with %q and no credential", c.file, c.arg, err, c.want)
		}
	}
}

func TestScheduleFollowsTheZoneUnlessItNamesOne(t *testing.T) {
	tokyo, _ := time.LoadLocation("Asia/Tokyo")
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for expression, hour := range map[string]int{"0 3 * * *": 18, "CRON_TZ=UTC 0 3 * * *": 3} {
		s, err := ParseSchedule(expression, tokyo)
		if err != nil || s.Next(noon).UTC().Hour() != hour {
			t.Errorf("%q does not next run at %d UTC: %v", expression, hour, err)
		}
	}
}
