package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tare-k8s/tare/internal/cli/words"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model/scrape"
)

const noUsage = "No usage is read, so there are no recommendations."

// NoPrometheus reports that a search of the cluster failed.
func NoPrometheus(err error) []Finding {
	return []Finding{finding(Fail, "discovery", "%s", reason(err)).withFix(noUsage, "Pass --prometheus-url, after a kubectl port-forward if need be.")}
}

// Inspector finds out what a Prometheus has, also of the given labels. It fails only if the server doesn't answer at all.
type Inspector interface {
	Inspect(ctx context.Context, now time.Time, labels []string) (*scrape.Report, error)
}

// Prometheus checks the series that the collector reads. hasCluster says whether the inventory comes from Kubernetes.
func Prometheus(ctx context.Context, server Inspector, cfg *config.Config, hasCluster bool, now time.Time) []Finding {
	labels := when(!hasCluster, cfg.ChosenLabels()...)
	v, err := server.Inspect(ctx, now, labels)
	if err != nil {
		return []Finding{finding(Fail, "connection", "%s", reason(err)).withFix(noUsage, "Check the --prometheus-* settings, the network and the server.")}
	}
	findings := []Finding{
		finding(OK, "connection", "%s answers", v.Address),
		coverage("cpu usage", v.CPU.Value, v.CPU.Err, cfg),
		coverage("memory usage", v.Memory.Value, v.Memory.Err, cfg),
		unless(v.Unlabelled.Err, containerLabel(v.Unlabelled.Value)),
	}
	if v.CPU.Value.Containers == 0 {
		findings = append(findings, finding(Skipped, "scrapes", "clusters, interval, retention, duplicates and PSI can't be judged without CPU usage"))
	} else {
		findings = append(findings,
			unless(v.Clusters.Err, oneCluster(v.Clusters.Value)),
			unless(v.Interval.Err, interval(v.Interval.Value, cfg.Collector.RateWindow)),
			unless(v.History.Err, retention(v.History.Value, &cfg.Sizing)),
			unless(v.Duplicated.Err, duplicates(v.Duplicated.Value)),
			unless(v.PSI.Err, pressure(v)),
			unless(v.StartTimes.Err, startTimes(v.StartTimes.Value)),
			unless(v.Zero.Err, zeroReadings(v.Zero.Value)),
			unless(v.LimitMetrics.Err, limitMetrics(v.LimitMetrics.Value)),
		)
	}
	findings = append(findings, unless(v.KubeState.Err, stateMetrics(v, hasCluster)))
	if v.KubeState.Value.Scraped {
		findings = append(findings, unless(cmp.Or(v.MissingInputs.Err, v.KubeState.Err), missingInputs(v.MissingInputs.Value, v.KubeState.Value.Unseen, hasCluster)))
	}
	if v.KubeState.Value.Scraped && !hasCluster {
		findings = append(findings, unless(v.KubeState.Err, annotations(v.KubeState.Value.Annotated)))
	}
	if len(labels) > 0 {
		findings = append(findings, unless(v.AbsentLabels.Err, chosenLabels(v.AbsentLabels.Value)))
	}
	return append(findings,
		unless(v.Stack.Err, allowList(v, hasCluster)),
		unless(v.Nodes.Err, nodeLoad(v, cfg.Applier.LoadTaint.Enabled)),
		unless(v.Nodes.Err, power(v, cfg.Power.Enabled)),
	)
}

func coverage(check string, c scrape.Coverage, err error, cfg *config.Config) Finding {
	const scrapeKubelets = "Scrape each kubelet's /metrics/cadvisor, and let no relabelling drop this metric."
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return unknown(check, err)
	case err != nil:
		return finding(Fail, check, "%v", err).withFix(noUsage, "The collector's queries fail in the same way: see the server's log and limits.")
	case c.Containers > 0:
		return finding(OK, check, "%s has %s", c.Metric, words.Counted(c.Containers, "container"))
	case c.Unusable > 0:
		fix := "Keep the labels namespace, pod and container on cAdvisor's series."
		if len(cfg.Collector.Namespaces) > 0 {
			return finding(Fail, check, "%s has no container in namespace %s", c.Metric, some(cfg.Collector.Namespaces)).withFix(noUsage, "Check --namespace. "+fix)
		}
		return finding(Fail, check, "%s has %d series, but none with namespace, pod and container", c.Metric, c.Unusable).withFix(noUsage, fix)
	case cfg.Prometheus.Selector != "":
		return finding(Fail, check, "no recent %s{%s}", c.Metric, cfg.Prometheus.Selector).withFix(noUsage, "Check --prometheus-selector. "+scrapeKubelets)
	}
	return finding(Fail, check, "no recent %s", c.Metric).withFix(noUsage, scrapeKubelets)
}

func oneCluster(several string) Finding {
	if several != "" {
		return finding(Fail, "clusters", "%s", several).withFix("The collector refuses to merge them, and reads nothing.", "Set --prometheus-selector.")
	}
	return finding(OK, "clusters", "the series are those of one cluster")
}

func interval(every, asked time.Duration) Finding {
	const check = "scrape interval"
	window := scrape.RateWindow(every, asked)
	switch {
	case every == 0:
		return finding(Warn, check, "the sampled containers have only one sample each").
			withFix("A CPU rate needs two.", "Wait if scraping has just begun; else scrape cAdvisor at least once a minute.")
	case window > asked:
		return finding(Warn, check, "%s, so Tare widens the rate window from %s to %s", span(every), span(asked), span(window)).
			withFix("Peaks shorter than that are averaged away.", "Scrape cAdvisor at least once a minute, and twice within --rate-window.")
	case every > time.Minute+scrape.Jitter:
		return finding(Warn, check, "%s, which is more than a minute", span(every)).
			withFix("Short peaks of memory go unseen.", "Scrape cAdvisor at least once a minute.")
	}
	return finding(OK, check, "%s, for a rate window of %s", span(every), span(window))
}

func retention(history time.Duration, s *config.Sizing) Finding {
	const check = "retention"
	wanted := max(s.MinHistory, s.LimitHistory)
	fix := fmt.Sprintf("Keep more than %s (--storage.tsdb.retention.time, and a volume), or let `tare collect` gather it in the database.", span(wanted))
	switch {
	case history < s.MinHistory:
		return finding(Warn, check, "no usage from %s ago", span(s.MinHistory)).
			withFix("With less history than that, nothing shrinks.", fix)
	case history < s.LimitHistory:
		return finding(Warn, check, "usage from %s ago, but none from %s ago", span(history), span(s.LimitHistory)).
			withFix("With less history than that, no memory limit is added or lowered, and a weekly peak may be missed.", fix)
	}
	return finding(OK, check, "usage reaches back %s or more", span(wanted))
}
