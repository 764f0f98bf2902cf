package decide

import (
	"cmp"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// Power partitions a snapshot's nodes, and adds what was last measured on each.
func Power(snapshot *model.Snapshot, at time.Time, cfg *config.Config, catalog *power.Catalog) ([]model.PowerPlan, model.PowerState) {
	plans, state := power.Partition(powerInput(snapshot, at, cfg, catalog))
	if at.Sub(snapshot.Inventory.At) > cfg.Sizing.StaleAfter {
		// The run itself looks fresh to the applier, which would keep the caps while pods wait unseen.
		for i := range plans {
			plans[i].Profile = model.ProfilePerformance
			plans[i].Reason = "all nodes at full power: the pods were last read at " + snapshot.Inventory.At.UTC().Format("2006-01-02 15:04 MST") + ": is the collector running?"
		}
		state = snapshot.State.Power
	}
	if len(plans) == 0 || at.Sub(snapshot.Recent.To) > cfg.Sizing.StaleAfter {
		return plans, state
	}
	shares := utilisation(snapshot)
	for i := range plans {
		plan := &plans[i]
		if d := draw(snapshot.Watts[plan.Node]); d != nil && at.Sub(d.At) <= cfg.Sizing.StaleAfter {
			plan.Draw = d
		}
		if share, known := shares[plan.Node]; known {
			plan.Utilisation = new(min(share, 1))
		}
	}
	return plans, state
}

// Budgets shares the power budgets out, however old the inventory is: to lift their caps is never the safe side.
func Budgets(snapshot *model.Snapshot, plans []model.PowerPlan, cfg *config.Config, catalog *power.Catalog) ([]model.Allotment, []model.BudgetStatus) {
	return power.PlanBudgets(powerInput(snapshot, snapshot.Inventory.At, cfg, catalog), plans)
}

func powerInput(snapshot *model.Snapshot, at time.Time, cfg *config.Config, catalog *power.Catalog) power.Input {
	return power.Input{
		At: at, Zone: cfg.Sizing.Zone, Config: &cfg.Power, Catalog: catalog, Autoscaler: cfg.Sizing.NodeAutoscaler,
		Nodes: snapshot.Inventory.Nodes, Pods: snapshot.Inventory.Pods, State: snapshot.State.Power,
	}
}

// draw is the last of a node's samples, with the least-squares slope of those that had the same
// meters: an exporter that comes or goes is no change in power.
func draw(samples []model.NodeSample) *model.Draw {
	if len(samples) == 0 {
		return nil
	}
	last := samples[len(samples)-1]
	d := &model.Draw{At: last.Minute, Watts: last.Watts(), Source: cmp.Or(last.CPUSource, last.GPUSource)}
	var n, sumX, sumY, sumXX, sumXY float64
	for _, s := range samples {
		if s.CPUSource == last.CPUSource && s.GPUSource == last.GPUSource {
			x, y := s.Minute.Sub(last.Minute).Minutes(), s.Watts()-d.Watts
			n, sumX, sumY, sumXX, sumXY = n+1, sumX+x, sumY+y, sumXX+x*x, sumXY+x*y
		}
	}
	if spread := n*sumXX - sumX*sumX; spread > 0 {
		d.Trend = (n*sumXY - sumX*sumY) / spread
	}
	return d
}

// utilisation is the share of each node's CPU that its containers used in the last minute.
func utilisation(snapshot *model.Snapshot) map[string]float64 {
	nodeOf := map[model.SeriesKey]string{}
	for i := range snapshot.Inventory.Pods {
		pod := &snapshot.Inventory.Pods[i]
		nodeOf[model.SeriesKey{Namespace: pod.Namespace, Pod: pod.Name}] = pod.Node
	}
	microcores := map[string]model.Amount{}
	for i := range snapshot.Series {
		if s := &snapshot.Series[i]; len(s.Samples) > 0 {
			if cpu := s.Samples[len(s.Samples)-1].CPU; cpu != model.Missing {
				microcores[nodeOf[model.SeriesKey{Namespace: s.Namespace, Pod: s.Pod}]] += cpu
			}
		}
	}
	shares := map[string]float64{}
	for i := range snapshot.Inventory.Nodes {
		node := &snapshot.Inventory.Nodes[i]
		if used, known := microcores[node.Name]; known && node.Capacity.CPU > 0 {
			shares[node.Name] = float64(used) / 1000 / float64(node.Capacity.CPU)
		}
	}
	return shares
}

// Energy gives the terms on which the energy since the last run is divided and priced.
func Energy(snapshot *model.Snapshot, cfg config.Energy, currency string) model.EnergyTerms {
	terms := model.EnergyTerms{
		Price: cfg.Price, Carbon: cfg.Carbon, Currency: currency, Placeholders: cfg.Placeholders(),
		Partial: snapshot.Inventory.Partial || len(snapshot.Behind) > 0, Cores: map[string]float64{}, Capped: map[string]bool{},
	}
	for i := range snapshot.Inventory.Nodes {
		node := &snapshot.Inventory.Nodes[i]
		terms.Cores[node.Name] = float64(max(node.Capacity.CPU, node.Allocatable.CPU)) / float64(model.Core)
		terms.Capped[node.Name] = node.Profile == model.ProfileEco
	}
	return terms
}
