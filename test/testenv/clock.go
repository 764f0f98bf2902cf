package testenv

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"k8s.io/utils/clock"
)

// SteppedClock stands still between the steps of a test. Its timers are real.
type SteppedClock struct {
	clock.RealClock
	unix atomic.Int64
}

// Set takes whole seconds.
func (c *SteppedClock) Set(to time.Time) { c.unix.Store(to.Unix()) }

// Now is the time last set.
func (c *SteppedClock) Now() time.Time { return time.Unix(c.unix.Load(), 0).UTC() }

// Since goes by Now.
func (c *SteppedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// AdvanceDatabaseClock puts now() three days ahead for new connections, since the store refuses usage from its future.
func AdvanceDatabaseClock(t testing.TB, database string) {
	t.Helper()
	access, err := pgx.ParseConfig(database)
	must(t, err)
	must(t, execute(database, `CREATE FUNCTION public.now() RETURNS timestamptz RETURN pg_catalog.now() + interval '3 days';
		ALTER DATABASE `+pgx.Identifier{access.Database}.Sanitize()+` SET search_path = public, pg_catalog`))
}
