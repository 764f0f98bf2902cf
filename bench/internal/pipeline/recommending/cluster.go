package recommending

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
)

const (
	day = 24 * time.Hour
	// interval is that of the default schedule.
	interval = 5 * time.Minute
)

var (
	// now is the time of the measured run: half past, when the hour under way has its mean length.
	now      = time.Date(2026, 1, 14, 12, 30, 0, 0, time.UTC)
	thisHour = now.Truncate(time.Hour)
	lastHour = thisHour.Add(-time.Hour)
	// kept is the history that a run reads, and oldest its start.
	kept   = config.Default().Database.Retention
	oldest = thisHour.Add(-kept)
)

// cluster is a fleet with a database of its own.
type cluster struct {
	*rig.Database
	fleet *sim.Fleet
	// pods has those that were replaced too, and series their containers.
	pods   []sim.Pod
	series []model.Series
}

func newCluster(db *rig.Database, containers int) *cluster {
	c := &cluster{Database: db, fleet: sim.Shape{
		Containers: containers, Nodes: containers * 3 / 100, Namespaces: max(containers/250, 4), DaemonSets: 3,
		Replicas:     []int{1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 6, 8, 25},
		StatefulSets: 0.1, Sidecars: 1.0 / 3, Guaranteed: 0.1, HPAs: 0.1, PSI: 1, Applied: 0.5,
		From: oldest, To: lastHour.Add(-time.Hour), PodLife: 7 * day,
	}.Fleet()}
	c.pods = slices.Collect(c.fleet.Pods(oldest, now))
	for _, p := range c.pods {
		c.series = append(c.series, p.Series()...)
	}
	return c
}

// inventory has a label on every controller, so that each is stored.
func (c *cluster) inventory() model.Inventory {
	inventory := c.fleet.Inventory(now)
	for _, w := range c.fleet.Workloads {
		team := model.Meta{Labels: map[string]string{sim.TeamLabel: w.Namespace}}
		inventory.Owners = append(inventory.Owners, model.Owner{Namespace: w.Namespace, Ref: model.Ref{Kind: string(w.Kind), Name: w.Name}, Meta: team})
	}
	return inventory
}

// settle brings the database to where a cluster's is just before a run: all the history collected, and an earlier run published.
func (c *cluster) settle(ctx context.Context) error {
	// One early minute registers every series.
	early := model.Batch{Span: model.Span{From: oldest.Add(-time.Minute), To: oldest}, Series: slices.Clone(c.series)}
	for i := range early.Series {
		early.Series[i].Samples = []model.Sample{{CPU: 1, Memory: 1}}
	}
	collect := func(watermark, from, to time.Time) func() error {
		return func() error {
			b := c.fleet.Batch(model.Span{From: from, To: to})
			b.After = watermark
			return c.Store.Write(ctx, b)
		}
	}
	lastRun := now.Add(-interval)
	return inTurn(
		func() error { return c.Store.Write(ctx, early) },
		func() error { return c.loadSummaries(ctx, oldest, lastHour) },
		collect(oldest, lastHour, lastRun),
		func() error { return c.Store.WriteInventory(ctx, c.inventory()) },
		func() error { _, err := c.recommend(ctx, lastRun); return err },
		collect(lastRun, lastRun, now),
		c.tidy(ctx),
	)
}

// tidy does at once what PostgreSQL would do in the background, so that none of it falls into a measurement.
func (c *cluster) tidy(ctx context.Context) func() error {
	return func() error { return inTurn(c.exec(ctx, `VACUUM ANALYZE`), c.exec(ctx, `CHECKPOINT`)) }
}

func (c *cluster) exec(ctx context.Context, sql string, args ...any) func() error {
	return func() error {
		if _, err := c.Conn.Exec(ctx, sql, args...); err != nil {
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
