// Package rig is what the parts of the pipeline benchmark share: a folder, the binary, a database, and ways to measure.
// Each part is a package beside it, with a function Measure.
package rig

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// Rig is one part's place to work.
type Rig struct {
	// Tare is the binary's path, and Dir an empty folder that is removed afterwards.
	Tare, Dir string
	// Kept is a folder in which generated history stays for the next run; it may be empty.
	Kept string
	// Quick shrinks the data to seconds of work. Its figures only show that the benchmark runs.
	Quick bool
	// Fsync makes a database flush its writes, as a real one does.
	Fsync bool
	// Out takes the results in words, and Progress what is going on.
	Out, Progress io.Writer
	// Figures takes the keys of the last line.
	Figures map[string]float64
}

// Size is the full size of something, or its quick one.
func (r Rig) Size(full, quick int) int {
	if r.Quick {
		return quick
	}
	return full
}

// Cost is what some work took.
type Cost struct {
	// CPU is Tare's own.
	Wall, CPU, DatabaseCPU time.Duration
	// PeakMiB is the most memory that a command had resident.
	PeakMiB float64
}

// Run runs tare to its end, with none of the developer's own cluster or settings, and returns what it printed.
func (r Rig) Run(ctx context.Context, args ...string) ([]byte, Cost, error) {
	cmd, began := exec.CommandContext(ctx, r.Tare, args...), time.Now()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.Dir}
	var out, log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Start(); err != nil {
		return nil, Cost{}, err
	}
	// The peak is polled for, since the figure that comes with a child's exit status can be its parent's.
	var err error
	peak := highest(func() float64 {
		mib, _ := PeakMiB(cmd.Process.Pid) // It fails once the process has ended.
		return mib
	}, func() { err = cmd.Wait() })
	if err != nil {
		return nil, Cost{}, fmt.Errorf("tare %s: %w\n%s", args[0], err, &log)
	}
	return out.Bytes(), Cost{Wall: time.Since(began), CPU: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), PeakMiB: peak}, nil
}
