package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/cli/report/page"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/recommender"
)

func newReport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Write the latest run as one HTML page to send to a team",
		Long: "Write the latest run as one HTML page to send to a team.\n\n" +
			"It reads the database. `tare scan -o html` makes the same page from Prometheus alone.\n" +
			"It uses the recommender's prices. If you set a price here, it computes the bill again, and keeps the run's sizes.",
		Example: "  tare report --database-url postgres://tare@localhost/tare > report.html\n" +
			"  tare report --database-url postgres://tare@localhost/tare -n shop -f shop.html --currency EUR --cpu-price 0.029 --memory-price 0.0036",
	}
	namespaces := cmd.Flags().StringSliceP("namespace", "n", nil, "report only these namespaces")
	file := cmd.Flags().StringP("file", "f", "", "write to this file, compressed if it ends in .gz; else to stdout")
	return command(cmd, func(ctx context.Context, e *env) error {
		prices, err := pricefile.Load(e.config.Prices)
		if err != nil {
			return misuse{err}
		}
		// It only reads, so it doesn't migrate.
		s, err := e.lazyStore()
		if err != nil {
			return fmt.Errorf("%w; without one, use `tare scan -o html`", err)
		}
		defer s.Close()
		d, err := e.latestRun(ctx, s)
		if err != nil {
			return err
		}
		if err := report.KeepNamespaces(&d, *namespaces); err != nil {
			return err
		}
		// A run of an earlier release has no bill.
		if d.Bill.Currency == "" || e.hasOwnPrices(cmd) {
			if err := e.reprice(ctx, s, &d, prices); err != nil {
				return fmt.Errorf("price the latest run: %w", err)
			}
			// The GPUs' new rows are those of every namespace.
			report.Narrow(&d, *namespaces)
		}
		write := func(w io.Writer) error { return e.writePage(ctx, w, s, &d, *namespaces) }
		if *file == "" || *file == "-" {
			return write(e.out)
		}
		return report.WriteFile(*file, write)
	}, config.GroupDatabase, config.GroupPrices)
}

func (e *env) writePage(ctx context.Context, w io.Writer, history recommender.Source, d *model.Decisions, namespaces []string) error {
	p := page.Page{Cluster: e.config.Cluster, Namespaces: namespaces, Decisions: d}
	return history.Read(ctx, page.From(d), d.At, func(snapshot model.Snapshot) error { return p.Write(w, &snapshot) })
}
