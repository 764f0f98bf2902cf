package recommending

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/internal/store/localpg"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	clusterName = "bench"
	// interval is that of the default schedule.
	interval = 5 * time.Minute
)

// now is the time of the measured run: half past, when the hour under way has its mean length.
var (
	now       = time.Date(2026, 1, 14, 12, 30, 0, 0, time.UTC)
	thisHour  = now.Truncate(time.Hour)
	weekAgo   = thisHour.Add(-7*day - time.Hour)
	fortnight = thisHour.Add(-14 * day)
)

// cluster is a fleet with a database server of its own.
type cluster struct {
	*fleet
	rig    rig.Rig
	server *localpg.Server
	store  *store.Store
	conn   *pgx.Conn
}

func withCluster(ctx context.Context, r rig.Rig, containers int, use func(*cluster) error) (err error) {
	c := &cluster{fleet: newFleet(containers, fortnight, now), rig: r}
	if c.server, err = testenv.StartPostgres(ctx, filepath.Join(r.Dir, fmt.Sprint(containers))); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.server.Stop()) }()
	if c.store, err = store.Open(ctx, c.server.URL(), clusterName, nil); err != nil {
		return err
	}
	defer c.store.Close()
	if c.conn, err = pgx.Connect(ctx, c.server.URL()); err != nil {
		return err
	}
	defer c.conn.Close(ctx)
	return use(c)
}

// settle brings the database to where a cluster's is just before a run: a week collected, and an earlier run published.
func (c *cluster) settle(ctx context.Context) error {
	var watermark time.Time
	collect := func(from, to time.Time) func() error {
		return func() error {
			b := c.batch(watermark, model.Span{From: from, To: to})
			watermark = to
			return c.store.Write(ctx, b)
		}
	}
	lastHour, lastRun := thisHour.Add(-time.Hour), now.Add(-interval)
	return inTurn(
		func() error { return c.store.Migrate(ctx) },
		// One early minute registers every series.
		collect(fortnight.Add(-time.Minute), fortnight),
		func() error { return c.loadSummaries(ctx, weekAgo, lastHour) },
		collect(lastHour, lastRun),
		func() error { return c.store.WriteInventory(ctx, c.Inventory) },
		func() error {
			run := store.Run{At: lastRun.Add(-interval), Strategy: config.StrategyCalibrated}
			return c.store.Recommend(ctx, run, func(context.Context) (model.Decisions, error) {
				return model.Decisions{State: model.State{Calibration: c.calibration(run.Strategy, run.At)}}, nil
			})
		},
		func() error { _, err := c.recommend(ctx, lastRun); return err },
		collect(lastRun, now),
		c.tidy(ctx),
	)
}

// tidy does at once what PostgreSQL would do in the background, so that none of it falls into a measurement.
func (c *cluster) tidy(ctx context.Context) func() error {
	return func() error { return inTurn(c.exec(ctx, `VACUUM ANALYZE`), c.exec(ctx, `CHECKPOINT`)) }
}

func (c *cluster) exec(ctx context.Context, sql string, args ...any) func() error {
	return func() error {
		if _, err := c.conn.Exec(ctx, sql, args...); err != nil {
			return fmt.Errorf("%.60s: %w", sql, err)
		}
		return nil
	}
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
