package rig

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tare-k8s/tare/test/testenv"
)

// tick is the unit of CPU times in /proc.
const tick = 10 * time.Millisecond

// used is the CPU so far of this process, and of the database's server, in its processes that have ended too.
func (db *Database) used() (c Cost, err error) {
	backend, err := procfs.NewProc(int(db.Conn.PgConn().PID()))
	if err != nil {
		return c, err
	}
	stat, err := backend.Stat()
	if err != nil {
		return c, err
	}
	server := stat.PPID
	processes, err := procfs.AllProcs()
	for _, p := range processes {
		switch s, err := p.Stat(); {
		case err != nil: // One that has ended since is in its parent's count.
		case s.PID == os.Getpid():
			c.CPU = time.Duration(s.UTime+s.STime) * tick
		case s.PID == server || s.PPID == server:
			c.DatabaseCPU += time.Duration(int(s.UTime+s.STime)+s.CUTime+s.CSTime) * tick
		}
	}
	return c, err
}

// ServerCPU is what a server has used, by its metrics.
func ServerCPU(ctx context.Context, url string) (time.Duration, error) {
	const name = "process_cpu_seconds_total"
	metrics, err := testenv.Scrape(ctx, url)
	if err == nil && metrics[name] == nil {
		err = fmt.Errorf("%s serves no %s", url, name)
	}
	return time.Duration(metrics.Sum(name, "") * float64(time.Second)), err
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

// Growth is the most MiB by which a process' own memory grows during some work. Files that it maps don't count, since the kernel can drop them.
func Growth(pid int, work func()) float64 {
	own := func() float64 {
		p, _ := procfs.NewProc(pid)
		s, _ := p.NewStatus() // A process that has ended fails the work.
		return float64(s.RssAnon) / (1 << 20)
	}
	before := own()
	return highest(func() float64 { return own() - before }, work)
}

// highest is the most that read gives while some work goes on.
func highest(read func() float64, work func()) (most float64) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return most
		case <-time.After(20 * time.Millisecond):
			most = max(most, read())
		}
	}
}
