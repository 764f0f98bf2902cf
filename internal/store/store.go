// Package store keeps usage and decisions in PostgreSQL, with or without TimescaleDB.
// It holds all of Tare's SQL but the schema, and each Store sees one cluster.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"github.com/jackc/pgx/v5/pgxpool"
)

// cleanupTimeout bounds the work that must happen even after a context has ended.
const cleanupTimeout = 10 * time.Second

// Store is one cluster's part of a database. It is safe for concurrent use.
type Store struct {
	pool    *pgxpool.Pool
	cluster string
	log     *slog.Logger
	own     ownShard
}

// Open checks the URL, and leaves connecting to each later call. It doesn't migrate.
func Open(ctx context.Context, url, cluster string, log *slog.Logger) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadURL, err)
	}
	return &Store{pool: pool, cluster: cluster, log: cmp.Or(log, slog.New(slog.DiscardHandler))}, nil
}

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.explain("ping the database", s.pool.Ping(ctx))
}

// Close waits for the calls under way, and closes all connections.
func (s *Store) Close() { s.pool.Close() }

// clusterID finds the cluster's number, and gives it one the first time.
func (s *Store) clusterID(ctx context.Context) (id int32, err error) {
	if id, _, err = scanCluster(s.pool.QueryRow(ctx, selectCluster, s.cluster)); err != nil || id != 0 {
		return id, err
	}
	if _, err = s.pool.Exec(ctx, `INSERT INTO tare_private.clusters (name) VALUES ($1) ON CONFLICT DO NOTHING`, s.cluster); err == nil {
		id, _, err = scanCluster(s.pool.QueryRow(ctx, selectCluster, s.cluster))
	}
	return id, err
}

// transact runs a writing transaction. Writers queue on a row lock and must then
// see what the one before them committed, whatever the server's default isolation.
func (s *Store) transact(ctx context.Context, do func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, withIdleTimeout, do)
}

// withIdleTimeout has the server end the transaction of a client that is frozen or has vanished. Its locks would else stay for hours.
var withIdleTimeout = pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '1min';
	SET LOCAL tcp_keepalives_idle = 30; SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 3`}

var readCommitted = pgx.TxOptions{IsoLevel: pgx.ReadCommitted}

// afterwards is a context for cleaning up, which outlives its parent for a moment.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}

// inTurn runs steps until one fails.
func inTurn(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

const selectCluster = `SELECT id, watermark FROM tare_private.clusters WHERE name = $1`

// scanCluster reads the answer to selectCluster. A cluster without a row has the id 0, and one without usage a zero watermark.
func scanCluster(r pgx.Row) (id int32, watermark time.Time, err error) {
	err = r.Scan(&id, (*zeronull.Timestamptz)(&watermark))
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return id, watermark.UTC(), err
}
