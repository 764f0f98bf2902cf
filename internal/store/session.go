package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// lockKey names an advisory lock, which is local to one database.
type lockKey struct{ class, id int32 }

// The classes spell "tarc", "tarm", "tarp" and "tarr", to keep clear of other programs' locks.
const (
	lockClaim     = 0x74617263
	lockMigrate   = 0x7461726d
	lockPrune     = 0x74617270
	lockRecommend = 0x74617272
)

// keepAlive has the server notice within a minute, and not in hours, that a client's machine has vanished.
const keepAlive = `SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3`

// withLock calls do on a connection that holds the lock, or returns ErrBusy if it
// may not wait. The connection is not the pool's, so that do can use even a pool of one.
func (s *Store) withLock(ctx context.Context, key lockKey, wait bool, do func(*pgx.Conn) error) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		// Closing frees the lock too, but a moment later: the next caller could still find it taken.
		_, _ = conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
		_ = conn.Close(ctx)
	}()
	// The holder may idle for as long as it lives.
	if _, err := conn.Exec(ctx, keepAlive+`; SET idle_session_timeout = 0`); err != nil {
		return err
	}
	locked := true
	if wait {
		_, err = conn.Exec(ctx, `SELECT pg_advisory_lock($1, $2)`, key.class, key.id)
	} else {
		err = conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1, $2)`, key.class, key.id).Scan(&locked)
	}
	if err != nil {
		return err
	}
	if !locked {
		return ErrBusy
	}
	return do(conn)
}
