package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/collector"
	"github.com/tare-k8s/tare/internal/cli/doctor"
	"github.com/tare-k8s/tare/internal/cli/promfind"
	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model/scrape"
)

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check Prometheus, the database, the cluster and Tare's rights, and say how to fix what is missing",
		Long: "Check whichever of Prometheus, the database and Kubernetes are given, for the features that the settings switch on.\n" +
			"Nothing is changed. The exit status is 1 only if something needed is broken.",
		Example: "  tare doctor --kubeconfig ~/.kube/config\n" +
			"  tare doctor --config tare.yaml --kubeconfig ~/.kube/config --service-account applier=tare-system/tare-applier\n" +
			"  tare doctor --prometheus-url http://prometheus:9090 --allow-list auto",
	}
	output := outputFlag(cmd, "text", map[string]func(io.Writer, []doctor.Finding) error{"text": doctor.WriteText, "json": report.Indented[[]doctor.Finding]})
	timeout := cmd.Flags().Duration("timeout", 20*time.Second, "time limit of all the checks")
	accounts := doctor.Accounts{}
	cmd.Flags().Var(accounts, "service-account", "account whose rights to check, for the collector, applier or agent; may be repeated; without it, the chart's accounts or else your own")
	stack := cmd.Flags().String("allow-list", "", "check nothing, and print the settings that keep what Tare reads, for one of "+allowListChoices())
	return command(cmd, func(ctx context.Context, e *env) error {
		if *timeout <= 0 {
			return misuse{errors.New("--timeout must be above 0")}
		}
		if cmd.Flags().Changed("allow-list") {
			if cmd.Flags().Changed("output") {
				return misuse{errors.New("--allow-list prints YAML, and takes no --output")}
			}
			return e.printAllowList(ctx, scrape.Stack(*stack), *timeout)
		}
		areas, err := e.doctorAreas(accounts, *timeout)
		if err != nil {
			return misuse{err}
		}
		findings := doctor.Run(ctx, *timeout, areas...)
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := output.writer()(e.out, findings); err != nil {
			return err
		}
		if failed := doctor.Count(findings, doctor.Fail); failed > 0 {
			return fmt.Errorf("%d of the checks failed", failed)
		}
		return nil
	}, config.GroupPrometheus, config.GroupKubernetes, config.GroupCollector, config.GroupDatabase, config.GroupRecommender,
		config.GroupSizing, config.GroupApplier, config.GroupPower, config.GroupQoS, config.GroupPlacement)
}

// doctorAreas contacts nothing, so its errors are all mistakes in the settings.
func (e *env) doctorAreas(accounts doctor.Accounts, timeout time.Duration) ([]doctor.Area, error) {
	c, err := e.optionalCluster()
	switch {
	case err != nil:
		return nil, err
	case c.rest == nil && len(accounts) > 0:
		return nil, errors.New("--service-account needs --kubeconfig")
	case c.rest == nil && e.config.Prometheus.URL == "" && e.config.Database.URL == "":
		return nil, errors.New("nothing to check: pass --kubeconfig, --prometheus-url, --database-url or --config")
	}
	prometheus, err := e.prometheusArea(c, timeout)
	if err != nil {
		return nil, err
	}
	database := doctor.Skip("database", "no database was given", "Pass --database-url.")
	if e.config.Database.URL != "" {
		s, err := e.lazyStore()
		if err != nil {
			return nil, err
		}
		database.Check = func(ctx context.Context) []doctor.Finding {
			// Closing waits for a server that hangs, and the findings must not.
			defer func() { go s.Close() }()
			return doctor.Database(ctx, s, &e.config, time.Now())
		}
	}
	kubernetes := doctor.Skip("kubernetes", "no cluster was given", "Pass --kubeconfig, or set KUBECONFIG.")
	if c.rest != nil {
		checks, err := doctor.NewCluster(c.rest, c.namespace, &e.config, accounts)
		if err != nil {
			return nil, err
		}
		kubernetes.Check = checks.Check
	}
	return []doctor.Area{prometheus, database, kubernetes}, nil
}

func (e *env) prometheusArea(c cluster, timeout time.Duration) (area doctor.Area, err error) {
	area = doctor.Skip("prometheus", "no Prometheus was given", "Pass --prometheus-url, or --kubeconfig to find it in the cluster.")
	var inspector *collector.Inspector
	switch {
	case e.config.Prometheus.URL != "":
		inspector, err = collector.NewInspector(&e.config, nil)
	case c.rest != nil:
		err = promfind.CheckSettings(&e.config.Prometheus)
	default:
		return area, nil
	}
	area.Check = func(ctx context.Context) []doctor.Finding {
		if inspector == nil {
			// The other half of the time is for the checks.
			err := e.findPrometheus(ctx, c, time.Now(), timeout/2)
			if err == nil {
				inspector, err = collector.NewInspector(&e.config, e.via)
			}
			if err != nil {
				return doctor.NoPrometheus(err)
			}
		}
		return doctor.Prometheus(ctx, inspector, &e.config, c.rest != nil, time.Now())
	}
	return area, err
}
