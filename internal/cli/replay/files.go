package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/model"
)

// Files are the paths that a replay writes besides its scores; empty for none.
type Files struct{ Decisions, Export string }

// Check refuses paths that would overwrite the scores, each other, or a trace that is read.
func (f Files) Check(traces []string) error {
	switch {
	case f.Decisions == "-" || f.Export == "-":
		return errors.New("standard output has the scores: name a file for --decisions and --export")
	case f.Decisions != "" && f.Export != "" && sameFile(f.Decisions, f.Export):
		return errors.New("--decisions and --export name the same file")
	}
	for _, input := range traces {
		if input == "-" {
			input = os.Stdin.Name()
		}
		for _, output := range []string{f.Decisions, f.Export} {
			if output != "" && sameFile(output, input) {
				return fmt.Errorf("%s is the trace itself: write to another file", output)
			}
		}
	}
	return nil
}

// sameFile sees through links. Files that don't exist yet are compared by folder and name.
func sameFile(a, b string) bool {
	same := func(a, b string) bool {
		infoA, errA := os.Stat(a)
		infoB, errB := os.Stat(b)
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	return same(a, b) || filepath.Base(a) == filepath.Base(b) && same(filepath.Dir(a), filepath.Dir(b))
}

func createIfNamed(path string) (*report.File, error) {
	if path == "" {
		return nil, nil
	}
	return report.CreateFile(path)
}

type file struct{ trace *trace.Trace }

func (f file) Trace() (*trace.Trace, error) { return f.trace, nil }

func (f file) Cluster(node model.Resources) (*trace.Cluster, error) {
	return f.trace.Split(cmp.Or(node, trace.DefaultNode))
}

// ReadFile takes - for standard input. It reads in a goroutine of its own, since a read of a pipe can't be interrupted.
func ReadFile(ctx context.Context, path string) (History, error) {
	var tr *trace.Trace
	done := make(chan error, 1)
	go func() {
		var err error
		if path != "-" {
			tr, err = trace.ReadFile(path)
		} else if tr, err = trace.Read(os.Stdin); err != nil {
			err = fmt.Errorf("read the trace on standard input: %w", err)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return file{tr}, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
