package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/test/sim"
)

const (
	teamLabel = "team"
	// The workload of the generated usage that has an OOM kill.
	killedNamespace, killedWorkload = "shop", "thumbnails"
)

// earlier is the time of a first run, whose plan the live one can compare with the usage since. That gives
// observed overload and savings to show. A run looks back an hour for both.
var earlier = began.Add(-40 * time.Minute).Truncate(time.Minute)

// withOutage leaves out half an hour of all usage, as if Prometheus had been down.
func withOutage(workloads []sim.Workload) []sim.Workload {
	from := began.Add(-4 * time.Hour)
	interrupted := func(usage sim.Usage) sim.Usage {
		return func(t time.Time, replica int) (sim.Sample, bool) {
			sample, ok := usage(t, replica)
			return sample, ok && (t.Before(from) || t.Sub(from) > 30*time.Minute)
		}
	}
	for i := range workloads {
		w := &workloads[i]
		w.Usage = interrupted(w.Usage)
		for j := range w.Sidecars {
			w.Sidecars[j].Usage = interrupted(w.Sidecars[j].Usage)
		}
	}
	return workloads
}

// noteSizes comes after any OOM kill, whose restart would be taken for one by a resize.
func (s *stack) noteSizes(ctx context.Context) error {
	snapshot, err := sim.TakeSnapshot(ctx, s.kube.Client)
	if err == nil {
		s.before = snapshot.Pods
	}
	return err
}

func (s *stack) killOne(ctx context.Context) error {
	if !s.source.generated {
		return nil
	}
	step("Reporting an OOM kill in a pod of %s/%s", killedNamespace, killedWorkload)
	var pods corev1.PodList
	if err := s.kube.Client.List(ctx, &pods, client.MatchingLabels{sim.WorkloadLabel: killedWorkload}); err != nil || len(pods.Items) == 0 {
		return cmp.Or(err, errors.New("it has no pod"))
	}
	return sim.OOMKill(ctx, s.kube.Client, &pods.Items[0], time.Now())
}

func (s *stack) runEarlier(ctx context.Context) error {
	step("Running `tare collect` and `tare recommend` once, as of %s UTC: they read the history from Prometheus", earlier.UTC().Format("15:04"))
	ctx, cancel := context.WithTimeout(ctx, recommendTimeout)
	defer cancel()
	progress := seldom(2 * progressInterval)
	go wait.UntilWithContext(ctx, func(context.Context) { progress("  still reading history") }, time.Second)
	for _, args := range [][]string{
		{"collect", "--prometheus-url", s.prom.URL, "--kubeconfig", s.kube.Kubeconfig},
		{"recommend", "--price-file", s.priceFile()},
	} {
		if _, err := s.runTare(ctx, append(args, "--once", "--labels", teamLabel, "--at", earlier.Format(time.RFC3339))...); err != nil {
			return err
		}
	}
	return nil
}
