package quality

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/bench/internal/peer"
	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/recommender"
)

const reshuffle = 24 * time.Hour

var (
	risks = []float64{0.001, 0.002, 0.005, 0.01, 0.02}
	// margins reaches far to both sides, since a peer's default can be too risky for CPU and too safe for memory.
	margins = []float64{-0.9, -0.8, -0.7, -0.6, -0.5, -0.4, -0.3, -0.2, -0.1, 0, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5}
)

// replay is one run of the harness, and where its score goes.
type replay struct {
	label   string
	policy  func() (backtest.NewPolicy, error)
	options backtest.Options
	score   *backtest.Score
}

type plan struct {
	quick   bool
	report  Report
	replays []replay
}

// Measure replays a trace on every core, and writes a line to progress for each replay.
func Measure(ctx context.Context, tr *trace.Trace, quick bool, progress io.Writer) (*Report, error) {
	if span := time.Duration(tr.Steps) * trace.Step; span <= backtest.WarmUp {
		return nil, fmt.Errorf("the trace covers %.1f days, and the first %.0f are warm-up: give a longer one", span.Hours()/24, backtest.WarmUp.Hours()/24)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	p := &plan{quick: quick}
	p.addDefaults(&Strategy{Name: "default"}, tare(config.Default().Sizing))
	for _, name := range []string{config.StrategyCalibrated, config.StrategyMaxSpike, config.StrategyPeak} {
		p.addTare(name)
	}
	for _, other := range []peer.Peer{peer.VPA(), peer.KRR()} {
		p.addPeer(ctx, tr, other)
	}

	var mu sync.Mutex
	done := 0
	for _, r := range p.replays {
		group.Go(func() error {
			policy, err := r.policy()
			if err != nil {
				return fmt.Errorf("recording %s: %w", r.label, err)
			}
			r.options.WarmUp = backtest.WarmUp
			if *r.score, err = backtest.Run(ctx, tr, policy, r.options); err != nil {
				return fmt.Errorf("replaying %s: %w", r.label, err)
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			fmt.Fprintf(progress, "%d/%d %s\n", done, len(p.replays), r.label)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return &p.report, nil
}

func (p *plan) addDefaults(s *Strategy, policy func() (backtest.NewPolicy, error)) {
	p.report.Strategies = append(p.report.Strategies, s)
	p.replays = append(p.replays, replay{s.Name, policy, backtest.Options{}, &s.Default})
	if !p.quick {
		p.replays = append(p.replays, replay{s.Name + ", late", policy, backtest.Options{Late: true}, &s.Late})
	}
}

func (p *plan) addTare(name string) {
	s, cfg := &Strategy{Name: name}, config.Default().Sizing
	// The peers evict, and set limits.
	cfg.Strategy, cfg.Evict, cfg.TightenLimits = name, true, true
	p.addDefaults(s, tare(cfg))
	if p.quick || name != config.StrategyCalibrated {
		return
	}
	s.Sweep, s.Reshuffled = points(risks), points(risks)
	for i, risk := range risks {
		cfg.Risk = model.PerResource[float64]{risk, risk}
		label := fmt.Sprintf("%s, risk %s", name, percent(risk))
		p.replays = append(p.replays,
			replay{label, tare(cfg), backtest.Options{}, &s.Sweep[i].Score},
			replay{label + ", reshuffled", tare(cfg), backtest.Options{Reshuffle: reshuffle}, &s.Reshuffled[i].Score})
	}
}

func tare(cfg config.Sizing) func() (backtest.NewPolicy, error) {
	return func() (backtest.NewPolicy, error) { return recommender.Policy(cfg), nil }
}

func (p *plan) addPeer(ctx context.Context, tr *trace.Trace, other peer.Peer) {
	s, recorded := &Strategy{Name: other.Name, Peer: true}, []peer.Margin{other.Default}
	if !p.quick {
		s.Sweep = points(margins)
	}
	for _, point := range s.Sweep {
		recorded = append(recorded, peer.Margin{point.Setting, point.Setting})
	}
	record := sync.OnceValues(func() (*peer.Recording, error) { return other.Record(ctx, tr, recorded) })
	policy := func(margin int) func() (backtest.NewPolicy, error) {
		return func() (backtest.NewPolicy, error) {
			recording, err := record()
			if err != nil {
				return nil, err
			}
			return recording.Policy(margin), nil
		}
	}
	p.addDefaults(s, policy(0))
	for i, point := range s.Sweep {
		label := fmt.Sprintf("%s, margin %s", s.Name, signedPercent(point.Setting))
		p.replays = append(p.replays, replay{label, policy(i + 1), backtest.Options{}, &s.Sweep[i].Score})
	}
}

func points(settings []float64) []Point {
	sweep := make([]Point, len(settings))
	for i, setting := range settings {
		sweep[i].Setting = setting
	}
	return sweep
}
