package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/memstore"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/report"
	"github.com/tare-k8s/tare/internal/report/patch"
	"github.com/tare-k8s/tare/recommender"
)

func newScan() *cobra.Command {
	var at moment
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Print recommendations from Prometheus alone, with no database and no cluster rights",
		Example: "  tare scan --prometheus-url http://localhost:9090\n" +
			"  tare scan --prometheus-url http://localhost:9090 -n shop -o json\n" +
			"  tare scan --prometheus-url http://localhost:9090 --labels team -o html > report.html\n" +
			"  tare scan --prometheus-url http://localhost:9090 --kubeconfig ~/.kube/config -o patch --patch-dir sizes",
	}
	output := cmd.Flags().StringP("output", "o", "table", "format: "+scanFormats)
	patchDir := cmd.Flags().String("patch-dir", "", "with -o patch, write a file for each workload under this folder")
	cmd.Flags().Var(&at, "at", "recommend as of this RFC 3339 time")
	return command(cmd, func(ctx context.Context, e *env) error {
		write, err := e.scanWriter(strings.ToLower(*output), *patchDir)
		if err != nil {
			return misuse{err}
		}
		history, now := memstore.New(), at.orNow()
		var onlyPeaks []func(time.Time) bool
		// Only the page shows every hour, and the pods' shares.
		if !strings.EqualFold(*output, "html") {
			onlyPeaks = recommender.Peaks(&e.config, now)
		}
		decisions, err := e.scanInto(ctx, history, now, onlyPeaks...)
		if err != nil {
			return err
		}
		return write(ctx, history, &decisions)
	}, config.GroupPrometheus, config.GroupKubernetes, config.GroupCollector, config.GroupSizing, config.GroupPrices)
}

var scanFormats = strings.Join(append(report.Formats(), "html", "patch"), ", ")

type scanWriter func(context.Context, recommender.Source, *model.Decisions) error

func (e *env) scanWriter(format, patchDir string) (scanWriter, error) {
	switch {
	case format == "patch":
		return func(ctx context.Context, history recommender.Source, d *model.Decisions) error {
			return e.writePatches(ctx, history, d, patchDir)
		}, nil
	case patchDir != "":
		return nil, errors.New("--patch-dir goes with -o patch")
	case format == "html":
		return func(ctx context.Context, history recommender.Source, d *model.Decisions) error {
			return e.writePage(ctx, e.out, history, d, e.config.Collector.Namespaces)
		}, nil
	}
	write, err := report.Writer(format)
	if err != nil {
		return nil, fmt.Errorf("unknown output format %q: choose one of %s", format, scanFormats)
	}
	return func(_ context.Context, _ recommender.Source, d *model.Decisions) error {
		return write(e.out, report.New(e.config.Cluster, d))
	}, nil
}

func (e *env) writePatches(ctx context.Context, history recommender.Source, d *model.Decisions, dir string) error {
	c, err := e.optionalCluster()
	if err != nil {
		return err
	}
	templates, err := patch.ReadTemplates(ctx, c.rest, e.config.Collector.Namespaces, e.log)
	if err != nil {
		return err
	}
	return history.Read(ctx, d.At, d.At, func(snapshot model.Snapshot) error {
		patches := patch.New(d.Workloads, snapshot.Inventory.Pods, templates)
		if dir == "" {
			return patch.Write(e.out, patches)
		}
		return patch.WriteDir(dir, patches, e.out, os.Stderr)
	})
}

// scan reads a week from Prometheus into memory, and decides from that.
func (e *env) scan(ctx context.Context, now time.Time) (model.Decisions, error) {
	return e.scanInto(ctx, memstore.New(), now)
}

func (e *env) scanInto(ctx context.Context, history *memstore.Store, now time.Time, onlyPeaks ...func(time.Time) bool) (model.Decisions, error) {
	c, err := e.optionalCluster()
	if err == nil {
		err = e.reachPrometheus(ctx, c, now)
	}
	if err != nil {
		return model.Decisions{}, err
	}
	if e.config.Collector.Backfill == config.Default().Collector.Backfill {
		// Some zones need an hour or two more than 7 days.
		e.config.Collector.Backfill = max(e.config.Collector.Backfill, now.Sub(recommender.From(&e.config, now)).Truncate(time.Hour))
	}
	col, err := e.newCollector(history, c, onlyPeaks...)
	if err != nil {
		return model.Decisions{}, err
	}
	if err := col.Once(ctx, now); err != nil {
		return model.Decisions{}, err
	}
	return recommender.Decide(ctx, history, &e.config, now)
}
