package journal

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/tare-k8s/tare/applier/internal/loop"
)

const (
	mostWaiting   = 100_000
	flushInterval = 250 * time.Millisecond
	flushTimeout  = 10 * time.Second
	// mostAtOnce lets a slow database take a backlog in parts. Whole, it might never be stored within flushTimeout.
	mostAtOnce = 2000
)

// Backlog stores rows in the background. They wait in memory, up to a bound, while the database is away.
type Backlog[T any] struct {
	// what names the rows in the log.
	what  string
	store func(context.Context, []T) error
	log   *slog.Logger

	mu      sync.Mutex
	waiting []T
}

// NewBacklog makes a Backlog, which stores nothing until it is run.
func NewBacklog[T any](what string, store func(context.Context, []T) error, log *slog.Logger) *Backlog[T] {
	return &Backlog[T]{what: what, store: store, log: log}
}

// Add never blocks. It returns the number of rows for which there was no room.
func (b *Backlog[T]) Add(rows ...T) (dropped int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := min(len(rows), mostWaiting-len(b.waiting))
	b.waiting = append(b.waiting, rows[:kept]...)
	return len(rows) - kept
}

// Run stores rows until ctx ends, and then those still waiting.
func (b *Backlog[T]) Run(ctx context.Context) {
	loop.Repeat(ctx, b.log, flushInterval, "store "+b.what, b.flush)
	if err := b.flush(ctx); err != nil {
		b.log.Warn("can't store "+b.what, "error", err)
	}
}

func (b *Backlog[T]) flush(ctx context.Context) error {
	b.mu.Lock()
	waiting := b.waiting
	b.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	for batch := range slices.Chunk(waiting, mostAtOnce) {
		if err := b.store(ctx, batch); err != nil {
			return err
		}
		b.mu.Lock()
		b.waiting = b.waiting[len(batch):]
		b.mu.Unlock()
	}
	return nil
}
