package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender"
)

func newBacktest() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backtest [TRACE]",
		Short: "Replay history, and score the sizing strategies on it",
		Long: "Replay history, and score the sizing strategies on it.\n\n" +
			"TRACE is CSV, plain or gzip, or - for standard input, with the columns\n" +
			"timestamp,workload,cpu_cores,memory_bytes and perhaps cpu_request_cores,memory_request_bytes.\n" +
			"Without it, the history comes from --database-url or --prometheus-url.",
		Example: "  tare backtest --prometheus-url http://localhost:9090 --export usage.csv.gz\n" +
			"  tare backtest usage.csv.gz --strategy calibrated --cpu-risk 1% --decisions decisions.csv",
		Args: cobra.MaximumNArgs(1),
	}
	var f backtestFlags
	command(cmd, func(ctx context.Context, e *env) error { return e.backtest(ctx, &f) },
		config.GroupSizing, config.GroupDatabase, config.GroupPrometheus, config.GroupKubernetes, config.GroupCollector)
	f.register(cmd)
	return cmd
}

func (e *env) backtest(ctx context.Context, f *backtestFlags) error {
	if err := f.check(e.args); err != nil {
		return misuse{err}
	}
	// The files come first, so that a wrong folder shows before the long work.
	export, err := createIfNamed(f.export)
	if err != nil {
		return err
	}
	defer export.Discard()
	decisions, err := createIfNamed(f.decisions)
	if err != nil {
		return err
	}
	defer decisions.Discard()

	tr, err := e.readTrace(ctx, f)
	if err != nil {
		return err
	}
	if export != nil {
		// A failed write fails the commit too, which names the file.
		_ = report.WriteTrace(export, tr)
		if err := export.Commit(); err != nil {
			return err
		}
	}
	result := &report.Backtest{Trace: tr, Options: f.options, Sizing: e.config.Sizing, Strategies: f.strategies.orAll()}
	if result.Scores, err = e.replay(ctx, result, decisions); err != nil {
		return err
	}
	if decisions != nil {
		if err := decisions.Commit(); err != nil {
			return err
		}
	}
	return f.output.writer()(result, e.out)
}

func createIfNamed(path string) (*report.File, error) {
	if path == "" {
		return nil, nil
	}
	return report.CreateFile(path)
}

// replay writes the decisions of the only strategy, or else of the configured one.
func (e *env) replay(ctx context.Context, b *report.Backtest, decisions *report.File) ([]backtest.Score, error) {
	advance, finish := e.stepProgress("replaying", b.Trace.Steps*len(b.Strategies))
	defer finish()
	replays := make([]backtest.Replay, len(b.Strategies))
	for i, strategy := range b.Strategies {
		sizing, options := b.Sizing, b.Options
		sizing.Strategy, options.Progress = strategy, advance
		if decisions != nil && (len(replays) == 1 || strategy == b.Sizing.Strategy) {
			options.Scored = report.Decisions(decisions, b.Trace)
		}
		replays[i] = backtest.Replay{Policy: recommender.Policy(sizing), Options: options}
	}
	return backtest.RunAll(ctx, b.Trace, replays)
}

// readTrace prefers what the command line names to what the environment or a file does.
func (e *env) readTrace(ctx context.Context, f *backtestFlags) (*trace.Trace, error) {
	if len(e.args) == 1 {
		return readTraceFile(ctx, e.args[0])
	}
	read := e.recordPrometheus
	switch {
	case e.config.Database.URL != "" && !f.given("prometheus-url"):
		read = e.recordDatabase
	case e.config.Prometheus.URL == "":
		return nil, misuse{errors.New("no history to replay: name a CSV file, or pass --database-url or --prometheus-url")}
	}
	recorder := trace.NewRecorder()
	if err := read(ctx, recorder, f.at.orNow(), f.history); err != nil {
		return nil, err
	}
	return recorder.Trace()
}

// readTraceFile reads apart, since a read of a pipe can't be interrupted.
func readTraceFile(ctx context.Context, path string) (*trace.Trace, error) {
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
		return tr, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// recordDatabase only reads, so it doesn't migrate.
func (e *env) recordDatabase(ctx context.Context, into *trace.Recorder, at time.Time, history time.Duration) error {
	s, err := e.lazyStore()
	if err != nil {
		return err
	}
	defer s.Close()
	return s.ReadHistory(ctx, store.HistoryQuery{At: at, Length: history, Namespaces: e.config.Collector.Namespaces}, into)
}

func (e *env) recordPrometheus(ctx context.Context, into *trace.Recorder, at time.Time, history time.Duration) error {
	c, err := e.optionalCluster()
	if err != nil {
		return err
	}
	e.config.Collector.Backfill = history
	col, err := e.newCollector(into, c)
	if err != nil {
		return err
	}
	return col.Once(ctx, at)
}
