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
	"github.com/tare-k8s/tare/internal/testenv"
	"github.com/tare-k8s/tare/recommender"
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
