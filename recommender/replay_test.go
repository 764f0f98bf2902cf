package recommender_test

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender"
	"github.com/tare-k8s/tare/test/testenv"
)

// generate has workloads of many sizes, with a daily cycle, noise, and bursts that often come together.
func generate(seed uint64, workloads int, length time.Duration) *trace.Trace {
	random := rand.New(rand.NewPCG(seed, 0))
	tr := &trace.Trace{Start: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), Steps: int(length / trace.Step)}
	storms := make([]bool, tr.Steps)
	for step := range storms {
		storms[step] = random.IntN(100) == 0
	}
	for i := range workloads {
		w := trace.Workload{Name: fmt.Sprintf("w%03d", i)}
		size, phase := math.Exp(random.NormFloat64()-2), random.Float64()*2*math.Pi
		for step := range tr.Steps {
			level := size * (1.5 + math.Sin(phase+float64(step)*2*math.Pi/288) + 0.2*random.Float64())
			if random.IntN(50) == 0 || storms[step] && random.IntN(3) == 0 {
				level *= 1 + random.ExpFloat64()
			}
			w.Cores, w.Bytes = append(w.Cores, level), append(w.Bytes, math.Round((size+level)*(1<<30)))
		}
		tr.Workloads = append(tr.Workloads, w)
	}
	return tr
}

// replay returns the score, and the sizes and nodes of each scored step.
func replay(t *testing.T, tr *trace.Trace, cfg config.Sizing, o backtest.Options) (backtest.Score, []backtest.Step) {
	var steps []backtest.Step
	o.Scored = func(s backtest.Step) error {
		kept := backtest.Step{At: s.At, Sizes: slices.Clone(s.Sizes)}
		for _, node := range s.Nodes {
			kept.Nodes = append(kept.Nodes, slices.Clone(node))
		}
		steps = append(steps, kept)
		return nil
	}
	score, err := backtest.Run(t.Context(), tr, recommender.Policy(cfg), o)
	must(t, err)
	return score, steps
}

var strategies = []string{config.StrategyCalibrated, config.StrategyMaxSpike, config.StrategyPeak}

func TestLaterSamplesChangeNoEarlierDecision(t *testing.T) {
	const cut = 3*288 + 7
	original, altered := generate(1, 45, 4*24*time.Hour), generate(1, 45, 4*24*time.Hour)
	for _, w := range altered.Workloads {
		for step := cut; step < altered.Steps; step++ {
			w.Cores[step], w.Bytes[step] = 3*w.Cores[step], 3*w.Bytes[step]
		}
	}
	for _, strategy := range strategies {
		cfg := config.Default().Sizing
		cfg.Strategy, cfg.Risk, cfg.Evict, cfg.TightenLimits = strategy, model.PerResource[float64]{0.02, 0.02}, true, true
		_, a := replay(t, original, cfg, backtest.Options{Reshuffle: 24 * time.Hour})
		_, b := replay(t, altered, cfg, backtest.Options{Reshuffle: 24 * time.Hour})
		for step := range cut + 2 {
			// The decision for the first altered step is made before it is seen; the next must differ.
			if same := slices.Equal(a[step].Sizes, b[step].Sizes); same != (step <= cut) {
				t.Fatalf("%s: step %d is the same: %v", strategy, step, same)
			}
		}
	}
}

func TestCalibratedKeepsItsPromiseForLessThanPeak(t *testing.T) {
	tr := generate(2, 100, 13*24*time.Hour)
	cfg := config.Default().Sizing
	cfg.Strategy, cfg.Evict = config.StrategyPeak, true
	options := backtest.Options{WarmUp: 5 * 24 * time.Hour, Reshuffle: 24 * time.Hour}
	peak, _ := replay(t, tr, cfg, options)
	cfg.Strategy, cfg.Risk = config.StrategyCalibrated, model.PerResource[float64]{0.005, 0.02}
	got, _ := replay(t, tr, cfg, options)
	if got.CPU.Overload > 0.005 || got.Memory.Overload > 0.02 || got.Memory.Overload < 0.01 || got.CPU.Reserved >= peak.CPU.Reserved || got.Memory.Reserved >= peak.Memory.Reserved {
		t.Errorf("calibrated scores %+v, and peak %+v", got, peak)
	}
}

// The live side is the real store and recommender, run by run, on pods that have the sizes that the backtest gave them.
func TestTheLivePipelineAndTheBacktestDecideAlike(t *testing.T) {
	const firstRun = 23*12 + 1
	tr := generate(3, 25, 34*time.Hour)
	for name, change := range map[string]func(*config.Sizing){
		"the defaults":     func(*config.Sizing) {},
		"evicting":         func(s *config.Sizing) { s.Evict = true },
		"the spec's rules": func(s *config.Sizing) { s.Strategy, s.TightenLimits = config.StrategyMaxSpike, true },
	} {
		t.Run(name, func(t *testing.T) {
			cfg := config.Default()
			cfg.Sizing.Risk = model.PerResource[float64]{0.1, 0.2}
			change(&cfg.Sizing)
			// Both begin to pool, and so to gather residuals, at the same step. Calibration is ready 6 hours later.
			cfg.Sizing.MinHistory, cfg.Sizing.LimitHistory, cfg.Sizing.MinSamples = 6*time.Hour, 6*time.Hour, (firstRun-1)*5+1
			_, steps := replay(t, tr, cfg.Sizing, backtest.Options{Reshuffle: 3 * time.Hour})
			live := newLive(t, &cfg, tr)
			for step := firstRun; step < tr.Steps; step++ {
				if diff := cmp.Diff(steps[step].Sizes, live.decide(step, steps[step].Nodes, steps[step-1].Sizes)); diff != "" {
					t.Fatalf("step %d (-backtest +live):\n%s", step, diff)
				}
			}
			conn, err := pgx.Connect(t.Context(), live.url)
			must(t, err)
			defer conn.Close(t.Context())
			var rows int
			must(t, conn.QueryRow(t.Context(), `SELECT count(*) FROM tare.overload
				WHERE latest AND calibrated = $1 AND observed IS NOT NULL AND observed_node_hours > 20`, cfg.Sizing.Evict).Scan(&rows))
			if rows != 2 {
				t.Errorf("the view overload has %d such rows, want one for each resource", rows)
			}
		})
	}
}

type live struct {
	t           *testing.T
	url         string
	trace       *trace.Trace
	store       *store.Store
	recommender *recommender.Recommender
	written     int
}

func newLive(t *testing.T, cfg *config.Config, tr *trace.Trace) *live {
	url, log := testenv.Database(t), slog.New(slog.DiscardHandler)
	s, err := store.Open(t.Context(), url, "c", log)
	must(t, err)
	t.Cleanup(s.Close)
	must(t, s.Migrate(t.Context()))
	return &live{t: t, url: url, trace: tr, store: s, recommender: recommender.New(s, cfg, clock.RealClock{}, log, nil)}
}

func (l *live) pod(w int) model.Pod {
	name := l.trace.Workloads[w].Name
	return model.Pod{Namespace: "ns", Name: name, Owners: []model.Ref{{Kind: "Deployment", Name: name}}, Phase: model.Running, ReadySince: l.trace.Start}
}

// collect stores the steps before the given one, each as a sample in its first minute.
func (l *live) collect(step int) {
	batch := model.Batch{Span: model.Span{From: l.trace.Time(l.written), To: l.trace.Time(step)}}
	if l.written > 0 {
		batch.After = batch.Span.From
	}
	for i, w := range l.trace.Workloads {
		pod := l.pod(i)
		series := model.Series{SeriesKey: model.SeriesKey{Namespace: "ns", Pod: w.Name, Container: "app"}, Lineage: pod.Lineage()}
		for s := l.written; s < step; s++ {
			sample := model.Sample{CPU: model.Microcores(w.Cores[s]), Memory: model.Amount(w.Bytes[s])}
			series.Samples = append(series.Samples, sample, model.NoSample, model.NoSample, model.NoSample, model.NoSample)
		}
		batch.Series = append(batch.Series, series)
	}
	must(l.t, l.store.Write(l.t.Context(), batch))
	l.written = step
}

func (l *live) decide(step int, nodes [][]int, current []model.Size) []model.Size {
	ctx, at := l.t.Context(), l.trace.Time(step)
	l.collect(step)
	inventory := model.Inventory{At: at}
	for n, members := range nodes {
		node := model.Node{Name: fmt.Sprint("n", n), Allocatable: model.Resources{CPU: 1000 * model.Core, Memory: 4096 * model.GiB}}
		inventory.Nodes = append(inventory.Nodes, node)
		for _, w := range members {
			pod := l.pod(w)
			pod.Containers = []model.Container{{Name: "app", Current: current[w], Declared: model.Size{Requests: model.Resources{CPU: 1, Memory: 1}}}}
			// A second replica, which never starts, lets the workload's memory share the pool.
			spare := pod
			pod.Node, spare.Name, spare.Phase = node.Name, pod.Name+"-spare", model.Pending
			inventory.Pods = append(inventory.Pods, pod, spare)
		}
	}
	must(l.t, l.store.WriteInventory(ctx, inventory))
	must(l.t, l.recommender.Once(ctx, at))
	d, _, err := l.store.Decisions(ctx)
	must(l.t, err)

	next := make([]model.Size, len(current))
	for _, members := range nodes {
		var from, to []model.Size
		for _, w := range members {
			plan := d.Pods[slices.IndexFunc(d.Pods, func(p model.PodPlan) bool { return p.Pod == l.trace.Workloads[w].Name })]
			from, to = append(from, current[w]), append(to, plan.Containers[0].Target)
		}
		for i, size := range guard.DeadBand(from, to) {
			next[members[i]] = size
		}
	}
	return next
}
