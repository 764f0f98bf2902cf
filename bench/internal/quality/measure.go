package quality

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
)

// Options say what to measure.
type Options struct {
	Autoscaler backtest.Autoscaler
	// Only has some of the Names, or is empty for all.
	Only []string
	// Quick leaves out the sweeps.
	Quick bool
}

// replay is one run of the loop, and the places for its score.
type replay struct {
	label  string
	policy backtest.NewPolicy
	scores []*backtest.Score
}

// Measure replays a cluster on every core, and writes a line to progress for each replay.
func Measure(ctx context.Context, c *trace.Cluster, o Options, progress io.Writer) (*Report, error) {
	if span := time.Duration(c.Steps) * trace.Step; span <= backtest.WarmUp {
		return nil, fmt.Errorf("the trace covers %.1f days, and the first %.0f are warm-up: give a longer one", span.Hours()/24, backtest.WarmUp.Hours()/24)
	}
	report, replays := plan(o)
	report.Conditions = fmt.Sprintf("%d pods on nodes of %s CPU and %s, under the rule of %s", len(c.Pods), c.Node.CPU, c.Node.Memory, o.Autoscaler.Title())
	options := backtest.DefaultOptions()
	options.Autoscaler = o.Autoscaler

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var mu sync.Mutex
	done := 0
	for _, r := range replays {
		group.Go(func() error {
			score, err := backtest.Run(ctx, c, r.policy, options)
			if err != nil {
				return fmt.Errorf("replaying %s: %w", r.label, err)
			}
			for _, place := range r.scores {
				*place = score
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			fmt.Fprintf(progress, "%d/%d %s: %s nodes, CPU saturated %s\n", done, len(replays), r.label, number(score.Nodes), percent(score.CPU.Saturated))
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return report, nil
}

// plan puts the defaults before the sweeps, and replays no setting twice.
func plan(o Options) (*Report, []replay) {
	report := &Report{}
	var defaults, sweeps []replay
	for _, r := range rows() {
		if len(o.Only) > 0 && !slices.Contains(o.Only, r.name) {
			continue
		}
		s := &Strategy{Name: r.name, Peer: r.peer}
		standard := replay{r.name, r.standard, []*backtest.Score{&s.Default}}
		if !o.Quick {
			s.Sweep = make([]Point, len(r.settings))
		}
		for i := range s.Sweep {
			point := &s.Sweep[i]
			point.Setting = r.settings[i]
			if policy := r.at(point.Setting); policy != nil {
				sweeps = append(sweeps, replay{r.name + " at " + s.setting(point.Setting), policy, []*backtest.Score{&point.Score}})
			} else {
				standard.scores = append(standard.scores, &point.Score)
			}
		}
		report.Strategies, defaults = append(report.Strategies, s), append(defaults, standard)
	}
	return report, append(defaults, sweeps...)
}
