package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/cli/replay"
	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender"
)

func newBacktest() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backtest [TRACE]",
		Short: "Replay history on nodes under an autoscaler, and score the sizing strategies",
		Long: "Replay history on nodes under an autoscaler, and score the sizing strategies:\nhow many nodes would each have run, and how often would one have been full?\n\n" +
			"TRACE is CSV, plain or gzip, or - for standard input, with the columns\n" +
			"timestamp,workload,cpu_cores,memory_bytes and perhaps cpu_request_cores,memory_request_bytes.\n" +
			"Without it, the real pods come from --database-url or --prometheus-url.",
		Example: "  tare backtest --prometheus-url http://localhost:9090 --export usage.csv.gz\n" +
			"  tare backtest usage.csv.gz --node-size 8,32Gi --evict --strategy calibrated --decisions decisions.csv",
		Args: cobra.MaximumNArgs(1),
	}
	var f backtestFlags
	command(cmd, func(ctx context.Context, e *env) error { return e.backtest(ctx, &f) },
		config.GroupSizing, config.GroupApplier, config.GroupDatabase, config.GroupPrometheus, config.GroupKubernetes, config.GroupCollector)
	f.register(cmd)
	return cmd
}

func (e *env) backtest(ctx context.Context, f *backtestFlags) error {
	if err := f.check(e.args); err != nil {
		return misuse{err}
	}
	result := &report.Backtest{Options: f.options, Sizing: e.config.Sizing, Strategies: f.strategies}
	result.Options.Canary = e.config.Applier.Canary
	job := replay.Job{
		Read: func() (replay.History, error) { return e.readHistory(ctx, f) },
		Policy: func(strategy string) backtest.NewPolicy {
			cfg := e.config
			cfg.Sizing.Strategy = strategy
			return recommender.Policy(cfg)
		},
		Node: f.node, Files: f.files, Terminal: terminal(), Log: e.log,
	}
	if err := job.Run(ctx, result); err != nil {
		return err
	}
	return f.output.writer()(result, e.out)
}

func (e *env) readHistory(ctx context.Context, f *backtestFlags) (replay.History, error) {
	if len(e.args) == 1 {
		return replay.ReadFile(ctx, e.args[0])
	}
	read := e.recordPrometheus
	switch {
	case e.readsDatabase(f.given):
		read = e.recordDatabase
	case e.config.Prometheus.URL == "":
		return nil, misuse{errors.New("no history to replay: name a CSV file, or pass --database-url or --prometheus-url")}
	}
	recorder := trace.NewRecorder()
	return recorder, read(ctx, recorder, f.at.orNow(), f.history)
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
	o := e.collectorOptions(into, c)
	o.Collector.Backfill = history
	col, err := newCollector(o)
	if err != nil {
		return err
	}
	return col.Once(ctx, at)
}
