package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
)

const selectShards = `SELECT id, name, namespaces, watermark, inventory_at, now() - seen_at FROM tare_private.shards WHERE cluster_id = $1`

func scanShard(r pgx.CollectableRow) (s shard, err error) {
	err = r.Scan(&s.id, &s.name, &s.namespaces, (*zeronull.Timestamptz)(&s.watermark), (*zeronull.Timestamptz)(&s.inventoryAt), &s.silent)
	s.watermark, s.inventoryAt = s.watermark.UTC(), s.inventoryAt.UTC()
	return s, err
}

func readLayout(ctx context.Context, tx pgx.Tx, cluster int32) (l layout, err error) {
	rows, _ := tx.Query(ctx, selectShards+` ORDER BY name`, cluster)
	if l.shards, err = pgx.CollectRows(rows, scanShard); err != nil {
		return l, err
	}
	l.assignments, err = readAssignments(ctx, tx, cluster)
	return l, err
}

func readAssignments(ctx context.Context, tx pgx.Tx, cluster int32) (map[string]assignment, error) {
	assignments := map[string]assignment{}
	var name string
	var h assignment
	return assignments, forEach(ctx, tx, `SELECT name, shard_id, through FROM tare_private.namespaces WHERE cluster_id = $1`,
		[]any{cluster}, []any{&name, &h.shard, (*zeronull.Timestamptz)(&h.through)}, func() error {
			assignments[name] = assignment{h.shard, h.through.UTC()}
			return nil
		})
}

// writer is a transaction that holds a shard's row, and so is the only one to write to the shard's namespaces.
type writer struct {
	shard
	tx          pgx.Tx
	cluster     int32
	assignments map[string]assignment
}

var errShardMoved = errors.New("the shard's namespaces changed while they were read: do two collectors have the same --shard?")

// asWriter calls do in a transaction, after it has given the shard that takes the rest the new ones among the namespaces.
// at is the time of what do stores.
func (s *Store) asWriter(ctx context.Context, at time.Time, namespaces map[string]bool, do func(*writer) error) error {
	if cluster, _ := s.own.claimed(); cluster == 0 {
		if _, err := s.Claim(ctx); err != nil {
			return err
		}
	}
	cluster, unread := s.own.claimed()
	return s.transact(ctx, func(tx pgx.Tx) (err error) {
		if err := refuseFuture(ctx, tx, at); err != nil {
			return err
		}
		w, want := writer{tx: tx, cluster: cluster}, s.own.shard()
		rows, _ := tx.Query(ctx, selectShards+` AND name = $2 FOR UPDATE`, cluster, want.name)
		if w.shard, err = pgx.CollectOneRow(rows, scanShard); errors.Is(err, pgx.ErrNoRows) {
			return fmt.Errorf("the shard %s was retired while it was silent, and begins anew with the next pass", want.name)
		} else if err != nil {
			return err
		}
		if w.assignments, err = readAssignments(ctx, tx, cluster); err != nil {
			return err
		}
		if !slices.Equal(w.namespaces, want.namespaces) || slices.ContainsFunc(unread, w.collects) {
			return errShardMoved
		}
		if err := w.adopt(ctx, namespaces); err != nil {
			return err
		}
		return do(&w)
	})
}

func (w *writer) collects(namespace string) bool { return w.assignments[namespace].shard == w.id }

func (w *writer) adopt(ctx context.Context, namespaces map[string]bool) error {
	var added []string
	for name := range namespaces {
		if _, known := w.assignments[name]; !known && w.takesRest() {
			added, w.assignments[name] = append(added, name), assignment{w.id, w.watermark}
		}
	}
	if len(added) == 0 {
		return nil
	}
	_, err := w.tx.Exec(ctx, `INSERT INTO tare_private.namespaces (cluster_id, name, shard_id, through) SELECT $1, unnest($2::text[]), $3, $4`,
		w.cluster, added, w.id, zeronull.Timestamptz(w.watermark))
	return err
}
