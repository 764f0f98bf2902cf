package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/memstore"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/report"
	"github.com/tare-k8s/tare/recommender"
)

func newScan() *cobra.Command {
	var at moment
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Print recommendations from Prometheus alone, with no database and no cluster rights",
		Example: "  tare scan --prometheus-url http://localhost:9090\n" +
			"  tare scan --prometheus-url http://localhost:9090 -n shop -o json",
	}
	output := cmd.Flags().StringP("output", "o", "table", "format: "+strings.Join(report.Formats(), ", "))
	cmd.Flags().Var(&at, "at", "recommend as of this RFC 3339 time")
	return command(cmd, func(ctx context.Context, e *env) error {
		write, err := report.Writer(*output)
		if err != nil {
			return misuse{err}
		}
		decisions, err := e.scan(ctx, at.orNow())
		if err != nil {
			return err
		}
		return write(e.out, report.New(e.config.Cluster, &decisions))
	}, config.GroupPrometheus, config.GroupKubernetes, config.GroupCollector, config.GroupSizing)
}

// scan reads a week from Prometheus into memory, and decides from that.
func (e *env) scan(ctx context.Context, now time.Time) (model.Decisions, error) {
	if err := e.needPrometheus(); err != nil {
		return model.Decisions{}, err
	}
	c, err := e.optionalCluster()
	if err != nil {
		return model.Decisions{}, err
	}
	if e.config.Collector.Backfill == config.Default().Collector.Backfill {
		// Some zones need an hour or two more than 7 days.
		e.config.Collector.Backfill = max(e.config.Collector.Backfill, now.Sub(recommender.From(&e.config, now)).Truncate(time.Hour))
	}
	history := memstore.New()
	col, err := e.newCollector(history, c)
	if err != nil {
		return model.Decisions{}, err
	}
	if err := col.Once(ctx, now); err != nil {
		return model.Decisions{}, err
	}
	return recommender.Decide(ctx, history, &e.config, now)
}
