// Package money puts a bill into words. The tables and the page take them from here, so that they agree.
package money

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/row"
)

// Whole rounds, and sets off thousands.
func Whole(v float64) string {
	return message.NewPrinter(language.English).Sprint(int64(math.Round(v)))
}

// Saved is the difference of the rounded bills, so that the three add up as they are shown. The bill after must be known.
func Saved(b *row.Bill) float64 { return math.Round(b.MonthlyNow) - math.Round(*b.MonthlyAfter) }

// Change says what is Saved.
func Change(b *row.Bill) string {
	switch saving := Saved(b); {
	case saving > 0:
		return fmt.Sprintf("saves %s (%.0f%%)", Whole(saving), 100*saving/b.MonthlyNow)
	case saving < 0:
		return fmt.Sprintf("costs %s more, since pods need more than they request", Whole(-saving))
	}
	return "no node can go"
}

// Nodes gives a pool's now and after, which must be known.
func Nodes(p *row.Pool) string {
	nodes := fmt.Sprintf("%d → %d", p.NodesNow, *p.NodesAfter)
	if *p.NodesAtPeak > *p.NodesAfter {
		nodes += fmt.Sprintf(", peak %d", *p.NodesAtPeak)
	}
	return nodes
}

// Machine is a pool's instance type, with its capacity type unless that is on-demand.
func Machine(p *row.Pool) string {
	name := "unknown"
	if p.InstanceType != nil {
		name = *p.InstanceType
	}
	if p.CapacityType != model.OnDemand {
		name += ", " + p.CapacityType
	}
	return name
}

var bounds = map[model.Code]string{
	model.BoundCPU: "CPU", model.BoundMemory: "memory", model.BoundGPU: "GPUs", model.BoundPodCount: "pod count",
	model.BoundResource: "another resource of %s", model.BoundAntiAffinity: "anti-affinity of %s", model.BoundAffinity: "affinity of %s",
	model.BoundSpread: "spread of %s", model.BoundHostPort: "host port of %s", model.BoundVolume: "volume of %s",
	model.CodeBudget: "disruption budget %s", model.BoundPinnedPod: "pod %s may not move", model.BoundPinnedNode: "node %s may not go",
	model.BoundNothing: "nothing",
}

// Bound says what keeps one more of a pool's nodes from going; it is empty if that is unknown.
func Bound(p *row.Pool) string {
	if p.BoundBy == nil {
		return ""
	}
	words := cmp.Or(bounds[model.Code(*p.BoundBy)], *p.BoundBy)
	return strings.Replace(words, "%s", *cmp.Or(p.BoundByObject, new("a workload")), 1)
}

// Saving is one of the further savings, for a month.
type Saving struct {
	Saving       float64
	Step, Effect string
}

var effects = map[string]string{
	model.StepEvict:     "Sizes follow the hour, and pods are moved ahead of their peaks",
	model.StepDecouple:  "Pods under an HPA shrink, and scale as before",
	model.StepBurstable: "Guaranteed pods become Burstable, under the same limits",
}

// Further has the settings and the cheaper instance types, the largest saving first.
func Further(b *row.Bill) (savings []Saving) {
	for _, s := range b.Further {
		savings = append(savings, Saving{s.MonthlySaving, s.Step, effects[s.Step]})
	}
	for i := range b.Pools {
		if p := &b.Pools[i]; p.CheaperMonthlySaving != nil && p.CheaperInstanceType != nil {
			effect := fmt.Sprintf("Holds the pods of %s; check that its CPU is as fast", p.Pool)
			savings = append(savings, Saving{*p.CheaperMonthlySaving, fmt.Sprintf("%d × %s", *cmp.Or(p.CheaperNodes, new(0)), *p.CheaperInstanceType), effect})
		}
	}
	slices.SortStableFunc(savings, func(a, b Saving) int { return cmp.Compare(b.Saving, a.Saving) })
	return savings
}

// Conditions says what the bill after takes.
func Conditions(b *row.Bill) (sentences []string) {
	if b.MonthlyAfter == nil {
		return nil
	}
	inMoney := func(v float64) string { return Whole(v) + " " + b.Currency }
	switch unneeded := b.MonthlyNow - *b.MonthlyUnresized; {
	case math.Round(unneeded) <= 0:
	case math.Round(*b.MonthlyAfter) > math.Round(*b.MonthlyUnresized):
		sentences = append(sentences, fmt.Sprintf("The present requests fit on fewer nodes, which would save %s, but some pods need more than they request.", inMoney(unneeded)))
	default:
		sentences = append(sentences, fmt.Sprintf("The pods already fit on fewer nodes, so %s of the saving takes no resizing.", inMoney(unneeded)))
	}
	if math.Round(*b.MonthlyStatic) != math.Round(*b.MonthlyAfter) {
		sentences = append(sentences, fmt.Sprintf("The bill after is for apply mode. With only the static sizes in your manifests, it is %s.", inMoney(*b.MonthlyStatic)))
	}
	if slices.ContainsFunc(b.Pools, func(p row.Pool) bool { return !p.Autoscaled && *p.NodesAfter < p.NodesNow }) {
		sentences = append(sentences, "Where no node autoscaler was found, the nodes are those for the busiest time, and you must remove the rest yourself.")
	}
	return sentences
}
