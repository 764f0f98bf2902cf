package backtest

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/internal/backtest/trace"
)

// Replay is a policy with its conditions.
type Replay struct {
	Policy  NewPolicy
	Options Options
}

// RunAll runs as many replays at once as there are cores, and gives their scores in order.
func RunAll(ctx context.Context, c *trace.Cluster, replays []Replay) ([]Score, error) {
	scores := make([]Score, len(replays))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, replay := range replays {
		group.Go(func() (err error) {
			scores[i], err = Run(ctx, c, replay.Policy, replay.Options)
			return err
		})
	}
	return scores, group.Wait()
}
