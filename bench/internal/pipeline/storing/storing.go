// Package storing measures the database: the bytes that a sample costs, and the time that a large cluster's minute takes.
package storing

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
)

const (
	day      = 24 * time.Hour
	psiShare = 0.75
)

// lastHour is the start of the hour in which both measurements end.
var lastHour = time.Date(2026, 1, 14, 15, 0, 0, 0, time.UTC)

// Measure gives bytes_per_sample, bytes_per_sample_13_months, minute_seconds and sealing_minute_seconds.
func Measure(ctx context.Context, r rig.Rig) error {
	r.Fsync = true
	if err := r.WithDatabase(ctx, func(db *rig.Database) error { return measureSize(ctx, db) }); err != nil {
		return err
	}
	return r.WithDatabase(ctx, func(db *rig.Database) error { return measureMinutes(ctx, db) })
}

// cluster is a fleet that is written to a database.
type cluster struct {
	*rig.Database
	fleet *sim.Fleet
	// now is how far it has been written, and watermark the same once there is one.
	now, watermark time.Time
	// actions counts those that were drawn from random.
	actions int
	random  *rand.Rand
}

func newCluster(db *rig.Database, containers int, from time.Time) *cluster {
	return &cluster{Database: db, now: from, random: rand.New(rand.NewPCG(1, 1)), fleet: sim.Shape{
		Containers: containers, Nodes: containers/33 + 1, Namespaces: max(containers/200, 1), DaemonSets: 1,
		Replicas: []int{1, 1, 1, 1, 1, 2, 2, 3, 4, 10}, Sidecars: 1.0 / 3, PSI: psiShare,
		From: from, To: lastHour.Add(time.Hour), PodLife: 3 * day,
	}.Fleet()}
}

// collect stores the minutes up to a time as a collector's pass does, and gives what storing them cost.
func (c *cluster) collect(ctx context.Context, to time.Time, withInventory bool) (rig.Cost, error) {
	batch := c.fleet.Batch(model.Span{From: c.now, To: to})
	batch.After, c.watermark, c.now = c.watermark, to, to
	var inventory model.Inventory
	if withInventory {
		inventory = c.fleet.Inventory(to)
	}
	return c.Time(func() error {
		_, err := c.Store.Claim(ctx)
		if withInventory {
			err = errors.Join(err, c.Store.WriteInventory(ctx, inventory))
		}
		return errors.Join(err, c.Store.Write(ctx, batch))
	})
}

// countSamples counts through the public view, and checks that against what was generated since the oldest hour there.
func (c *cluster) countSamples(ctx context.Context) (stored int, oldest time.Time, err error) {
	if err := c.Conn.QueryRow(ctx, `SELECT sum(memory_samples), min(hour) FROM tare.usage_hourly`).Scan(&stored, &oldest); err != nil {
		return 0, oldest, err
	}
	if want := c.fleet.Containers() * (model.Span{From: oldest, To: c.now}).Minutes(); stored != want {
		return 0, oldest, fmt.Errorf("the database holds %d samples since %v, and %d were written", stored, oldest, want)
	}
	return stored, oldest, nil
}
