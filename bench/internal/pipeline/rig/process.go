package rig

import (
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"
)

// tick is the unit of CPU times in /proc.
const tick = 10 * time.Millisecond

// DatabaseCPU is what the connection's server has used, in the processes that have ended too.
func DatabaseCPU(conn *pgx.Conn) (time.Duration, error) {
	backend, err := procfs.NewProc(int(conn.PgConn().PID()))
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
		// One that has ended since is in its parent's count.
		if s, err := p.Stat(); err == nil && (s.PID == own.PPID || s.PPID == own.PPID) {
			ticks += int(s.UTime+s.STime) + s.CUTime + s.CSTime
		}
	}
	return time.Duration(ticks) * tick, err
}

// OwnCPU is what this process has used.
func OwnCPU() (time.Duration, error) {
	self, err := procfs.Self()
	if err != nil {
		return 0, err
	}
	s, err := self.Stat()
	return time.Duration(s.UTime+s.STime) * tick, err
}

// PeakMiB is the most memory that a running process has had resident.
func PeakMiB(pid int) (float64, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := p.NewStatus()
	return float64(status.VmHWM) / (1 << 20), err
}
