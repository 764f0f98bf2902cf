package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tare-k8s/tare/internal/model"
)

// ownShard is the shard that a Store writes for. The zero value is a cluster's only collector.
type ownShard struct {
	name       string
	namespaces []string

	mu sync.Mutex
	// cluster is 0 before the first Claim, and others is the answer of the last.
	cluster int32
	others  []string
}

func (a *ownShard) shard() shard {
	return shard{name: cmp.Or(a.name, model.DefaultShard), namespaces: a.namespaces}
}

func (a *ownShard) claimed() (cluster int32, others []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.cluster, a.others
}

// Shard shares the Store's connections, and writes only the given namespaces; with
// none, all that no other shard lists. The name may be empty.
func (s *Store) Shard(name string, namespaces []string) *Store {
	sorted := slices.Compact(slices.Sorted(slices.Values(namespaces)))
	return &Store{pool: s.pool, cluster: s.cluster, log: s.log, own: ownShard{name: name, namespaces: sorted}}
}

// Claim gives the shard its namespaces, or returns model.ErrShardConflict. It may move the watermark back.
// For the shard that takes the rest, it returns the namespaces that are not to be read.
func (s *Store) Claim(ctx context.Context) (others []string, err error) {
	const tried = "claim namespaces"
	cluster, err := s.clusterID(ctx)
	if err != nil {
		return nil, s.explain(tried, err)
	}
	before, _ := s.own.claimed()
	var m move
	plan := func(tx pgx.Tx) error {
		l, err := readLayout(ctx, tx, cluster)
		if err == nil {
			// Only at its start, or two collectors of one name would undo each other every minute.
			m, err = l.claim(s.own.shard(), s.own.name != "" && before == 0)
		}
		return err
	}
	// Most claims change nothing, and must not wait for another shard's long batch.
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, plan)
	if err == nil {
		err = s.transact(ctx, func(tx pgx.Tx) error {
			if m.none() {
				_, err := tx.Exec(ctx, `UPDATE tare_private.shards SET seen_at = now() WHERE id = $1`, m.shard.id)
				return err
			}
			var locks pgx.Batch
			locks.Queue(`SELECT pg_advisory_xact_lock($1, $2)`, lockClaim, cluster)
			locks.Queue(`SELECT FROM tare_private.shards WHERE cluster_id = $1 FOR UPDATE`, cluster)
			if err := tx.SendBatch(ctx, &locks).Close(); err != nil {
				return err
			}
			if err := plan(tx); err != nil {
				return err
			}
			return s.applyMove(ctx, tx, cluster, &m)
		})
	}
	if err != nil {
		return nil, s.explain(tried, err)
	}
	for _, gone := range m.retired {
		s.log.Warn("retired a silent shard", "shard", gone.name, "namespaces", gone.scope(), "silent_for", gone.silent.Round(time.Second))
	}
	if m.rescoped {
		s.log.Info("the shard's namespaces have changed", "shard", m.shard.name, "namespaces", m.shard.scope())
	}
	s.own.mu.Lock()
	defer s.own.mu.Unlock()
	s.own.cluster, s.own.others = cluster, m.others
	return m.others, nil
}

func (s *Store) applyMove(ctx context.Context, tx pgx.Tx, cluster int32, m *move) error {
	err := tx.QueryRow(ctx, `
		INSERT INTO tare_private.shards (cluster_id, name, namespaces, watermark) VALUES ($1, $2, coalesce($3::text[], '{}'), $4)
		ON CONFLICT (cluster_id, name) DO UPDATE SET namespaces = excluded.namespaces, watermark = excluded.watermark, seen_at = now()
		RETURNING id`, cluster, m.shard.name, m.shard.namespaces, zeronull.Timestamptz(m.shard.watermark)).Scan(&m.shard.id)
	if err != nil {
		return err
	}
	var batch pgx.Batch
	for _, gone := range m.retired {
		batch.Queue(`DELETE FROM tare_private.shards WHERE id = $1`, gone.id)
		batch.Queue(`UPDATE tare_private.namespaces SET shard_id = 0 WHERE cluster_id = $1 AND shard_id = $2`, cluster, gone.id)
		batch.Queue(`DELETE FROM tare_private.inventory_objects WHERE cluster_id = $1 AND shard_id = $2`, cluster, gone.id)
	}
	batch.Queue(`UPDATE tare_private.namespaces SET shard_id = 0 WHERE cluster_id = $1 AND name = ANY($2)`, cluster, m.lost)
	for _, name := range slices.Sorted(maps.Keys(m.gained)) {
		batch.Queue(`INSERT INTO tare_private.namespaces (cluster_id, name, shard_id, through) VALUES ($1, $2, $3, $4)
			ON CONFLICT (cluster_id, name) DO UPDATE SET shard_id = excluded.shard_id`,
			cluster, name, m.shard.id, zeronull.Timestamptz(m.gained[name]))
	}
	// A namespace's unsealed minutes go with it.
	batch.Queue(`
		UPDATE tare_private.recent_minutes m SET shard_id = moved.shard_id
		FROM (SELECT s.id, n.shard_id FROM tare_private.namespaces n,
			LATERAL (SELECT id FROM tare_private.series WHERE (cluster_id, namespace) = ($1, n.name) OFFSET 0) s
			WHERE n.cluster_id = $1 AND (n.shard_id = 0 OR n.name = ANY($2))) moved
		WHERE m.cluster_id = $1 AND m.series_id = moved.id AND m.shard_id <> moved.shard_id`, cluster, slices.Collect(maps.Keys(m.gained)))
	return tx.SendBatch(ctx, &batch).Close()
}
