package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/format"
)

// ErrBusy says that a run was skipped because another is under way.
var ErrBusy = errors.New("another recommender run is under way")

// Run describes one run of the recommender.
type Run struct {
	// At is the time that the run decides for.
	At       time.Time
	Strategy string
	// Wait makes the run queue behind one that is under way, instead of being skipped.
	Wait bool
}

// Recommend calls decide while no other run of the cluster can, and publishes its
// decisions whole or not at all. It records the run however it ends. An error
// from decide is returned as it is. With ErrBusy or ErrOutOfOrder, decide was not called.
func (s *Store) Recommend(ctx context.Context, run Run, decide func(context.Context) (model.Decisions, error)) error {
	const tried = "start a recommender run"
	cluster, err := s.clusterID(ctx)
	if err != nil {
		return s.explain(tried, err)
	}
	var outcome error
	err = s.withLock(ctx, lockKey{lockRecommend, cluster}, run.Wait, func(conn *pgx.Conn) error {
		id, err := s.startRun(ctx, conn, run)
		if err != nil {
			return err
		}
		if outcome = s.decideAndPublish(ctx, conn, id, run, decide); outcome != nil {
			s.recordFailure(ctx, id, outcome)
		}
		return nil
	})
	if errors.Is(err, ErrBusy) {
		if _, err := s.pool.Exec(ctx, `
			INSERT INTO tare_private.runs (cluster, computed_at, strategy, status, started_at, finished_at)
			VALUES ($1, $2, $3, 'skipped', now(), now())`, s.cluster, run.At, run.Strategy); err != nil {
			s.log.Warn("could not record a skipped run", "error", s.explain("insert it", err))
		}
		return ErrBusy
	}
	if err != nil {
		return s.explain(tried, err)
	}
	return outcome
}

// startRun needs the lock: only then is a run that is still 'running' known to be dead.
func (s *Store) startRun(ctx context.Context, conn *pgx.Conn, run Run) (id int64, err error) {
	err = conn.QueryRow(ctx, `
		WITH abandoned AS (UPDATE tare_private.runs SET status = 'interrupted' WHERE cluster = $1 AND status = 'running')
		INSERT INTO tare_private.runs (cluster, computed_at, strategy, status) VALUES ($1, $2, $3, 'running') RETURNING id`,
		s.cluster, run.At, run.Strategy).Scan(&id)
	return id, err
}

func (s *Store) decideAndPublish(ctx context.Context, conn *pgx.Conn, id int64, run Run,
	decide func(context.Context) (model.Decisions, error),
) error {
	if err := s.checkOrder(ctx, conn, run.At); err != nil {
		return err
	}
	d, err := decide(ctx)
	if err != nil {
		return err
	}
	// On the lock's own connection, a run that has lost the lock can't publish.
	err = pgx.BeginTxFunc(ctx, conn, readCommitted, func(tx pgx.Tx) error {
		p := publication{tx: tx, cluster: s.cluster, id: id, at: run.At.UTC().Truncate(time.Microsecond), decisions: &d}
		return p.publish(ctx)
	})
	return s.explain("publish the run", err)
}

// recordFailure uses the pool, since the failure may have closed the run's connection.
func (s *Store) recordFailure(ctx context.Context, id int64, failure error) {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	status := "failed"
	if errors.Is(failure, ErrOutOfOrder) {
		status = "skipped"
	}
	// A commit whose answer was lost has succeeded all the same.
	_, err := s.pool.Exec(ctx, `UPDATE tare_private.runs SET status = $2, error = $3, finished_at = clock_timestamp()
		WHERE id = $1 AND status <> 'succeeded'`, id, status, freeText(failure.Error()))
	if err != nil {
		s.log.Warn("could not record a failed run", "run", id, "error", s.explain("update it", err))
	}
}

// LatestRun is the id of the latest run that succeeded; 0 if there is none. It is cheap enough to poll.
func (s *Store) LatestRun(ctx context.Context) (id int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT coalesce(max(run_id), 0) FROM tare_private.latest_runs WHERE cluster = $1`, s.cluster).Scan(&id)
	return id, s.explain("find the latest run", err)
}

// Decisions returns the latest run that succeeded, and its id; nothing and 0 if there is none.
func (s *Store) Decisions(ctx context.Context) (d model.Decisions, id int64, err error) {
	var document []byte
	err = s.pool.QueryRow(ctx, `SELECT run_id, document FROM tare_private.latest_runs WHERE cluster = $1`, s.cluster).Scan(&id, &document)
	if errors.Is(err, pgx.ErrNoRows) {
		return model.Decisions{}, 0, nil
	}
	if err == nil {
		d, err = format.DecodeDocument(document)
	}
	if err != nil {
		return model.Decisions{}, 0, s.explain("read the latest run", err)
	}
	return d, id, nil
}
