package store

import (
	"context"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

const day = 24 * 60

func TestPruneCountsBackFromEachClustersWatermark(t *testing.T) {
	a := migrated(t)
	b := a.as("b")
	must(t, a.Prune(t.Context(), oneDay))
	for _, s := range []*Store{a, b} {
		old := steady(0, day, "gone", "kept")
		old.Gaps = []model.Span{{From: t0, To: minute(1)}}
		old.Nodes = []model.NodeSample{{Node: "n", Minute: minute(1)}}
		old.OOMKills = []model.OOMKill{{At: minute(1)}}
		old.Startups = []model.Startup{{SeriesKey: old.Series[1].SeriesKey, At: minute(1), CPU: 1}}
		old.LimitUse = []model.LimitUse{{SeriesKey: old.Series[1].SeriesKey, Hour: t0, Unreclaimable: 1}}
		must(t, s.Write(t.Context(), old))
		must(t, s.Write(t.Context(), steady(day, 3*day+120, "kept")))
		must(t, s.Write(t.Context(), steady(3*day+120, 3*day+125, "kept", "new")))
		must(t, s.RecordActions(t.Context(), []model.Action{{At: t0}, {At: minute(3 * day)}}))
	}
	untouched := read(t, b, t0, minute(90))
	chunks := func(want string) {
		t.Helper()
		if testenv.Timescale() {
			expect(t, a, `SELECT count(*) FROM timescaledb_information.chunks WHERE hypertable_name = 'hourly_samples'`, want)
		}
	}

	must(t, a.Prune(t.Context(), oneDay))
	expect(t, a, `SELECT cluster, min(hour)::timestamp, count(*) FROM tare.usage_hourly GROUP BY 1 ORDER BY 1`,
		`(a,"2024-03-03 02:00:00",26)`, `(b,"2024-03-01 00:00:00",100)`)
	expect(t, a, `SELECT cluster_id, count(*) FROM tare_private.hourly_samples GROUP BY 1 ORDER BY 1`, "(1,24)", "(2,98)")
	expect(t, a, `SELECT pod FROM tare_private.series WHERE cluster_id = 1 ORDER BY 1`, "(kept)", "(new)")
	expect(t, a, `SELECT cluster FROM tare.node_power UNION ALL SELECT cluster FROM tare.collection_gaps
		UNION ALL SELECT cluster FROM tare_private.oom_kills`, "(b)", "(b)", "(b)")
	expect(t, a, `SELECT cluster_id FROM tare_private.startups`, "(2)")
	expect(t, a, `SELECT cluster_id FROM tare_private.limit_use`, "(2)")
	expect(t, a, `SELECT cluster FROM tare.actions ORDER BY 1`, "(a)", "(b)", "(b)")
	expect(t, a, `SELECT cluster FROM tare.action_counts ORDER BY 1`, "(a)", "(b)", "(b)")
	same(t, "the other cluster", untouched, read(t, b, t0, minute(90)))
	chunks("(4)")

	must(t, b.Prune(t.Context(), 2*oneDay))
	expect(t, a, `SELECT min(hour)::timestamp FROM tare.usage_hourly WHERE cluster = 'b'`, `("2024-03-02 02:00:00")`)
	chunks("(3)")

	if a.Prune(t.Context(), 0) == nil {
		t.Error("pruned with nothing to keep")
	}
}

func TestPruneKeepsWhatStillHolds(t *testing.T) {
	s := migrated(t)
	for _, s := range []*Store{s, s.as("b")} {
		publish(t, s, t0.AddDate(0, -14, 0), sized(400, "web", "gone"))
		publish(t, s, t0.AddDate(0, -12, 0).Add(2*time.Hour), sized(500, "web"))
		publish(t, s, t0.AddDate(0, -12, 0).Add(3*time.Hour), sized(500, "web"))
		must(t, s.Write(t.Context(), steady(0, 1, "p")))
	}
	must(t, s.Prune(t.Context(), 14*oneDay))
	expect(t, s, `SELECT id FROM tare.runs WHERE cluster = 'a'`, "(3)")
	expect(t, s, `SELECT workload, cpu_request_millicores FROM tare.recommendation_history WHERE cluster = 'a'`, "(web,500)")
	expect(t, s, `SELECT workload FROM tare_private.subjects WHERE cluster = 'a'`, "(web)")
	expect(t, s, `SELECT day FROM tare.savings WHERE cluster = 'a'`, "(2023-03-01)")
	expect(t, s, `SELECT (SELECT count(*) FROM tare.runs WHERE cluster = 'b'), (SELECT count(*) FROM tare.savings WHERE cluster = 'b'),
		(SELECT count(*) FROM tare.recommendation_history WHERE cluster = 'b')`, "(3,3,3)")
}

func TestPruneKeepsTheSizeInForceAtTheCutoff(t *testing.T) {
	s := migrated(t)
	publish(t, s, minute(-3*day), sized(300, "web", "gone"))
	publish(t, s, minute(-2*day), sized(400, "web", "gone"))
	publish(t, s, minute(-2), sized(500, "web", "gone"))
	publish(t, s, minute(-1), sized(500, "web"))
	must(t, s.Write(t.Context(), steady(0, 1, "p")))
	must(t, s.Prune(t.Context(), oneDay))
	expect(t, s, `SELECT workload, cpu_request_millicores FROM tare.recommendation_history ORDER BY 1, 2`,
		"(gone,400)", "(gone,500)", "(web,400)", "(web,500)")
}

func TestARetiredClusterKeepsOnlyItsOwnChunks(t *testing.T) {
	live := migrated(t)
	for cluster, end := range map[*Store]int{live: 6 * day, live.as("retired"): 2 * day} {
		b := steady(0, end, "p")
		b.Nodes = []model.NodeSample{{Node: "n", Minute: minute(end)}}
		must(t, cluster.Write(t.Context(), b))
	}
	must(t, live.as("retired").Prune(t.Context(), oneDay))
	must(t, live.Prune(t.Context(), oneDay))
	expect(t, live, `SELECT cluster, min(hour)::date, count(*) FROM tare.usage_hourly GROUP BY 1 ORDER BY 1`,
		"(a,2024-03-06,24)", "(retired,2024-03-02,24)")
	expect(t, live, `SELECT cluster FROM tare.node_power ORDER BY 1`, "(a)", "(retired)")
	if testenv.Timescale() {
		// The retired cluster's last minute is named by the start of the 3rd.
		expect(t, live, `SELECT range_start::date FROM timescaledb_information.chunks WHERE hypertable_name = 'hourly_samples' ORDER BY 1`,
			"(2024-03-02)", "(2024-03-03)", "(2024-03-06)")
	}
}

func TestPruneDoesNotWaitForAFrozenPublication(t *testing.T) {
	s := migrated(t)
	publish(t, s, t0, sized(400, "web"))
	publish(t, s, minute(1), sized(500, "web"))
	must(t, s.Write(t.Context(), steady(0, 2*day, "p")))
	frozen, err := s.pool.Begin(t.Context())
	must(t, err)
	defer frozen.Rollback(t.Context())
	must(t, (&publication{tx: frozen, cluster: s.cluster, at: minute(2), decisions: &model.Decisions{}}).document(t.Context()))

	const left = `SELECT (SELECT count(*) FROM tare.usage_hourly), (SELECT count(*) FROM tare.runs)`
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, s.Prune(ctx, oneDay))
	expect(t, s, left, "(24,2)")
	must(t, frozen.Rollback(ctx))
	must(t, s.Prune(ctx, oneDay))
	expect(t, s, left, "(24,1)")
}

func TestTheIDOfAPrunedSeriesIsUsedAgain(t *testing.T) {
	s := migrated(t)
	must(t, s.Write(t.Context(), steady(0, 60, "first")))
	exec(t, s, `ALTER TABLE tare_private.series ALTER id RESTART WITH 2147483647`)
	must(t, s.Write(t.Context(), steady(60, 180, "last")))
	must(t, s.Prune(t.Context(), time.Hour))
	must(t, s.Write(t.Context(), steady(180, 181, "next")))
	expect(t, s, `SELECT id, pod FROM tare_private.series ORDER BY 1`, "(1,next)", "(2147483647,last)")
	expect(t, s, `SELECT pod, count(*) FROM tare.usage_hourly GROUP BY 1 ORDER BY 1`, "(last,1)", "(next,1)")
}

func TestPruningHeedsTheLongestRetentionThatWasGiven(t *testing.T) {
	s := migrated(t)
	must(t, s.Write(t.Context(), steady(0, 5*60, "p")))
	const hours = `SELECT count(*) FROM tare.usage_hourly`
	must(t, s.Retain(t.Context(), oneDay))
	must(t, s.Prune(t.Context(), time.Hour))
	expect(t, s, hours, "(5)")
	must(t, s.Retain(t.Context(), 2*time.Hour))
	must(t, s.Prune(t.Context(), time.Hour))
	expect(t, s, hours, "(2)")
}
