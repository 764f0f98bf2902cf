// Package backtest replays a cluster's usage in a closed loop, and scores it: a policy sizes the pods,
// a scheduler places them, and an autoscaler adds and removes the nodes. A policy sees only the past.
package backtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// WarmUp is the start of a trace that is usually not scored.
const WarmUp = 7 * 24 * time.Hour

// delay is how many steps before its own the newest is that a decision sees.
const delay = 2

// Options are the conditions of a replay.
type Options struct {
	WarmUp     time.Duration
	Autoscaler Autoscaler
	Canary     config.Canary
	// Reshuffle is how often every pod is replaced, in an order that follows Seed; 0 for never.
	Reshuffle time.Duration
	Seed      uint64
	// Scored, if set, is given each scored step. It may keep none of it.
	Scored func(Step) error
	// Progress, if set, is called once for each step of the trace.
	Progress func()
}

// DefaultOptions are those of `tare backtest` without flags.
func DefaultOptions() Options {
	return Options{WarmUp: WarmUp, Autoscaler: Karpenter, Canary: config.Default().Applier.Canary}
}

// Step is where the pods run from one time on, and at what size.
type Step struct {
	At   time.Time
	Pods []Placed
}

// Placed is one pod in one step. Its size is that of all its containers, and has no CPU limit.
type Placed struct {
	Workload      string
	Replica, Node int
	model.Size
}

// Run replays a cluster.
func Run(ctx context.Context, c *trace.Cluster, newPolicy NewPolicy, o Options) (Score, error) {
	warmUp := int(o.WarmUp / trace.Step)
	if c.Steps <= warmUp {
		return Score{}, fmt.Errorf("the history covers %.1f days, and the first %.1f are warm-up: give a longer one, or a shorter --warm-up",
			(time.Duration(c.Steps)*trace.Step).Hours()/24, o.WarmUp.Hours()/24)
	}
	namespaces, scaled := ownNamespaces(c)
	policy := newPolicy(Setup{Start: c.Start, Node: c.Node, Namespaces: namespaces, Owners: c.Owners})
	w, random := newWorld(c, policy, &o.Canary), rand.New(rand.NewPCG(o.Seed, 0))
	if w.scaled = scaled; warmUp > 0 {
		w.policy = asDeclared{}
	}
	var unseen [delay][]Usage
	var score tally
	var placed []Placed

	for step := range c.Steps {
		if err := ctx.Err(); err != nil {
			return Score{}, err
		}
		usage := &unseen[step%delay]
		if step >= delay {
			policy.Observe(c.Time(step-delay), *usage)
		}
		w.begin(step)
		if step > 0 && step == warmUp {
			w.handOver(policy, random)
			score.scaling = Scaling{}
		} else {
			w.carryOut(w.policy.Decide(w.now, w.nodes))
		}
		if every := int(o.Reshuffle / trace.Step); every > 0 && step > 0 && step%every == 0 {
			w.replace(w.shuffled(random))
		}
		w.startPods()
		w.scale(&score.scaling)
		w.removeEmptyNodes()
		if node := o.Autoscaler.pick(w); node != nil {
			w.drain(node)
		}

		*usage = w.usage((*usage)[:0])
		if step >= warmUp {
			if score.add(w); o.Scored != nil {
				placed = w.placed(placed[:0])
				if err := o.Scored(Step{w.now, placed}); err != nil {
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

// Replay is a policy with its conditions.
type Replay struct {
	Policy  NewPolicy
	Options Options
}

// RunAll runs as many replays at once as there are cores, and gives their scores in order.
func RunAll(ctx context.Context, c *trace.Cluster, replays []Replay) ([]Score, error) {
	scores := make([]Score, len(replays))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, replay := range replays {
		group.Go(func() (err error) {
			scores[i], err = Run(ctx, c, replay.Policy, replay.Options)
			return err
		})
	}
	return scores, group.Wait()
}
