// Package storing measures the database: the bytes that a sample costs, and the time that a large cluster's minute takes.
package storing

import (
	"context"
	"errors"
	"fmt"
	"maps"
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

const day = 24 * time.Hour

// lastHour is the start of the hour in which both measurements end.
var lastHour = time.Date(2026, 1, 14, 15, 0, 0, 0, time.UTC)

// Measure gives bytes_per_sample, minute_seconds and sealing_minute_seconds.
func Measure(ctx context.Context, r rig.Rig) (rig.Figures, error) {
	figures := rig.Figures{}
	for i, measure := range []func(*database, context.Context) (rig.Figures, error){(*database).measureSize, (*database).measureMinutes} {
		err := withDatabase(ctx, r, fmt.Sprint(i), func(db *database) error {
			some, err := measure(db, ctx)
			maps.Copy(figures, some)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return figures, nil
}

// database is a server with the default settings, fsync included, and a cluster that is written to it.
type database struct {
	rig.Rig
	url       string
	store     *store.Store
	conn      *pgx.Conn
	cluster   *cluster
	watermark time.Time
}

func withDatabase(ctx context.Context, r rig.Rig, name string, use func(*database) error) (err error) {
	program, err := testenv.Tool("postgres")
	if err != nil {
		return err
	}
	server, err := localpg.Start(ctx, localpg.Options{BinDir: filepath.Dir(program), DataDir: filepath.Join(r.Dir, name)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	db := &database{Rig: r, url: server.URL()}
	if db.store, err = store.Open(ctx, db.url, config.Default().Cluster, nil); err != nil {
		return err
	}
	defer db.store.Close()
	if db.conn, err = pgx.Connect(ctx, db.url); err != nil {
		return err
	}
	defer db.conn.Close(ctx)
	if err := db.store.Migrate(ctx); err != nil {
		return err
	}
	return use(db)
}

// collect stores the minutes up to a time as a collector's pass does, and gives what storing them cost.
func (db *database) collect(ctx context.Context, to time.Time, withInventory bool) (rig.Cost, error) {
	batch := db.cluster.advance(to)
	batch.After, db.watermark = db.watermark, to
	var inventory model.Inventory
	if withInventory {
		inventory = db.cluster.inventory()
	}
	before, err := db.cpuUsed()
	began := time.Now()
	if err == nil {
		_, err = db.store.Claim(ctx)
	}
	if err == nil && withInventory {
		err = db.store.WriteInventory(ctx, inventory)
	}
	if err == nil {
		err = db.store.Write(ctx, batch)
	}
	cost := rig.Cost{Wall: time.Since(began)}
	after, unread := db.cpuUsed()
	cost.CPU = after - before
	return cost, errors.Join(err, unread)
}

// cpuUsed is that of this process and of the server.
func (db *database) cpuUsed() (time.Duration, error) {
	own, unread := rig.OwnCPU()
	server, err := rig.DatabaseCPU(db.conn)
	return own + server, errors.Join(unread, err)
}

// countSamples counts through the public view, and checks that against what was generated since the oldest hour there.
func (db *database) countSamples(ctx context.Context) (stored int, oldest time.Time, err error) {
	if err := db.conn.QueryRow(ctx, `SELECT sum(memory_samples), min(hour) FROM tare.usage_hourly`).Scan(&stored, &oldest); err != nil {
		return 0, oldest, err
	}
	if want := db.cluster.samplesSince(oldest); stored != want {
		return 0, oldest, fmt.Errorf("the database holds %d samples since %v, and %d were written", stored, oldest, want)
	}
	return stored, oldest, nil
}
