package store

import (
	"context"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"github.com/pressly/goose/v3"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/migrations"
)

// Health is the state of a database, as this user and this cluster see it.
type Health struct {
	Database, User, Version string
	TooOld                  bool
	// ReadOnly is true on a standby, and where transactions are read-only by default.
	ReadOnly bool
	// Timescale is the extension's version; empty if it isn't installed.
	Timescale string

	// HasAccess is false if Tare's tables exist and this user may not read and write them. Then Applied and Progress are unknown.
	HasAccess, MayMigrate bool
	// Applied and Latest number the migrations: the last one run, and the last one known to this build.
	Applied, Latest int64

	ReaderExists, ReaderGranted, MayCreateRole bool

	Progress
}

// Progress is how far a cluster's collector and recommender have come. A time is zero if there is none.
type Progress struct {
	Watermark, LastSuccess time.Time
	// LastFailure is the error of the latest run that ended, if that failed.
	LastFailure string
	// LateShards names the cluster's shards that a run would not wait for.
	LateShards []string
	// Others names a few other clusters that have usage here.
	Others []string
}

// Health only reads, and works on a database that was never migrated.
func (s *Store) Health(ctx context.Context) (h Health, err error) {
	if h.Latest, err = latestMigration(); err != nil {
		return h, err
	}
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		var versioned bool
		err := tx.QueryRow(ctx, `
			WITH own AS (
				SELECT c.oid, c.relname, c.relkind, c.relowner, n.nspname
				FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
				WHERE n.nspname IN ('tare', 'tare_private') AND c.relkind IN ('r', 'p', 'v'))
			SELECT current_database(), current_user, split_part(current_setting('server_version'), ' ', 1),
				current_setting('server_version_num')::integer / 10000 < $1,
				current_setting('transaction_read_only')::boolean,
				coalesce((SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'), ''),
				EXISTS (SELECT FROM own WHERE relname = 'goose_db_version'),
				NOT EXISTS (SELECT FROM own WHERE nspname = 'tare_private' AND relkind <> 'v' AND NOT (has_schema_privilege(nspname, 'USAGE')
					AND has_table_privilege(oid, 'SELECT') AND has_table_privilege(oid, 'INSERT'))),
				NOT EXISTS (SELECT FROM own WHERE NOT pg_has_role(relowner, 'USAGE')) AND (
					SELECT bool_and(coalesce(has_schema_privilege(to_regnamespace(name), 'CREATE'), has_database_privilege(current_database(), 'CREATE')))
					FROM unnest(ARRAY['tare', 'tare_private']) name),
				to_regrole('tare_reader') IS NOT NULL,
				coalesce((SELECT bool_and(has_schema_privilege(to_regrole('tare_reader'), nspname, 'USAGE')
					AND has_table_privilege(to_regrole('tare_reader'), oid, 'SELECT')) FROM own WHERE nspname = 'tare'), false),
				(SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user)`, oldestServer,
		).Scan(&h.Database, &h.User, &h.Version, &h.TooOld, &h.ReadOnly, &h.Timescale, &versioned, &h.HasAccess, &h.MayMigrate,
			&h.ReaderExists, &h.ReaderGranted, &h.MayCreateRole)
		if err != nil || !versioned || !h.HasAccess {
			return err
		}
		err = tx.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM tare_private.goose_db_version`).Scan(&h.Applied)
		if err == nil && h.Applied >= h.Latest {
			h.Progress, err = s.progress(ctx, tx)
		}
		return err
	})
	return h, s.explain("look at the database", err)
}

func (s *Store) progress(ctx context.Context, tx pgx.Tx) (p Progress, err error) {
	if _, p.Watermark, err = scanCluster(tx.QueryRow(ctx, selectCluster, s.cluster)); err != nil {
		return p, err
	}
	err = tx.QueryRow(ctx, `SELECT
		(SELECT computed_at FROM tare_private.runs WHERE cluster = $1 AND status = 'succeeded' ORDER BY id DESC LIMIT 1),
		coalesce((SELECT CASE WHEN status <> 'succeeded' THEN coalesce(error, status) END FROM tare_private.runs
			WHERE cluster = $1 AND status NOT IN ('running', 'skipped') ORDER BY id DESC LIMIT 1), ''),
		ARRAY(SELECT name FROM tare_private.clusters WHERE name <> $1 AND watermark IS NOT NULL ORDER BY name LIMIT 5),
		ARRAY(SELECT s.name FROM tare_private.shards s JOIN tare_private.clusters c ON c.id = s.cluster_id
			WHERE c.name = $1 AND (s.watermark >= $2) IS NOT TRUE ORDER BY s.name)`,
		s.cluster, p.Watermark.Add(-model.ShardSlack)).Scan((*zeronull.Timestamptz)(&p.LastSuccess), &p.LastFailure, &p.Others, &p.LateShards)
	p.LastSuccess = p.LastSuccess.UTC()
	return p, err
}

func latestMigration() (int64, error) {
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return 0, err
	}
	return goose.NumericComponent(files[len(files)-1])
}
