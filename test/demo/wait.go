package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/test/sim"
)

const (
	progressInterval = 15 * time.Second
	recommendTimeout = 30 * time.Minute
	// resizeTimeout spans a few runs of the recommender.
	resizeTimeout = 3 * time.Minute
	// quiet is how long no size must change for the applier to count as done.
	quiet = 5 * time.Second
)

// sleep waits for a second, and fails if the user interrupts or a part dies.
func (s *stack) sleep(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-s.tare.Done():
		return s.tare.WithLog(fmt.Errorf("tare ended: %w", cmp.Or(s.tare.Wait(), errors.New("exit status 0"))))
	case <-s.postgres.Done():
		return s.postgres.Err()
	case <-s.simulation.Done():
		return cmp.Or(s.simulation.Stop(), ctx.Err())
	case <-time.After(time.Second):
		return nil
	}
}

// await asks each second what is still missing, until nothing is. It fails on an error, and after the timeout.
func (s *stack) await(ctx context.Context, timeout time.Duration, check func() (missing string, err error)) error {
	for started := time.Now(); ; {
		missing, err := check()
		if missing == "" || err != nil {
			return err
		}
		if time.Since(started) > timeout {
			return s.tare.WithLog(fmt.Errorf("waited %s in vain for %s", timeout, missing))
		}
		if err := s.sleep(ctx); err != nil {
			return err
		}
	}
}

// hold keeps everything running until the user interrupts.
func (s *stack) hold(ctx context.Context) error {
	var err error
	for err == nil {
		err = s.sleep(ctx)
	}
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (s *stack) awaitRecommendation(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, s.postgres.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	progress := seldom(2 * progressInterval)
	return s.await(ctx, recommendTimeout, func() (string, error) {
		var failure string
		var workloads int
		err := conn.QueryRow(ctx, `SELECT coalesce(error, ''), coalesce(workloads, 0) FROM tare.runs
			WHERE status IN ('succeeded', 'failed') AND computed_at > $1 ORDER BY id DESC LIMIT 1`, earlier).Scan(&failure, &workloads)
		switch {
		case err != nil && !errors.Is(err, pgx.ErrNoRows):
			return "", fmt.Errorf("read tare.runs: %w", err)
		case failure != "":
			return "", s.tare.WithLog(fmt.Errorf("the recommender failed: %s", failure))
		case err == nil:
			step("The recommender sized %d workloads; waiting for the applier", workloads)
			return "", nil
		}
		progress("  still reading history")
		return "a recommendation", nil
	})
}

// showResizes prints the changes once the resizing has died down. It fails if no pod was resized.
func (s *stack) showResizes(ctx context.Context) error {
	var last []change
	var lastChange time.Time
	return s.await(ctx, resizeTimeout, func() (string, error) {
		after, err := sim.TakeSnapshot(ctx, s.kube.Client)
		if err != nil {
			return "", err
		}
		changes, err := compare(s.before, after.Pods)
		if !slices.Equal(changes, last) {
			last, lastChange = changes, time.Now()
		}
		// The answer to an OOM kill raises only a limit, and may come before the applier has the plan.
		if !slices.ContainsFunc(changes, change.ofRequests) || time.Since(lastChange) < quiet {
			return "pods to be resized, and then to keep their sizes", err
		}
		printChanges(&s.results, changes, s.source.workloads)
		return "", nil
	})
}
