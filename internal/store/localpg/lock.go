package localpg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// ErrInUse means that another live process has the data folder.
var ErrInUse = errors.New("in use by another process: stop that one, or pass another --data-dir")

// tryLock returns the locked file, or ErrInUse. The kernel drops the lock when its last holder dies.
func tryLock(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return f, nil
	}
	_ = f.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrInUse
	}
	return nil, fmt.Errorf("lock %s: %w", path, err)
}

// lockOwner claims the folder for this process.
func (d dataDir) lockOwner() (*os.File, error) {
	f, err := tryLock(d.file("owner.lock"))
	if err != nil {
		return nil, fmt.Errorf("data folder %s: %w", d, err)
	}
	return f, nil
}

// lockServer returns the lock that the server and its backends inherit. The caller owns the folder, so whoever
// still holds it was left by an owner that got killed, and is told to stop.
func (d dataDir) lockServer(ctx context.Context) (*os.File, error) {
	ctx, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	for {
		f, err := tryLock(d.file("server.lock"))
		if err == nil {
			if err := d.removeStalePidFile(); err != nil {
				return nil, errors.Join(err, f.Close())
			}
			return f, nil
		}
		if !errors.Is(err, ErrInUse) {
			return nil, err
		}
		if pid, ok := d.postmaster(); ok {
			_ = syscall.Kill(pid, fastShutdown) // It may have just gone.
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for the previous PostgreSQL in %s to stop: %w", d, ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

// removeStalePidFile matters in a restarted container, where the old number soon belongs to something else and
// PostgreSQL would refuse to start.
func (d dataDir) removeStalePidFile() error {
	if pid, ok := d.postmaster(); ok {
		return fmt.Errorf("data folder %s has a PostgreSQL (pid %d) that tare didn't start: %w", d, pid, ErrInUse)
	}
	if err := os.Remove(d.pidFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// postmaster returns the process that serves this folder, if there is one.
func (d dataDir) postmaster() (pid int, ok bool) {
	pid, err := readNumber(d.pidFile())
	return pid, err == nil && pid > 0 && serves(pid, d.cluster())
}
