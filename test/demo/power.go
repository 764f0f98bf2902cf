package main

import (
	"context"
	"fmt"
	"time"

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
func (s *stack) showPower(ctx context.Context) error {
	first := s.power.first
	step("Waiting for %s to go to eco, and %s to drain", freeNode, busyNode)
	if _, err := s.awaitStage(ctx, "POD RUNNING", first.drains); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(drainWatch):
	}
	draining, err := s.readStage(ctx, "POD RUNNING")
	if err != nil {
		return err
	}
	if !first.drains(draining) {
		return s.tare.WithLog(fmt.Errorf("%s did not keep draining at full power while its pod ran: %v", busyNode, draining.nodes))
	}

	step("Ending the performance pod")
	succeeded := client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`))
	if err := s.kube.Client.Status().Patch(ctx, s.power.pod, succeeded); err != nil {
		return fmt.Errorf("end the performance pod: %w", err)
	}
	last, err := s.awaitStage(ctx, "POD ENDED", first.settles)
	printStages(&s.results, []stage{first, draining, last})
	return err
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
	metrics, err := scrape(ctx, s.power.agentAddress)
	if err != nil {
		return stage{}, fmt.Errorf("read the agent's metrics: %w", err)
	}
	var nodes corev1.NodeList
	if err := s.kube.Client.List(ctx, &nodes, client.HasLabels{managedKey}); err != nil {
		return stage{}, err
	}
	now := stage{title: title, nodes: map[string]nodePower{}}
	for _, n := range nodes.Items {
		now.nodes[n.Name] = nodePower{model.Profile(n.Labels[model.KeyPowerProfile]), metrics.Sum("tare_agent_power_watts", n.Name)}
	}
	return now, nil
}

func scrape(ctx context.Context, address string) (testenv.Metrics, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return testenv.Scrape(ctx, "http://"+address)
}
