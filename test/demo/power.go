package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	prommodel "github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	// powerTimeout spans two runs of the recommender.
	powerTimeout = 150 * time.Second
	// drainWatch is how long the draining node must keep its power: more than the guard and a round of the agent.
	drainWatch = 4 * time.Second
)

// showPower follows the nodes through the partition, ending the performance pod on the way.
func (s *stack) showPower(ctx context.Context) ([]stage, error) {
	first := s.power.first
	step("Waiting for %s to go to eco, and %s to drain", freeNode, busyNode)
	if _, err := s.awaitStage(ctx, "POD RUNNING", first.drains); err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(drainWatch):
	}
	draining, err := s.readStage(ctx, "POD RUNNING")
	if err != nil {
		return nil, err
	}
	if !first.drains(draining) {
		return nil, s.tare.WithLog(fmt.Errorf("%s did not keep draining at full power while its pod ran: %v", busyNode, draining.nodes))
	}

	step("Ending the performance pod")
	succeeded := client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`))
	if err := s.kube.Client.Status().Patch(ctx, s.power.pod, succeeded); err != nil {
		return nil, fmt.Errorf("end the performance pod: %w", err)
	}
	last, err := s.awaitStage(ctx, "POD ENDED", first.settles)
	return []stage{first, draining, last}, err
}

func (s *stack) awaitStage(ctx context.Context, title string, reached func(stage) bool) (now stage, err error) {
	err = s.power.agent.Await(ctx, 250*time.Millisecond, powerTimeout, func(ctx context.Context) (err error) {
		if now, err = s.readStage(ctx, title); err == nil && !reached(now) {
			err = fmt.Errorf("the power nodes did not reach %q: they are %v", title, now.nodes)
		}
		return err
	})
	if err != nil && s.tare != nil {
		err = s.tare.WithLog(err)
	}
	return now, err
}

// readStage takes the profiles from the API server, and the watts from the agent's metrics.
func (s *stack) readStage(ctx context.Context, title string) (stage, error) {
	page, err := scrape(ctx, s.power.agentAddress)
	if err != nil {
		return stage{}, fmt.Errorf("read the agent's metrics: %w", err)
	}
	watts, err := parseWatts(strings.NewReader(page))
	if err != nil {
		return stage{}, fmt.Errorf("parse the agent's metrics: %w", err)
	}
	var nodes corev1.NodeList
	if err := s.kube.Client.List(ctx, &nodes, client.HasLabels{managedKey}); err != nil {
		return stage{}, err
	}
	now := stage{title: title, nodes: map[string]nodePower{}}
	for _, n := range nodes.Items {
		now.nodes[n.Name] = nodePower{model.Profile(n.Labels[model.KeyPowerProfile]), watts[n.Name]}
	}
	return now, nil
}

func scrape(ctx context.Context, address string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return testenv.Fetch(ctx, "http://"+address+"/metrics")
}

// parseWatts sums each node's devices.
func parseWatts(metrics io.Reader) (map[string]float64, error) {
	parser := expfmt.NewTextParser(prommodel.UTF8Validation)
	families, err := parser.TextToMetricFamilies(metrics)
	watts := map[string]float64{}
	for _, series := range families["tare_agent_power_watts"].GetMetric() {
		for _, label := range series.GetLabel() {
			if label.GetName() == "node" {
				watts[label.GetValue()] += series.GetGauge().GetValue()
			}
		}
	}
	return watts, err
}
