package loop

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// quietTries pass before an error counts as another cause, since its text may differ at each try, as by a port.
const quietTries = 20

// Failures logs the first of a run of failures, and each other cause that follows. It is safe for concurrent use.
type Failures struct {
	mu     sync.Mutex
	logged string
	tries  int
}

// Note takes the result of every try, and logs a failure as "can't " and what. One that comes after ctx has ended is not logged.
func (f *Failures) Note(ctx context.Context, log *slog.Logger, what string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch f.tries++; {
	case err == nil:
		f.logged = ""
	case ctx.Err() == nil && (f.logged == "" || err.Error() != f.logged && f.tries > quietTries):
		log.Warn("can't "+what+", and will keep trying", "error", err)
		f.logged, f.tries = err.Error(), 0
	}
}

// Repeat calls step until ctx ends, and logs its Failures.
func Repeat(ctx context.Context, log *slog.Logger, every time.Duration, what string, step func(context.Context) error) {
	var failures Failures
	wait.UntilWithContext(ctx, func(ctx context.Context) { failures.Note(ctx, log, what, step(ctx)) }, every)
}

// Sleep fails if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
