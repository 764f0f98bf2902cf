package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/memstore"
)

func newGPUs() *cobra.Command {
	var at moment
	cmd := &cobra.Command{
		Use:   "gpus",
		Short: "Print the GPUs that were idle or too large in the last 7 days, what that cost, and what to do",
		Long: "Print the GPUs that were idle or too large in the last 7 days, what that cost, and what to do.\n\n" +
			"With --prometheus-url it needs only the series of dcgm-exporter or of Tare's agent, and the pods' owners.\n" +
			"With --database-url it shows the latest run, unless it is given prices or another --at. It changes nothing.",
		Example: "  tare gpus --prometheus-url http://localhost:9090 --gpu-price 2.50\n" +
			"  tare gpus --database-url postgres://tare@localhost/tare -n ml -o json",
	}
	output := outputFlag(cmd, "table", map[string]func(io.Writer, report.Report) error{"table": report.WriteGPUs, "json": report.WriteGPUsJSON, "csv": report.WriteGPUsCSV})
	all := cmd.Flags().Bool("all", false, "show every workload in the table; the other formats always do")
	cmd.Flags().Var(&at, "at", "look at the 7 days up to this RFC 3339 time")
	return command(cmd, func(ctx context.Context, e *env) (err error) {
		given := cmd.Flags().Changed
		if err := oneSource(given); err != nil {
			return err
		}
		var d model.Decisions
		if e.readsDatabase(given) {
			d, err = e.storedBill(ctx, at, e.hasOwnPrices(cmd), anyGiven(cmd, config.GroupLabels))
		} else {
			e.config.Collector.Backfill = min(e.config.Collector.Backfill, model.GPUWindow)
			d, err = e.scanFor(ctx, memstore.New(), at.orNow(), true)
		}
		if err != nil {
			return err
		}
		report.Narrow(&d, e.config.Collector.Namespaces)
		r := report.New(e.config.Cluster, &d)
		r.All, r.Namespaces = *all, e.config.Collector.Namespaces
		return output.writer()(e.out, r)
	}, config.GroupPrometheus, config.GroupDatabase, config.GroupKubernetes, config.GroupCollector, config.GroupPrices)
}
