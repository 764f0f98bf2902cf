// Command bench-quality compares Tare's strategies with VPA, KRR and the week's maximum on a trace.
// `make bench-quality` builds and runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tare-k8s/tare/bench/internal/chart"
	"github.com/tare-k8s/tare/bench/internal/quality"
	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

type options struct {
	trace, svg, caption string
	node                model.Resources
	quality.Options
}

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (exit int) {
	o := options{node: trace.DefaultNode, Options: quality.Options{Autoscaler: backtest.Karpenter}}
	flags := flag.NewFlagSet("bench-quality", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.trace, "trace", "", "usage history, as a CSV `file`, plain or gzip")
	flags.StringVar(&o.svg, "svg", "bench/out/quality.svg", "the `file` to draw the curves in")
	flags.StringVar(&o.caption, "caption", "", "`text` under the curves, such as the data's credit")
	flags.Func("node-size", "`cores,memory` of a node (default 16,64Gi)", func(s string) (err error) {
		o.node, err = config.ParseNodeSize(s)
		return err
	})
	flags.Var(&o.Autoscaler, "autoscaler", "`rule` that removes nodes: "+backtest.AutoscalerNames)
	flags.Func("only", "the `strategies` to measure, with commas between; else all", func(s string) error {
		for name := range strings.SplitSeq(s, ",") {
			if o.Only = append(o.Only, name); !slices.Contains(quality.Names(), name) {
				return fmt.Errorf("%q is not one of %s", name, strings.Join(quality.Names(), ", "))
			}
		}
		return nil
	})
	flags.BoolVar(&o.Quick, "quick", false, "print only the first table and the JSON, and draw nothing")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case o.trace == "" || flags.NArg() > 0:
		fmt.Fprintln(stderr, "bench-quality: pass -trace FILE, a CSV of more than 7 days, and no other argument")
		return 2
	}
	if err := compare(ctx, o, stdout, stderr); err != nil {
		fmt.Fprintln(stderr, "bench-quality:", err)
		return 1
	}
	return 0
}

func compare(ctx context.Context, o options, stdout, stderr io.Writer) error {
	fmt.Fprintln(stderr, "reading", o.trace)
	tr, err := trace.ReadFile(o.trace)
	if err != nil {
		return err
	}
	cluster, err := tr.Split(o.node)
	if err != nil {
		return err
	}
	report, err := quality.Measure(ctx, cluster, o.Options, stderr)
	if err != nil {
		return err
	}
	// The picture comes first, so that the JSON ends a terminal's output too. If it fails, the tables are still worth having.
	var drawing error
	if !o.Quick {
		if drawing = draw(report, o); drawing == nil {
			fmt.Fprintln(stderr, "drew", o.svg)
		}
	}
	return errors.Join(drawing, report.Write(stdout))
}

func draw(report *quality.Report, o options) error {
	svg, err := chart.SVG(report, o.caption)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(o.svg), 0o755); err != nil {
		return err
	}
	return os.WriteFile(o.svg, svg, 0o644)
}
