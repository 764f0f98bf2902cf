package recommender_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/eviction"
	"github.com/tare-k8s/tare/recommender"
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

// split has small nodes, so that they are often full.
func split(t *testing.T, tr *trace.Trace) *trace.Cluster {
	c, err := tr.Split(model.Resources{CPU: 4 * model.Core, Memory: 16 * model.GiB})
	must(t, err)
	return c
}

// replay returns the score, and the pods of each scored step.
func replay(t *testing.T, c *trace.Cluster, policy backtest.NewPolicy, warmUp time.Duration) (backtest.Score, [][]backtest.Placed) {
	var steps [][]backtest.Placed
	o := backtest.DefaultOptions()
	o.WarmUp, o.Scored = warmUp, func(s backtest.Step) error {
		steps = append(steps, slices.Clone(s.Pods))
		return nil
	}
	score, err := backtest.Run(t.Context(), c, policy, o)
	must(t, err)
	return score, steps
}

func TestLaterSamplesChangeNoEarlierDecision(t *testing.T) {
	const cut = 2*288 + 7
	tr := generate(1, 20, 50*time.Hour)
	original, altered := split(t, tr), split(t, tr)
	for _, pod := range altered.Pods {
		for step := cut; step < altered.Steps; step++ {
			pod.Usage[step] = model.Sample{CPU: model.Core.Amount(), Memory: (4 * model.GiB).Amount()}
		}
	}
	for _, strategy := range []string{config.StrategyCalibrated, config.StrategyMaxSpike, config.StrategyPeak} {
		cfg := config.Default()
		cfg.Sizing.Strategy, cfg.Sizing.Risk, cfg.Sizing.Evict, cfg.Sizing.TightenLimits = strategy, model.PerResource[float64]{0.02, 0.02}, true, true
		_, a := replay(t, original, recommender.Policy(cfg), 0)
		_, b := replay(t, altered, recommender.Policy(cfg), 0)
		for step := range cut + 3 {
			// The first altered step is seen two steps later.
			if same := slices.Equal(a[step], b[step]); same != (step < cut+2) {
				t.Fatalf("%s: step %d is the same: %v", strategy, step, same)
			}
		}
	}
}

// counting notes a policy's evictions.
type counting struct {
	backtest.Policy
	t         *testing.T
	evictions *int
}

func (c counting) Decide(at time.Time, nodes []*backtest.Node) []*backtest.Pod {
	evict := c.Policy.Decide(at, nodes)
	for i, pod := range evict {
		sibling := slices.ContainsFunc(evict[:i], func(other *backtest.Pod) bool { return other.Node == pod.Node || other.Workload() == pod.Workload() })
		if recent := pod.Evicted != "" && at.Sub(pod.Created) < 6*time.Hour && !eviction.Outgrown(pod.Admitted, c.Admit(pod)); sibling || recent || i >= 2 {
			c.t.Errorf("%v: eviction %d is of %s, created at %v", at, i, pod.Name, pod.Created)
		}
	}
	*c.evictions += len(evict)
	return evict
}

func TestEvictionsRelieveFullNodesWithinTheAppliersLimits(t *testing.T) {
	c := split(t, generate(2, 40, 3*24*time.Hour))
	measure := func(evict bool) (score backtest.Score, evictions int) {
		cfg := config.Default()
		cfg.Sizing.Strategy, cfg.Sizing.Evict, cfg.Applier.Eviction.Interval = config.StrategyPeak, evict, 150*time.Second
		score, _ = replay(t, c, func(s backtest.Setup) backtest.Policy { return counting{recommender.Policy(cfg)(s), t, &evictions} }, 36*time.Hour)
		return score, evictions
	}
	stuck, none := measure(false)
	moving, some := measure(true)
	if none != 0 || some == 0 || moving.CPU.Saturated >= stuck.CPU.Saturated || moving.Nodes <= stuck.Nodes {
		t.Errorf("%d evictions score %+v, and %d score %+v", none, stuck, some, moving)
	}
}
