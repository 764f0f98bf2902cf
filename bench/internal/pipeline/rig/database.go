package rig

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/internal/store/localpg"
	"github.com/tare-k8s/tare/test/testenv"
)

// Database is a Rig with a migrated PostgreSQL of its own. Store is that of the default cluster.
type Database struct {
	Rig
	URL   string
	Store *store.Store
	Conn  *pgx.Conn
}

// WithDatabase starts one for as long as use takes.
func (r Rig) WithDatabase(ctx context.Context, use func(*Database) error) (err error) {
	program, err := testenv.Tool("postgres")
	if err != nil {
		return err
	}
	dir := filepath.Join(r.Dir, "postgres")
	server, err := localpg.Start(ctx, localpg.Options{BinDir: filepath.Dir(program), DataDir: dir, Volatile: !r.Fsync})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop(), os.RemoveAll(dir)) }()
	db := &Database{Rig: r, URL: server.URL()}
	if db.Store, err = store.Open(ctx, db.URL, config.Default().Cluster, slog.New(slog.DiscardHandler)); err != nil {
		return err
	}
	defer db.Store.Close()
	if db.Conn, err = pgx.Connect(ctx, db.URL); err != nil {
		return err
	}
	defer db.Conn.Close(ctx)
	if err := db.Store.Migrate(ctx); err != nil {
		return err
	}
	return use(db)
}

// Time measures work that is done in this process and in the database.
func (db *Database) Time(work func() error) (Cost, error) {
	before, unread := db.used()
	began := time.Now()
	err := work()
	wall := time.Since(began)
	after, unreadAfter := db.used()
	return Cost{Wall: wall, CPU: after.CPU - before.CPU, DatabaseCPU: after.DatabaseCPU - before.DatabaseCPU}, errors.Join(err, unread, unreadAfter)
}

// RunOnce runs one pass of `tare collect` or `tare recommend`, as of a time.
func (db *Database) RunOnce(ctx context.Context, at time.Time, args ...string) (cost Cost, err error) {
	around, err := db.Time(func() (err error) {
		_, cost, err = db.Run(ctx, append(args, "--once", "--at", at.Format(time.RFC3339), "--database-url", db.URL)...)
		return err
	})
	cost.DatabaseCPU = around.DatabaseCPU
	return cost, err
}
