package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// hypertables are the tables that only grow at one end and are pruned at the other.
var hypertables = []struct{ name, timeColumn string }{
	{"hourly_samples", "hour"},
	{"hourly_summaries", "hour"},
	{"node_minutes", "minute"},
}

// timescale finds the quoted schema of TimescaleDB's functions, empty if the
// extension is not installed, and those of Tare's tables that are hypertables.
func (s *Store) timescale(ctx context.Context) (schema string, tables []string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'timescaledb'`).Scan(&schema)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", nil, nil
	}
	if err != nil {
		return "", nil, err
	}
	err = s.pool.QueryRow(ctx, `SELECT array_agg(hypertable_name::text) FROM timescaledb_information.hypertables
		WHERE hypertable_schema = 'tare_private'`).Scan(&tables)
	return schema, tables, err
}

func (s *Store) ensureHypertables(ctx context.Context, conn *pgx.Conn) error {
	if err := s.installTimescale(ctx, conn); err != nil {
		return err
	}
	schema, done, err := s.timescale(ctx)
	if err != nil || schema == "" {
		return err
	}
	for _, table := range hypertables {
		if slices.Contains(done, table.name) {
			continue
		}
		_, err := conn.Exec(ctx, `SELECT `+schema+`.create_hypertable($1::text::regclass, $2::name,
			chunk_time_interval => interval '1 day', create_default_indexes => false, migrate_data => true)`,
			"tare_private."+table.name, table.timeColumn)
		if err != nil {
			return err
		}
		s.log.Info("made a TimescaleDB hypertable", "table", table.name)
	}
	return nil
}

// installTimescale creates the extension where it can. Trying without the preloaded
// library would end the connection. Any user can see the preload by a setting that
// it defines, whereas shared_preload_libraries is for privileged eyes.
func (s *Store) installTimescale(ctx context.Context, conn *pgx.Conn) error {
	var possible bool
	err := conn.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'timescaledb')
		AND EXISTS (SELECT FROM pg_settings WHERE name = 'timescaledb.disable_load' AND setting = 'off')
		AND EXISTS (SELECT FROM pg_available_extensions WHERE name = 'timescaledb')`).Scan(&possible)
	if err != nil || !possible {
		return err
	}
	// Without a schema, a user named tare would put the extension among the views.
	_, err = conn.Exec(ctx, `CREATE EXTENSION IF NOT EXISTS timescaledb SCHEMA public`)
	if err != nil && !conn.IsClosed() {
		// Managed services refuse in many ways, and plain tables give the same answers.
		s.log.Warn("TimescaleDB is available but could not be enabled; using plain tables", "error", err)
		return nil
	}
	return err
}

// selectUnneeded finds the stretches of the past in which no cluster keeps rows; the first has no start. A cluster keeps
// none after its watermark, so a retired one holds only its own days. One second more covers a row at the watermark itself.
const selectUnneeded = `
	SELECT lower(span), upper(span)
	FROM (SELECT range_agg(tstzrange(pruned_before, watermark + interval '1 second')) FROM tare_private.clusters WHERE watermark IS NOT NULL) k (kept),
		unnest('{(,)}'::tstzmultirange - kept) span
	WHERE NOT upper_inf(span)`

// dropChunks frees the chunks that no cluster needs any more.
func (s *Store) dropChunks(ctx context.Context) error {
	schema, tables, err := s.timescale(ctx)
	if err != nil || len(tables) == 0 {
		return err
	}
	err = s.transact(ctx, func(tx pgx.Tx) error {
		// The lock holds off a new shard's backfill, which could be writing to an old chunk.
		if _, err := tx.Exec(ctx, `SET LOCAL lock_timeout = '2s'; LOCK tare_private.shards IN EXCLUSIVE MODE`); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, selectUnneeded)
		unneeded, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ From, To *time.Time }])
		if err != nil {
			return err
		}
		for _, table := range hypertables {
			if !slices.Contains(tables, table.name) {
				continue
			}
			for _, span := range unneeded {
				if _, err := tx.Exec(ctx, `SELECT `+schema+`.drop_chunks($1::text::regclass, newer_than => $2::timestamptz, older_than => $3::timestamptz)`,
					"tare_private."+table.name, span.From, span.To); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if hasCode(err, codeLockTimeout, codeDeadlock) {
		s.log.Debug("old chunks are in use; leaving them to the next pruning")
		return nil
	}
	return err
}
