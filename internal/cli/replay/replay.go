// Package replay does the work of `tare backtest`: it scores some strategies on a trace,
// shows its progress, and writes the trace and the decisions to files.
package replay

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Strategies lists what can be replayed.
var Strategies = []string{backtest.Declared, config.StrategyCalibrated, config.StrategyMaxSpike, config.StrategyPeak}

// History is usage from a file or from a cluster.
type History interface {
	// Trace has it as a file does.
	Trace() (*trace.Trace, error)
	// Cluster has it as pods, on nodes of a size; of the usual one if that is zero.
	Cluster(node model.Resources) (*trace.Cluster, error)
}

// Job is what a replay reads, runs and writes.
type Job struct {
	Read func() (History, error)
	// Policy gives Tare's rules under a strategy.
	Policy func(strategy string) backtest.NewPolicy
	// Node is zero unless the user has chosen a size.
	Node  model.Resources
	Files Files
	// Terminal is nil unless a person is watching.
	Terminal io.Writer
	Log      *slog.Logger
}

// Run fills in the cluster, the strategies if none is named, and the scores.
// It writes the decisions of the only strategy, or else of the configured one.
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

	history, err := j.Read()
	if err != nil {
		return err
	}
	if export != nil {
		tr, err := history.Trace()
		if err != nil {
			return err
		}
		// A failed write fails the commit too, which names the file.
		_ = report.WriteTrace(export, tr)
		if err := export.Commit(); err != nil {
			return err
		}
	}
	if b.Cluster, err = history.Cluster(j.Node); err != nil {
		return err
	}
	if b.Strategies == nil {
		b.Strategies = slices.DeleteFunc(slices.Clone(Strategies), func(name string) bool { return name == backtest.Declared && !b.Cluster.Declares })
	} else if slices.Contains(b.Strategies, backtest.Declared) && !b.Cluster.Declares {
		return errors.New("the history has no requests to replay as declared: leave that out of --strategy, or add the request columns")
	}
	advance, finish := j.progress(b.Cluster.Steps * len(b.Strategies))
	defer finish()
	replays := make([]backtest.Replay, len(b.Strategies))
	for i, strategy := range b.Strategies {
		replays[i] = backtest.Replay{Policy: backtest.AsDeclared, Options: b.Options}
		if replays[i].Options.Progress = advance; strategy != backtest.Declared {
			replays[i].Policy = j.Policy(strategy)
		}
		if decisions != nil && (len(replays) == 1 || strategy == b.Sizing.Strategy) {
			replays[i].Options.Scored = report.Decisions(decisions)
		}
	}
	if b.Scores, err = backtest.RunAll(ctx, b.Cluster, replays); err != nil || decisions == nil {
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
