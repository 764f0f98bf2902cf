package e2e_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/test/testenv"
)

// in moves the series to another namespace.
func (f fixture) in(namespace string) fixture {
	for _, s := range f {
		s.Labels["namespace"] = namespace
	}
	return f
}

// The time is the real one, since only the newest minutes are waited for.
func TestANamespaceWithoutPodsGetsTheSizesOfAWholeScan(t *testing.T) {
	end := time.Now().UTC().Truncate(time.Minute).Add(10 * time.Minute)
	const days = 4
	steady := func(v float64) func(time.Time) float64 { return func(time.Time) float64 { return v } }
	var f, jobs, naps fixture
	f.bigNode(end)
	f.pod(fixturePod{"web-0", "StatefulSet", "web", "Running", end.AddDate(0, 0, -days), end, time.Minute, steady(0.1), steady(100 * mib), nil}, end)
	for day := range days {
		to := end.AddDate(0, 0, -day).Add(-5 * time.Hour)
		from, job := to.Add(-2*time.Hour), fmt.Sprint("nightly-", day)
		jobs.pod(fixturePod{job + "-x", "Job", job, "Running", from, to, time.Minute, steady(0.5), steady(300 * mib), nil}, to)
		jobs.state("kube_job_owner", from, to, 1, "namespace", "shop", "job_name", job, "owner_kind", "CronJob", "owner_name", "nightly", "owner_is_controller", "true")
		naps.pod(fixturePod{fmt.Sprint("preview-1-", day), "ReplicaSet", "preview-1", "Running", from, to, time.Minute, steady(0.2), steady(200 * mib), nil}, to)
	}
	naps.state("kube_replicaset_owner", end.AddDate(0, 0, -days), end, 1,
		"namespace", "shop", "replicaset", "preview-1", "owner_kind", "Deployment", "owner_name", "preview", "owner_is_controller", "true")
	prom := testenv.Prometheus(t)
	prom.Load(t, slices.Concat(f, jobs.in("nightly"), naps.in("preview")))
	scan := func(args ...string) rows {
		all := parseRows(t, testenv.Tare(t, append([]string{"scan", "--prometheus-url", prom.URL, "--backfill", "5d", "-o", "json"}, args...)...))
		for _, row := range all {
			// Money is a mean since the first sample that was read, and a saving takes the whole cluster.
			maps.DeleteFunc(row, func(column string, _ any) bool {
				return column == "computed_at" || strings.HasPrefix(column, "monthly_")
			})
		}
		return all
	}
	whole := scan()
	for _, name := range []string{"nightly", "preview"} {
		if whole[name]["status"] != "ok" {
			t.Fatalf("the fixture was not read as meant: %v", whole[name])
		}
		if diff := cmp.Diff(rows{name: whole[name]}, scan("-n", name)); diff != "" {
			t.Errorf("namespace %s alone (-whole +alone):\n%s", name, diff)
		}
	}
}
