//go:build faults

package faults_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/test/testenv"
)

// What the collector fills, and what the recommender does. Runs and actions are logs of attempts, so faults show in them.
var (
	usageViews = []string{"clusters", "usage_hourly", "node_power"}
	planViews  = []string{
		"workload_recommendations", "pod_recommendations", "node_recommendations", "recommendation_history", "savings", "power_plan",
	}
)

// sameViews compares every column but run_id, since a killed run uses a number up.
func sameViews(t *testing.T, got, undisturbed string, views ...[]string) {
	t.Helper()
	for _, view := range slices.Concat(views...) {
		rows := `SELECT array(SELECT (to_jsonb(v) - 'run_id')::text FROM tare.` + view + ` v ORDER BY 1)`
		want := testenv.Query[[]string](t, undisturbed, rows)
		if len(want) == 0 {
			t.Fatalf("tare.%s is empty, so comparing it shows nothing", view)
		}
		if diff := cmp.Diff(want, testenv.Query[[]string](t, got, rows)); diff != "" {
			t.Fatalf("tare.%s (-undisturbed +got):\n%.4000s", view, diff)
		}
	}
}

// halves is one statement, as a dashboard's query is. It names the views that disagree with the latest run or the watermark.
const halves = `
	WITH run AS (
		SELECT computed_at, workloads, pods, nodes FROM tare.runs WHERE status = 'succeeded' ORDER BY id DESC LIMIT 1),
	seen (view, expected, present, current) AS (
		SELECT 'workload_recommendations', (SELECT workloads FROM run), count(*), count(*) FILTER (WHERE computed_at = (SELECT computed_at FROM run))
		FROM tare.workload_recommendations UNION ALL
		SELECT 'pod_recommendations', (SELECT pods FROM run), count(*), count(*) FILTER (WHERE computed_at = (SELECT computed_at FROM run))
		FROM tare.pod_recommendations UNION ALL
		SELECT 'node_recommendations', (SELECT nodes FROM run), count(*), count(*) FILTER (WHERE computed_at = (SELECT computed_at FROM run))
		FROM tare.node_recommendations UNION ALL
		SELECT 'power_plan', (SELECT nodes FROM run), count(*), count(*) FILTER (WHERE computed_at = (SELECT computed_at FROM run))
		FROM tare.power_plan)
	SELECT array(
		SELECT view FROM seen WHERE present <> coalesce(expected, 0) OR current <> present UNION
		SELECT 'recommendation_history' FROM tare.recommendation_history
		WHERE run_id NOT IN (SELECT id FROM tare.runs WHERE status = 'succeeded') UNION
		SELECT 'node_power' WHERE (SELECT max(minute) FROM tare.node_power) IS DISTINCT FROM (SELECT max(collected_through) FROM tare.clusters))`

// watchForHalves reads a migrated database until stop, which returns the number of readings.
func watchForHalves(t *testing.T, database string) (stop func() int) {
	conn, err := pgx.Connect(t.Context(), database)
	must(t, err)
	watching, cancel := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	readings := 0
	reader.Go(func() {
		defer conn.Close(context.Background())
		for ; watching.Err() == nil; time.Sleep(25 * time.Millisecond) {
			var views []string
			if err := conn.QueryRow(context.Background(), halves).Scan(&views); err != nil || len(views) > 0 {
				t.Errorf("a reader saw half a run in %v (error: %v)", views, err)
				return
			}
			readings++
		}
	})
	stop = func() int {
		cancel()
		reader.Wait()
		return readings
	}
	t.Cleanup(func() { stop() })
	return stop
}
