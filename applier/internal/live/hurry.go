package live

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/rules/guard"
)

// allowance is the one API call that a caller in a hurry may make.
type allowance struct {
	within time.Duration
	spent  bool
}

type allowanceKey struct{}

// SubjectWithin is Subject for a caller that can't wait: it fails rather than
// make a second API call, or wait longer than given for the first.
func (c *Cluster) SubjectWithin(ctx context.Context, pod *corev1.Pod, within time.Duration) (guard.Subject, error) {
	return c.Subject(context.WithValue(ctx, allowanceKey{}, &allowance{within: within}), pod)
}

// call reads from the API server, if the context's allowance permits. After an error, read may still be running.
func call(ctx context.Context, read func(context.Context) error) error {
	a, limited := ctx.Value(allowanceKey{}).(*allowance)
	if !limited {
		return read(ctx)
	}
	if a.spent {
		return errors.New("it is not cached yet, and the one API call is spent")
	}
	a.spent = true
	ctx, cancel := context.WithTimeout(ctx, a.within)
	defer cancel()
	// The first read of a kind looks up its path, and that ignores the context.
	done := make(chan error, 1)
	go func() { done <- read(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
