package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tare-k8s/tare/internal/cli/explain"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestExplain(t *testing.T) {
	end := time.Date(2025, 6, 11, 14, 20, 0, 0, time.UTC)
	var f fixture
	f.bigNode(end)
	f.slowStarter("orders", end, 30*time.Second, 7*time.Second, true)
	const zone = "--timezone=Europe/Paris"
	prom, database, s := recommended(t, f, end, zone)
	err := s.RecordActions(t.Context(), []model.Action{{
		At: end.Add(time.Minute), Type: "resize", Outcome: model.OutcomeApplied, Pod: "orders-0", Container: "app",
		Workload: model.Workload{Namespace: "shop", Kind: "StatefulSet", Name: "orders"},
		Before:   model.Size{Requests: model.Resources{CPU: 3000}}.Values(), After: model.Size{Requests: model.Resources{CPU: 50}}.Values(),
	}})
	if err != nil {
		t.Fatal(err)
	}
	stored := "--database-url=" + database

	t.Run("the text has the run's steps and settings, not the command's", func(t *testing.T) {
		text := testenv.Tare(t, "explain", "shop/orders", stored, "--timezone=Asia/Tokyo")
		for _, want := range []string{
			"STALE: the latest run is", "CPU request 3000m 3000m 2000m 499m", "Same hour 50m 200Mi", "(Europe/Paris)",
			"so a new pod requests 2000m", "as declared: none is lowered or added", "Rule startup_cpu:",
			"may not show the newest actions", "orders-0 on n1", "base 50m + 449m up to the history's highest", "resize applied orders-0 app: cpu request 3 → 50m",
		} {
			if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
				t.Errorf("no %q in:\n%s", want, text)
			}
		}
	})

	t.Run("Prometheus alone gives the same, without actions", func(t *testing.T) {
		read := func(args ...string) (x explain.Explanation) {
			text := testenv.Tare(t, append([]string{"explain", "shop/sts/orders", "-c", "app", "-o", "json"}, args...)...)
			if err := json.Unmarshal([]byte(text), &x); err != nil {
				t.Fatal(err)
			}
			return x
		}
		// The flag beats a database that only the settings name.
		settings := filepath.Join(t.TempDir(), "tare.yaml")
		if err := os.WriteFile(settings, []byte("database: {url: '"+database+"'}"), 0o600); err != nil {
			t.Fatal(err)
		}
		direct := []string{"--config", settings, "--prometheus-url", prom.URL, "--at", end.Format(time.RFC3339), zone}
		want, got, own := read(stored), read(append(direct, "-A")...), read(direct...)
		if !slices.Equal(own.Namespaces, []string{"shop"}) || !cmp.Equal(own.Containers[0].Steps, want.Containers[0].Steps) {
			t.Errorf("from its own namespace: %+v", own)
		}
		if len(want.Actions) != 1 || len(want.Containers) != 1 || len(want.Pods) != 1 {
			t.Errorf("got %+v", want)
		}
		want.Actions, want.Stale = nil, nil
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(explain.Explanation{}, explain.Container{}, explain.PodContainer{})); diff != "" {
			t.Error(diff)
		}
	})

	for _, c := range []struct {
		args []string
		exit int
		want string
	}{
		{[]string{"shop/order", stored}, 1, "did you mean shop/StatefulSet/orders?"},
		{[]string{"shop/orders", stored, "--cluster=other"}, 1, `no run for cluster "other"`},
		{[]string{"shop/orders", stored, "--at=2025-06-11T00:00:00Z"}, 2, "only the latest run"},
		{[]string{"orders", stored}, 2, "NAMESPACE/WORKLOAD"},
		{[]string{"shop/orders"}, 2, "--database-url or --prometheus-url"},
		{nil, 2, "name one workload"},
	} {
		p := testenv.StartTare(t, append([]string{"explain"}, c.args...)...)
		if exit := p.Wait(); exit != c.exit || !strings.Contains(p.Stderr(), c.want) {
			t.Errorf("exit %d and %q, want %d and %q", exit, p.Stderr(), c.exit, c.want)
		}
	}
}
