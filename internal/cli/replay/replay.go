// Package replay does the work of `tare backtest`: it scores some strategies on a trace,
// shows its progress, and writes the trace and the decisions to files.
package replay

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/config"
)

// Job is what a replay reads, runs and writes.
type Job struct {
	Read   func() (*trace.Trace, error)
	Policy func(config.Sizing) backtest.NewPolicy
	Files  Files
	// Terminal is nil unless a person is watching.
	Terminal io.Writer
	Log      *slog.Logger
}

// Run fills in the trace and the scores. It writes the decisions of the only strategy, or else of the configured one.
func (j Job) Run(ctx context.Context, b *report.Backtest) error {
	// The files come first, so that a wrong folder shows before the long work.
	export, err := createIfNamed(j.Files.Export)
	if err != nil {
		return err
	}
	defer export.Discard()
	decisions, err := createIfNamed(j.Files.Decisions)
	if err != nil {
		return err
	}
	defer decisions.Discard()

	if b.Trace, err = j.Read(); err != nil {
		return err
	}
	if export != nil {
		// A failed write fails the commit too, which names the file.
		_ = report.WriteTrace(export, b.Trace)
		if err := export.Commit(); err != nil {
			return err
		}
	}
	advance, finish := j.progress(b.Trace.Steps * len(b.Strategies))
	defer finish()
	replays := make([]backtest.Replay, len(b.Strategies))
	for i, strategy := range b.Strategies {
		sizing, options := b.Sizing, b.Options
		sizing.Strategy, options.Progress = strategy, advance
		if decisions != nil && (len(replays) == 1 || strategy == b.Sizing.Strategy) {
			options.Scored = report.Decisions(decisions, b.Trace)
		}
		replays[i] = backtest.Replay{Policy: j.Policy(sizing), Options: options}
	}
	if b.Scores, err = backtest.RunAll(ctx, b.Trace, replays); err != nil || decisions == nil {
		return err
	}
	return decisions.Commit()
}

// progress shows a bar to a person, and else logs now and then. advance is safe for concurrent use.
func (j Job) progress(steps int) (advance, finish func()) {
	if j.Terminal != nil {
		bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(j.Terminal), progressbar.OptionSetDescription("replaying"),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		// A terminal that can't be written to is no reason to stop.
		return func() { _ = bar.Add(1) }, func() { _ = bar.Finish() }
	}
	var mu sync.Mutex
	done, logged := 0, time.Now()
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if done++; time.Since(logged) >= 10*time.Second {
			logged = time.Now()
			j.Log.Info("replaying", "percent", 100*done/steps)
		}
	}, func() {}
}
