package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tare-k8s/tare/test/dashcheck"
)

const alertRules = "deploy/chart/tare/files/alerts.yaml"

var metricName = regexp.MustCompile(`\btare_\w+`)

// checkMonitoring tries the dashboards and the alert rules on what the demo has left, and sums that up in a line.
func (s *stack) checkMonitoring(ctx context.Context) error {
	step("Running the dashboards' queries as the read-only role")
	progress := seldom(progressInterval)
	// The applier stores its actions a little after it acts, so blanks are waited out.
	return s.await(ctx, resizeTimeout, func() (string, error) {
		queries, blank, err := s.blankPanels(ctx)
		if err != nil {
			return "", fmt.Errorf("the dashboards: %w", err)
		}
		if !s.source.generated {
			fmt.Fprintf(&s.results, "Dashboards: %d queries ran as the read-only role; the trace leaves %d blank.\n", queries, len(blank))
			return "", nil
		}
		metrics, missing, err := s.missingMetrics(ctx)
		if err != nil {
			return "", fmt.Errorf("the alert rules: %w", err)
		}
		if len(blank)+len(missing) > 0 {
			awaited := "data for " + strings.Join(append(blank, missing...), ", ")
			progress("  still waiting for %s", awaited)
			return awaited, nil
		}
		fmt.Fprintf(&s.results, "Dashboards: all %d queries gave their panels data, as the read-only role. The alerts' %d metrics are served.\n", queries, metrics)
		return "", nil
	})
}

// blankPanels opens the overviews as they come, on All, and the workload's page on the one with an OOM kill and an HPA.
func (s *stack) blankPanels(ctx context.Context) (queries int, blank []string, err error) {
	overviews, err := dashcheck.Check(ctx, s.postgres.URL(), dashcheck.View{})
	if err != nil || !s.source.generated {
		return overviews.Queries, overviews.Empty, err
	}
	picked := map[string][]string{"namespace": {killedNamespace}, "workload": {killedWorkload}}
	detail, err := dashcheck.Check(ctx, s.postgres.URL(), dashcheck.View{Values: picked})
	isDetail := func(name string) bool { return strings.HasPrefix(name, "tare-workload/") }
	// Once the pods are resized, they have nothing left to save. noteBill has seen that panel filled.
	overviews.Empty = slices.DeleteFunc(overviews.Empty, func(name string) bool { return name == savingsPanel })
	blank = slices.Concat(slices.DeleteFunc(overviews.Empty, isDetail), slices.DeleteFunc(detail.Empty, func(name string) bool { return !isDetail(name) }))
	return overviews.Queries, blank, err
}

// missingMetrics looks for each metric that the rules name on the pages that the running components serve.
func (s *stack) missingMetrics(ctx context.Context) (named int, missing []string, err error) {
	rules, err := os.ReadFile(alertRules)
	if err != nil {
		return 0, nil, err
	}
	missing = slices.Compact(slices.Sorted(slices.Values(metricName.FindAllString(string(rules), -1))))
	named = len(missing)
	for _, address := range []string{s.tareAddress, s.power.agentAddress} {
		served, err := scrape(ctx, address)
		if err != nil {
			return 0, nil, err
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return served[name] != nil })
	}
	return named, missing, nil
}
