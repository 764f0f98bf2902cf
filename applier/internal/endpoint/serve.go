package endpoint

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	// exchangeTimeout is no shorter than the API server and the scheduler wait for an answer.
	exchangeTimeout = 5 * time.Second
	// idleTimeout outlasts their 90 s, so that they never write to a connection that is closing.
	idleTimeout = 2 * time.Minute
)

// Serve answers the API server or the scheduler until ctx ends, and then finishes the requests under way.
func Serve(ctx context.Context, server *http.Server, listener net.Listener, log *slog.Logger) error {
	server.ReadTimeout, server.WriteTimeout, server.IdleTimeout = exchangeTimeout, exchangeTimeout, idleTimeout
	server.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
	case <-ctx.Done():
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), exchangeTimeout)
	defer cancel()
	if server.Shutdown(finishing) != nil {
		// The caller has given up on what is still open.
		_ = server.Close()
	}
	return nil
}
