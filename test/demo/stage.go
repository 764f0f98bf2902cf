package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// stage is the power nodes at one moment.
type stage struct {
	title string
	nodes map[string]nodePower
}

type nodePower struct {
	profile model.Profile
	watts   float64
}

func (s stage) measured() bool {
	return !slices.ContainsFunc(powerNodeNames, func(name string) bool { return s.nodes[name].watts == 0 })
}

// drains reports whether, since s, one node has been capped and the one with the performance pod has not.
func (s stage) drains(now stage) bool { return s.partitioned(now, model.ProfileDraining) }

// settles reports whether, since s, both have been capped.
func (s stage) settles(now stage) bool { return s.partitioned(now, model.ProfileEco) }

// partitioned requires that watts have fallen on the eco nodes, and on no other. The load is constant.
func (s stage) partitioned(now stage, busy model.Profile) bool {
	want := map[string]model.Profile{freeNode: model.ProfileEco, busyNode: busy}
	for _, name := range powerNodeNames {
		n := now.nodes[name]
		if fell := n.watts < s.nodes[name].watts; n.profile != cmp.Or(want[name], model.ProfilePerformance) || fell != (n.profile == model.ProfileEco) {
			return false
		}
	}
	return now.measured()
}

func printStages(w io.Writer, stages []stage) {
	fmt.Fprintf(w, "\nPower: each node's label, and its CPU watts from the agent. %s waits for its performance pod to end.\n\n", busyNode)
	table := newTable(w)
	row := func(first string, cell func(stage) string) {
		fmt.Fprint(table, first)
		for _, s := range stages {
			fmt.Fprint(table, "\t", cell(s))
		}
		fmt.Fprintln(table)
	}
	row("NODE", func(s stage) string { return s.title })
	for _, name := range powerNodeNames {
		row(name, func(s stage) string {
			return fmt.Sprintf("%4.0f W %s", s.nodes[name].watts, s.nodes[name].profile)
		})
	}
	row("in all", func(s stage) string {
		var sum float64
		for _, n := range s.nodes {
			sum += n.watts
		}
		return fmt.Sprintf("%4.0f W", sum)
	})
	_ = table.Flush()
	fmt.Fprint(w, "\nThe watts are simulated, on a made-up curve, and capped nodes do less work: `make bench-power` weighs the two.\n\n")
}
