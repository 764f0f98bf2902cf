package agent

import (
	"context"
	"errors"
	"log/slog"
)

// failureLog logs a failure when it begins or changes, and not at every interval.
type failureLog struct {
	log  *slog.Logger
	last map[string]string
}

func (c *failureLog) note(ctx context.Context, what string, err error) {
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		delete(c.last, what)
		return
	}
	if c.last == nil {
		c.last = map[string]string{}
	}
	if c.last[what] != err.Error() {
		c.last[what] = err.Error()
		c.log.Warn(what, "error", err)
	}
}
