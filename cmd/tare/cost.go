package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/memstore"
	"github.com/tare-k8s/tare/internal/store/row"
)

func newCost() *cobra.Command {
	var at moment
	cmd := &cobra.Command{
		Use:   "cost",
		Short: "Print the bill now and after, the nodes that can go, and what keeps the rest",
		Long: "Print the bill now and after, the nodes that can go, and what keeps the rest.\n\n" +
			"With --prometheus-url it computes the sizes as `tare scan` does. With --database-url it shows the latest run,\n" +
			"unless it is given prices, another --at or a sizing flag: it then computes anew from the stored history.",
		Example: "  tare cost --prometheus-url http://localhost:9090 --kubeconfig ~/.kube/config --price-file prices.csv\n" +
			"  tare cost --database-url postgres://tare@localhost/tare -o json",
	}
	output := outputFlag(cmd, "table", map[string]func(io.Writer, row.Bill) error{"table": report.WriteBill, "json": report.Indented[row.Bill], "csv": report.WriteBillCSV})
	cmd.Flags().Var(&at, "at", "compute as of this RFC 3339 time")
	return command(cmd, func(ctx context.Context, e *env) (err error) {
		given := cmd.Flags().Changed
		if err := oneSource(given); err != nil {
			return err
		}
		var d model.Decisions
		switch {
		case given("namespace"):
			return misuse{errors.New("the bill is of the whole cluster, so leave out --namespace; the view tare.costs has each namespace's part")}
		case e.readsDatabase(given):
			d, err = e.storedBill(ctx, at, e.hasOwnPrices(cmd), anyGiven(cmd, config.GroupSizing, config.GroupLabels))
		default:
			d, err = e.scan(ctx, memstore.New(), at.orNow())
		}
		if err != nil {
			return err
		}
		if len(d.Bill.Pools) == 0 {
			return fmt.Errorf("there is no bill, since %s", d.Bill.Unknown)
		}
		// The database has only the latest nodes and pods, so it would give a bill for any time at all.
		if !at.IsZero() && !slices.ContainsFunc(d.Workloads, func(r model.Recommendation) bool { return r.HistoryHours > 0 }) && e.readsDatabase(given) {
			return fmt.Errorf("no workload has usage before %s: choose a later --at", d.At.Format(time.RFC3339))
		}
		return output.writer()(e.out, row.FromBill(e.config.Cluster, d.At, &d.Bill))
	}, config.GroupPrometheus, config.GroupDatabase, config.GroupKubernetes, config.GroupCollector, config.GroupPrices, config.GroupSizing)
}
