package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/format"
)

// state stores what the next run starts from. A time in the future counts as now, in the whole seconds
// that runs go by, or a clock that is a little fast would shut out the next run.
func (p *publication) state(ctx context.Context) error {
	state, err := format.EncodeState(&p.decisions.State)
	if err != nil {
		return fmt.Errorf("encode the state: %w", err)
	}
	_, err = p.tx.Exec(ctx, `UPDATE tare_private.latest_runs SET state = $3, state_at = least($2, date_trunc('second', now()))
		WHERE cluster = $1`, p.cluster, p.at, state)
	return err
}

// state stays zero for a time before the stored one, which holds what was not known then.
func (r *reading) state(ctx context.Context) error {
	var state []byte
	err := r.tx.QueryRow(ctx, `SELECT state FROM tare_private.latest_runs WHERE cluster = $1 AND state_at <= $2`,
		r.store.cluster, r.at).Scan(&state)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	// Only a run that succeeds replaces the state, so failing here would fail every run.
	if r.State, err = format.DecodeState(state); err != nil {
		r.State = model.State{}
		r.store.log.Warn("the state of the latest run is damaged; going on as in a first run, so calibration begins anew", "error", err)
	}
	return nil
}
