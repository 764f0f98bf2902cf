package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/tare-k8s/tare/migrations"
)

const oldestServer = 15

// Migrate brings the schema up to date, and leaves a newer one alone. Any number
// of processes may call it at once; with nothing to do, it locks no table.
func (s *Store) Migrate(ctx context.Context) error {
	err := s.withLock(ctx, lockKey{class: lockMigrate}, true, func(conn *pgx.Conn) error {
		if err := s.applyMigrations(ctx, conn); err != nil {
			return err
		}
		if err := s.ensureHypertables(ctx, conn); err != nil {
			return fmt.Errorf("set up TimescaleDB: %w", err)
		}
		if err := s.ensureReader(ctx, conn); err != nil {
			return fmt.Errorf("set up the role tare_reader: %w", err)
		}
		return nil
	})
	return s.explain("migrate the database", err)
}

func (s *Store) applyMigrations(ctx context.Context, conn *pgx.Conn) error {
	var major int
	var hasSchema bool
	err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::integer / 10000,
		to_regnamespace('tare_private') IS NOT NULL`).Scan(&major, &hasSchema)
	if err != nil {
		return err
	}
	if major < oldestServer {
		return fmt.Errorf("the server is PostgreSQL %d: upgrade it to %d or later", major, oldestServer)
	}
	// IF NOT EXISTS would need the right to create schemas even when there is nothing to do.
	if !hasSchema {
		if _, err := conn.Exec(ctx, `CREATE SCHEMA tare_private`); err != nil {
			return err
		}
	}
	db := stdlib.OpenDB(*conn.Config(), stdlib.OptionAfterConnect(guardMigrations))
	defer func() { _ = db.Close() }()
	db.SetMaxOpenConns(1)
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files,
		goose.WithTableName("tare_private.goose_db_version"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	applied, err := provider.Up(ctx)
	if len(applied) > 0 {
		s.log.Info("migrated the database", "version", applied[len(applied)-1].Source.Version)
	}
	return err
}

// guardMigrations sets up the session in which they run. It has a lock of its own, since a commit can outlive a killed
// process and its other sessions. A client that freezes or vanishes in a migration would keep tables locked for hours.
func guardMigrations(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, fmt.Sprintf(keepAlive+`; SET idle_in_transaction_session_timeout = '1min'; SELECT pg_advisory_lock(%d, 1)`, lockMigrate))
	return err
}

// ensureReader lets the role tare_reader select from every view. Views read with their owner's rights.
func (s *Store) ensureReader(ctx context.Context, conn *pgx.Conn) error {
	var exists, granted bool
	if err := conn.QueryRow(ctx, `SELECT to_regrole('tare_reader') IS NOT NULL`).Scan(&exists); err != nil {
		return err
	}
	if !exists {
		_, err := conn.Exec(ctx, `CREATE ROLE tare_reader NOLOGIN`)
		switch {
		case hasCode(err, codeNotPermitted):
			s.log.Warn("this user may not create the read-only role for dashboards: " +
				"have an administrator run CREATE ROLE tare_reader NOLOGIN, then run `tare migrate`")
			return nil
		case hasCode(err, codeAlreadyExists, codeUniqueViolation):
			// Roles belong to the server and the lock to one database, so another database's Tare can be first.
		case err != nil:
			return err
		}
	}
	err := conn.QueryRow(ctx, `
		SELECT has_schema_privilege('tare_reader', 'tare', 'USAGE') AND bool_and(has_table_privilege('tare_reader', oid, 'SELECT'))
		FROM pg_class WHERE relnamespace = 'tare'::regnamespace AND relkind = 'v'`).Scan(&granted)
	if err != nil || granted {
		return err
	}
	_, err = conn.Exec(ctx, `GRANT USAGE ON SCHEMA tare TO tare_reader; GRANT SELECT ON ALL TABLES IN SCHEMA tare TO tare_reader`)
	return err
}
