package recommender_test

import (
	"math"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/recommender"
)

// scaled multiplies all usage in each step.
func scaled(tr *trace.Trace, by func(day float64) float64) *trace.Trace {
	for _, w := range tr.Workloads {
		for step := range w.Cores {
			factor := by(float64(step) / 288)
			w.Cores[step], w.Bytes[step] = w.Cores[step]*factor, math.Round(w.Bytes[step]*factor)
		}
	}
	return tr
}

func TestCalibratedKeepsItsRiskOnFewerNodesThanStaticSizes(t *testing.T) {
	const length = 12 * 24 * time.Hour
	for name, by := range map[string]func(day float64) float64{
		"each on its own cycle": func(float64) float64 { return 1 },
		"a rush for all each morning": func(day float64) float64 {
			if _, part := math.Modf(day); part > 9.0/24 && part < 11.0/24 {
				return 1
			}
			return 0.3
		},
		"growing by 2% a day": func(day float64) float64 { return 0.8 * math.Pow(1.02, day) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := split(t, scaled(generate(4, 40, length), by))
			score := func(evict bool, risk float64) backtest.Score {
				cfg := config.Default()
				cfg.Sizing.Evict, cfg.Sizing.Risk[model.CPU] = evict, risk
				s, _ := replay(t, c, recommender.Policy(cfg), backtest.WarmUp)
				if s.CPU.Saturated > 1.25*risk || s.Memory.Saturated > cfg.Sizing.Risk[model.Memory] || s.Moves > 1.5 || s.Churn > 10 {
					t.Errorf("evicting %v at %v: %+v", evict, risk, s)
				}
				return s
			}
			// Without evictions, so small a cluster has too little evidence for the first risk, and gets the static sizes.
			static, staying, moving := score(false, 0.001), score(false, 0.02), score(true, 0.005)
			if staying.Nodes >= static.Nodes || moving.Nodes >= staying.Nodes {
				t.Errorf("%.1f nodes at static sizes, %.1f by default and %.1f with evictions", static.Nodes, staying.Nodes, moving.Nodes)
			}
		})
	}
}
