package recommender_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRunsFollowTheScheduleInItsZoneAndOutliveAFailure(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	url, log := testenv.Database(t), slog.New(slog.DiscardHandler)
	s, err := store.Open(ctx, url, "c", log)
	must(t, err)
	defer s.Close()
	must(t, s.Migrate(ctx))
	cfg := config.Default()
	cfg.Recommender.Schedule = "0 9 * * *"
	cfg.Sizing.Zone, _ = time.LoadLocation("America/New_York")
	start := time.Date(2026, 3, 7, 12, 0, 0, 0, time.UTC)
	clock := clocktesting.NewFakeClock(start)

	done := make(chan error)
	go func() { done <- recommender.New(s, &cfg, clock, log, nil).Run(ctx) }()
	testenv.Eventually(t, "the first run", clock.HasWaiters)
	must(t, s.Write(ctx, model.Batch{Span: model.Span{From: start.Add(-time.Hour), To: start}}))
	// Clocks go forward in the night between the two scheduled runs.
	for range 26 {
		clock.Step(time.Hour)
		testenv.Eventually(t, "the wait for the next run", clock.HasWaiters)
	}
	stop()
	must(t, <-done)

	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer func() { _ = conn.Close(t.Context()) }()
	rows, _ := conn.Query(t.Context(), `SELECT to_char(computed_at AT TIME ZONE 'UTC', 'DD HH24 ') || status FROM tare.runs ORDER BY computed_at`)
	got, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(t, err)
	if diff := cmp.Diff([]string{"07 12 failed", "07 14 succeeded", "08 13 succeeded"}, got); diff != "" {
		t.Error(diff)
	}
}

var nine = time.Date(2025, 3, 3, 9, 0, 0, 0, time.UTC)

func migrated(t *testing.T) (url string, s *store.Store) {
	t.Helper()
	url = testenv.Database(t)
	s, err := store.Open(t.Context(), url, "c", nil)
	must(t, err)
	t.Cleanup(s.Close)
	must(t, s.Migrate(t.Context()))
	return url, s
}

func once(t *testing.T, s *store.Store, now, at time.Time) error {
	return recommender.New(s, new(config.Default()), clocktesting.NewFakeClock(now), slog.New(slog.DiscardHandler), nil).Once(t.Context(), at)
}

func TestSavingsStopWithTheCollector(t *testing.T) {
	url, s := migrated(t)
	collect := func(namespace string, after, to time.Time) {
		t.Helper()
		shard, room := s.Shard(namespace, []string{namespace}), model.Resources{CPU: model.Core, Memory: model.GiB}
		must(t, shard.WriteInventory(t.Context(), model.Inventory{
			At: to, Nodes: []model.Node{{Name: "n", Allocatable: room}},
			Pods: []model.Pod{{Namespace: namespace, Name: "p", Node: "n", Phase: model.Running, Containers: []model.Container{{Name: "app"}}}},
		}))
		must(t, shard.Write(t.Context(), model.Batch{After: after, Span: model.Span{From: to.Add(-time.Minute), To: to}}))
	}
	expect := func(at time.Time, want string) {
		t.Helper()
		must(t, once(t, s, at, at))
		const minutes = `SELECT string_agg(namespace || ' ' || round(replica_hours * 60), ', ' ORDER BY namespace) FROM tare.savings`
		if got := testenv.Query[string](t, url, minutes); got != want {
			t.Errorf("at %v, the minutes booked are %q, want %q", at, got, want)
		}
	}
	after := func(minutes time.Duration) time.Time { return nine.Add(minutes * time.Minute) }

	collect("a", time.Time{}, nine)
	collect("b", time.Time{}, nine)
	expect(nine, "a 1, b 1")
	// The collector of b stops, and then that of a, which comes back.
	collect("a", nine, after(20))
	expect(after(20), "a 21, b 1")
	expect(after(40), "a 21, b 1")
	collect("a", after(20), after(45))
	expect(after(45), "a 26, b 1")
}
