package collector

import (
	"context"
	"time"
)

// pruneEvery is how often Run deletes old rows.
const pruneEvery = time.Hour

// Pruner is a Sink's way to delete old rows.
type Pruner interface {
	// Retain records a retention, so that other collectors keep as much.
	Retain(ctx context.Context, keep time.Duration) error
	Prune(ctx context.Context, keep time.Duration) error
}

func (c *Collector) pruneIfDue(ctx context.Context) error {
	o := &c.options
	if o.Pruner == nil || o.Clock.Since(c.pruned) < pruneEvery {
		return nil
	}
	c.pruned = o.Clock.Now()
	if o.RetentionGiven {
		if err := o.Pruner.Retain(ctx, o.Retention); err != nil {
			return err
		}
	}
	return o.Pruner.Prune(ctx, o.Retention)
}
