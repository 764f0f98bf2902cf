package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgreSQL's codes for the errors that the store tells apart.
const (
	codeUniqueViolation = "23505"
	codeReadOnly        = "25006"
	codeBadPassword     = "28P01"
	codeNoDatabase      = "3D000"
	codeNoSchema        = "3F000"
	codeDeadlock        = "40P01"
	codeNotPermitted    = "42501"
	codeAlreadyExists   = "42710"
	codeNoTable         = "42P01"
	codeLockTimeout     = "55P03"
)

func hasCode(err error, codes ...string) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, server.Code)
}

// explain says what was tried and, for the usual faults of a setup, what to do. It passes nil on.
// After a refused write it also drops the pool's connections: a failover can leave them on a standby for an hour.
func (s *Store) explain(tried string, err error) error {
	if err == nil {
		return nil
	}
	if connect, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return connectError{connect}
	}
	if hasCode(err, codeReadOnly) {
		s.pool.Reset()
	}
	if hasCode(err, codeNoSchema, codeNoTable) {
		return fmt.Errorf("%s: %w: has `tare migrate` been run on this database?", tried, err)
	}
	return fmt.Errorf("%s: %w", tried, err)
}

// connectError gives one line, where pgx gives one for each address and TLS mode that it tried.
type connectError struct{ cause *pgconn.ConnectError }

func (e connectError) Unwrap() error { return e.cause.Unwrap() }

func (e connectError) Error() string {
	c := e.cause.Config
	message := fmt.Sprintf("connect to PostgreSQL at %s: %s", net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), e.reason())
	if c.Password != "" {
		message = strings.ReplaceAll(message, c.Password, "xxxxx")
	}
	return message
}

func (e connectError) reason() string {
	c, err := e.cause.Config, e.Unwrap()
	server, answered := errors.AsType[*pgconn.PgError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case hasCode(err, codeBadPassword):
		return fmt.Sprintf("password authentication failed for user %q: check both in the database URL", c.User)
	case hasCode(err, codeNoDatabase):
		return fmt.Sprintf("%s: create it, or correct the database URL", server.Message)
	case answered:
		return server.Message
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused: is the server running, and on that port?"
	case unresolved:
		return "the host name doesn't resolve: check the database URL"
	case errors.Is(err, context.DeadlineExceeded):
		return "no answer in time: is a firewall or a network policy in the way?"
	}
	first, _, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
	return first
}
