package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/cli/explain"
	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/store/memstore"
)

const lastActions = 10

func newExplain() *cobra.Command {
	var at moment
	cmd := &cobra.Command{
		Use:   "explain NAMESPACE/[KIND/]WORKLOAD",
		Short: "Show each step from samples to a workload's sizes, and the last actions",
		Long: "Show each step from samples to a workload's sizes, and the last actions.\n\n" +
			"With --database-url it explains the latest run, with the settings of that run.\n" +
			"With only --prometheus-url it reads the workload's namespace, computes the sizes as `tare scan -n` does, and has no actions.",
		Example: "  tare explain shop/web --database-url postgres://tare@localhost/tare\n" +
			"  tare explain shop/StatefulSet/db -c postgres --prometheus-url http://localhost:9090",
		Args: oneArgument("name one workload, as in `tare explain shop/web`"),
	}
	container := cmd.Flags().StringP("container", "c", "", "explain only this container")
	whole := cmd.Flags().BoolP("all-namespaces", "A", false, "without a database, learn the shared headroom from the whole cluster, as a scan does")
	output := outputFlag(cmd, "text", map[string]func(io.Writer, *explain.Explanation) error{"text": explain.WriteText, "json": report.Indented[*explain.Explanation]})
	cmd.Flags().Var(&at, "at", "without a database, explain as of this RFC 3339 time")
	return command(cmd, func(ctx context.Context, e *env) error {
		target, err := explain.ParseTarget(e.args[0], *container)
		if err != nil {
			return misuse{err}
		}
		var x *explain.Explanation
		switch stored := e.readsDatabase(cmd.Flags().Changed); {
		case stored && !at.IsZero():
			return misuse{errors.New("the database holds only the latest run: for --at, pass --prometheus-url and no --database-url")}
		case stored:
			x, err = e.explainLatestRun(ctx, target, at.orNow())
		case e.config.Prometheus.URL != "":
			if len(e.config.Collector.Namespaces) == 0 {
				e.config.Collector.Namespaces = []string{target.Namespace}
			}
			if *whole {
				e.config.Collector.Namespaces = nil
			}
			x, err = e.explainScan(ctx, target, at.orNow())
		default:
			return required("database or Prometheus to read from", "database-url or --prometheus-url", "http://localhost:9090")
		}
		if errors.Is(err, explain.ErrAmbiguous) {
			return misuse{err}
		}
		if err != nil {
			return err
		}
		return output.writer()(e.out, x)
	}, config.GroupDatabase, config.GroupPrometheus, config.GroupKubernetes, config.GroupCollector, config.GroupSizing, config.GroupPrices)
}

// explainLatestRun only reads, so it doesn't migrate.
func (e *env) explainLatestRun(ctx context.Context, target explain.Target, now time.Time) (*explain.Explanation, error) {
	s, err := e.lazyStore()
	if err != nil {
		return nil, err
	}
	defer s.Close()
	d, err := e.latestRun(ctx, s)
	if err != nil {
		return nil, err
	}
	w, err := explain.Find(&d, target)
	if err != nil {
		return nil, err
	}
	actions, err := s.LastActions(ctx, w, target.Container, lastActions)
	if err != nil {
		return nil, err
	}
	x := explain.New(e.config.Cluster, &d, w, target.Container, now)
	x.SetActions(actions)
	return x, nil
}

func (e *env) explainScan(ctx context.Context, target explain.Target, now time.Time) (*explain.Explanation, error) {
	d, err := e.scan(ctx, memstore.New(), now)
	if err != nil {
		return nil, err
	}
	w, err := explain.Find(&d, target)
	if err != nil {
		return nil, err
	}
	x := explain.New(e.config.Cluster, &d, w, target.Container, now)
	x.Namespaces = e.config.Collector.Namespaces
	return x, nil
}
