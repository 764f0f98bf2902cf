package recommending

import (
	"time"

	"github.com/prometheus/procfs"
)

// databaseCPUOf is what the server uses while do runs.
func (c *cluster) databaseCPUOf(do func() error) (time.Duration, error) {
	before, err := c.databaseCPU()
	if err != nil {
		return 0, err
	}
	if err := do(); err != nil {
		return 0, err
	}
	after, err := c.databaseCPU()
	return after - before, err
}

// databaseCPU is what the server's processes have used, those that have ended too.
func (c *cluster) databaseCPU() (time.Duration, error) {
	const tick = 10 * time.Millisecond
	backend, err := procfs.NewProc(int(c.conn.PgConn().PID()))
	if err != nil {
		return 0, err
	}
	own, err := backend.Stat()
	if err != nil {
		return 0, err
	}
	processes, err := procfs.AllProcs()
	ticks := 0
	for _, p := range processes {
		if s, err := p.Stat(); err == nil && (s.PID == own.PPID || s.PPID == own.PPID) {
			ticks += int(s.UTime+s.STime) + s.CUTime + s.CSTime
		}
	}
	return time.Duration(ticks) * tick, err
}
