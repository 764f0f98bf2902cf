// Package rig is what the parts of the pipeline benchmark share: a folder, the binary, and the cost of a command.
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
	// Quick shrinks the data to seconds of work. Its figures only show that the benchmark runs.
	Quick bool
	// Out takes the results in words, and Progress what is going on.
	Out, Progress io.Writer
}

// Figures are a part's keys in the last line.
type Figures map[string]float64

// Size is the full size of something, or its quick one.
func (r Rig) Size(full, quick int) int {
	if r.Quick {
		return quick
	}
	return full
}

// Cost is what a command took.
type Cost struct{ Wall, CPU time.Duration }

// Command is tare with none of the developer's own cluster or settings.
func (r Rig) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.Tare, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.Dir}
	return cmd
}

// Run runs tare to its end, and returns what it printed.
func (r Rig) Run(ctx context.Context, args ...string) ([]byte, Cost, error) {
	cmd, began := r.Command(ctx, args...), time.Now()
	var log bytes.Buffer
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		return nil, Cost{}, fmt.Errorf("tare %s: %w\n%s", args[0], err, &log)
	}
	return out, Cost{Wall: time.Since(began), CPU: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}, nil
}
