package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/cli/replay"
	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

type backtestWriter = func(*report.Backtest, io.Writer) error

type backtestFlags struct {
	strategies strategyList
	options    backtest.Options
	node       model.Resources
	files      replay.Files
	output     *output[backtestWriter]
	history    time.Duration
	at         moment
	// given reports whether a flag is on the command line.
	given func(name string) bool
}

// replayed lists, for each group that a replay uses only in part, the settings that it does.
var replayed = map[config.Group][]string{
	config.GroupSizing: {
		"evict", "cpu-risk", "memory-risk", "timezone", "cpu-base-window", "memory-base-window",
		"min-history", "tighten-limits", "hpa", "limit-history", "min-samples", "stale-after",
		"per-replica", "keep-guaranteed", "allow-restart", "raise-under-quota", "startup-grace",
	},
	config.GroupApplier:   {"canary-soak", "canary-step-percent", "canary-per-minute", "eviction-interval"},
	config.GroupCollector: {"namespace", "settle-delay", "rate-window"},
	config.GroupDatabase:  {"database-url"},
	config.GroupLabels:    {"group-by-label"},
}

// register puts the command's own flags before those of the settings, which cmd already has.
func (f *backtestFlags) register(cmd *cobra.Command) {
	settings := cmd.Flags()
	cmd.ResetFlags()
	flags := cmd.Flags()
	flags.SortFlags, f.given = false, flags.Changed
	f.options, f.history = backtest.DefaultOptions(), 2*backtest.WarmUp
	flags.Var(&f.strategies, "strategy", "one or more of "+strings.Join(replay.Strategies, ", ")+", with commas between; else all")
	flags.Var(nodeSize(&f.node), "node-size", "cores and memory of a node; else the cluster's commonest, or 16,64Gi")
	flags.Var(&f.options.Autoscaler, "autoscaler", "rule that removes nodes: "+backtest.AutoscalerNames)
	flags.StringVar(&f.files.Decisions, "decisions", "", "write every decision of one strategy to this CSV file")
	flags.Var(wholeSteps(&f.options.WarmUp), "warm-up", "how much of the history, from its start, is not scored")
	flags.Var(wholeSteps(&f.options.Reshuffle), "reshuffle", "replace every pod this often, such as 24h")
	flags.Uint64Var(&f.options.Seed, "seed", 0, "seed of --reshuffle")
	flags.Bool("late", true, "has no effect: every decision is one step late")
	flags.Lookup("late").Hidden = true
	f.output = outputFlag(cmd, "table", map[string]backtestWriter{"table": (*report.Backtest).WriteTable, "json": (*report.Backtest).WriteJSON})
	flags.Var(wholeSteps(&f.history), "history", "how much to read from the database or Prometheus")
	flags.Var(&f.at, "at", "end that history at this RFC 3339 time")
	flags.StringVar(&f.files.Export, "export", "", "save the history as a trace in this CSV file")
	settings.VisitAll(func(flag *pflag.Flag) {
		if names, partly := replayed[config.GroupOf(flag)]; !partly || slices.Contains(names, flag.Name) {
			flags.AddFlag(flag)
		}
	})
}

func (f *backtestFlags) check(args []string) error {
	if err := cmp.Or(f.files.Check(args), oneSource(f.given)); err != nil {
		return err
	}
	switch {
	case f.files.Decisions != "" && len(f.strategies) > 1:
		return errors.New("--decisions holds one strategy: name only one in --strategy")
	case len(args) == 0 && f.history <= f.options.WarmUp:
		return fmt.Errorf("--history %s leaves nothing to score after --warm-up %s", wholeSteps(&f.history), wholeSteps(&f.options.WarmUp))
	case len(args) == 0:
		return nil
	}
	for _, flag := range []string{"database-url", "prometheus-url", "history", "at", "namespace"} {
		if f.given(flag) {
			return fmt.Errorf("--%s is for reading a cluster's history: leave it out, or name no trace", flag)
		}
	}
	return nil
}

type strategyList []string

func (l *strategyList) Type() string   { return "list" }
func (l *strategyList) String() string { return strings.Join(*l, ",") }

func (l *strategyList) Set(s string) error {
	for name := range strings.SplitSeq(strings.ToLower(s), ",") {
		if name = strings.TrimSpace(name); !slices.Contains(replay.Strategies, name) {
			return fmt.Errorf("%q is not one of %s", name, strings.Join(replay.Strategies, ", "))
		}
		if !slices.Contains(*l, name) {
			*l = append(*l, name)
		}
	}
	return nil
}

func nodeSize(target *model.Resources) pflag.Value {
	format := func(size model.Resources) string { return size.CPU.String() + "," + size.Memory.String() }
	return config.Flag(target, "cpu,memory", config.ParseNodeSize, unlessZero(format, ""))
}

// wholeSteps is a duration that falls on the trace's grid.
func wholeSteps(target *time.Duration) pflag.Value {
	return durationFlag(target, "a multiple of 5 minutes", func(d time.Duration) bool { return d >= 0 && d%trace.Step == 0 })
}
