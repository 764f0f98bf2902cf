// Package backtest replays a trace under a sizing policy, and scores the result.
// A policy is shown a step only after it has decided for it, so it can't look ahead.
package backtest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const (
	// NodeSize is how many workloads share a node.
	NodeSize = 20
	// WarmUp is the start of a trace that is usually not scored.
	WarmUp = 7 * 24 * time.Hour
)

// Policy sizes the workloads of a trace. It may keep none of its arguments.
type Policy interface {
	// Observe takes each workload's sample for the next step, or model.NoSample.
	Observe(samples []model.Sample)
	// Decide gives each workload's size from a time on. nodes lists the workloads of each, by index.
	Decide(at time.Time, nodes [][]int, current []model.Size) []model.Size
}

// NewPolicy makes a policy for the named workloads, whose first step begins at start.
type NewPolicy func(workloads []string, start time.Time) Policy

// Options are the conditions of a replay.
type Options struct {
	WarmUp time.Duration
	// Reshuffle is how often the workloads are dealt to the nodes anew; 0 for never.
	Reshuffle time.Duration
	Seed      uint64
	// Late withholds the newest step from each decision.
	Late bool
	// Scored, if set, is given each scored step. It may keep none of it.
	Scored func(Step) error
	// Progress, if set, is called once for each step of the trace.
	Progress func()
}

// Step is the sizes in force from one time, after the dead band.
type Step struct {
	At    time.Time
	Nodes [][]int
	Sizes []model.Size
}

// Run replays a trace.
func Run(ctx context.Context, tr *trace.Trace, newPolicy NewPolicy, o Options) (Score, error) {
	warmUp := int(o.WarmUp / trace.Step)
	if tr.Steps <= warmUp {
		return Score{}, fmt.Errorf("the history covers %.1f days, and the first %.1f are warm-up: give a longer one, or a shorter --warm-up",
			(time.Duration(tr.Steps)*trace.Step).Hours()/24, o.WarmUp.Hours()/24)
	}
	names, order := make([]string, len(tr.Workloads)), make([]int, len(tr.Workloads))
	for i := range tr.Workloads {
		names[i], order[i] = tr.Workloads[i].Name, i
	}
	policy, random := newPolicy(names, tr.Start), rand.New(rand.NewPCG(o.Seed, 0))
	// The nodes are views of order, so shuffling that deals them anew.
	nodes := slices.Collect(slices.Chunk(order, NodeSize))
	sizes, samples, score := make([]model.Size, len(names)), make([]model.Sample, len(names)), newTally(len(names))

	for step := range tr.Steps {
		if err := ctx.Err(); err != nil {
			return Score{}, err
		}
		if every := int(o.Reshuffle / trace.Step); every > 0 && step > 0 && step%every == 0 {
			random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		}
		resizes := apply(sizes, policy.Decide(tr.Time(step), nodes, sizes), nodes)
		if o.Late && step > 0 {
			policy.Observe(samples)
		}
		for i := range samples {
			samples[i] = sampleOf(&tr.Workloads[i], step)
		}
		if !o.Late {
			policy.Observe(samples)
		}
		if score.see(samples); step >= warmUp {
			score.add(nodes, sizes, resizes)
			if o.Scored != nil {
				if err := o.Scored(Step{tr.Time(step), nodes, sizes}); err != nil {
					return Score{}, err
				}
			}
		}
		if o.Progress != nil {
			o.Progress()
		}
	}
	return score.score(), nil
}

// apply moves the sizes to their targets through the applier's dead band, and counts those that changed.
func apply(sizes, targets []model.Size, nodes [][]int) (resizes int) {
	var from, to [NodeSize]model.Size
	for _, node := range nodes {
		for i, w := range node {
			from[i], to[i] = sizes[w], targets[w]
		}
		for i, next := range guard.DeadBand(from[:len(node)], to[:len(node)]) {
			if sizes[node[i]] = next; next != from[i] {
				resizes++
			}
		}
	}
	return resizes
}

func sampleOf(w *trace.Workload, step int) model.Sample {
	s := model.NoSample
	if cores := w.Cores[step]; !math.IsNaN(cores) {
		s.CPU = model.Microcores(cores)
	}
	if bytes := w.Bytes[step]; !math.IsNaN(bytes) {
		s.Memory = model.Amount(math.Round(bytes))
	}
	return s
}
