package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
)

// ErrOutOfOrder says that a run was skipped because its time is before the live plan's, or in the future.
// The applier would take its plan for an outdated one, stop resizing and lift the power caps.
var ErrOutOfOrder = errors.New("the live plan, history and savings stay as they are")

// checkOrder returns ErrOutOfOrder unless a run for the time may replace the live plan. It needs the lock on runs.
func (s *Store) checkOrder(ctx context.Context, conn *pgx.Conn, at time.Time) error {
	var now time.Time
	var newest *time.Time
	err := conn.QueryRow(ctx, `SELECT now(), (SELECT state_at FROM tare_private.latest_runs WHERE cluster = $1)`, s.cluster).Scan(&now, &newest)
	if err != nil {
		return s.explain("find the time of the live plan", err)
	}
	format := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	switch {
	// A plan from the future, as after the database's clock was set back, must not shut out the present.
	case newest == nil || inFuture(*newest, now):
		return nil
	case at.Before(*newest):
		return fmt.Errorf("%s is before the newest run, which was for %s: %w", format(at), format(*newest), ErrOutOfOrder)
	case inFuture(at, now):
		return fmt.Errorf("%s is in the future, as the database's clock says %s: %w", format(at), format(now), ErrOutOfOrder)
	}
	return nil
}

func inFuture(t, now time.Time) bool { return t.Sub(now) > model.ClockSlack }

// refuseFuture stops a collector whose clock is ahead. It would store the minutes to come as gaps,
// shut out the inventories until then, and have pruning count back from there.
func refuseFuture(ctx context.Context, tx pgx.Tx, at time.Time) error {
	var now time.Time
	if err := tx.QueryRow(ctx, `SELECT now()`).Scan(&now); err != nil || !inFuture(at, now) {
		return err
	}
	return fmt.Errorf("%s is %w, as the database's clock says %s: set the clock of this machine or of that one",
		at.UTC().Format(time.RFC3339), model.ErrFuture, now.UTC().Format(time.RFC3339))
}
