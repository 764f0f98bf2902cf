// Package quality scores Tare's strategies and their peers on one trace.
// It compares them at their defaults, and at equal risk.
package quality

import (
	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/model"
)

// Report is the scores of one trace. A quick one has only each strategy's Default.
type Report struct {
	// Strategies begins with calibrated.
	Strategies []*Strategy
}

// Strategy is the scores of one of Tare's strategies, or of a peer.
type Strategy struct {
	Name string
	Peer bool
	// Default and Late are at the default settings; in Late, every decision is one step late.
	Default, Late backtest.Score
	// Sweep turns the strategy's setting, if it has one. Reshuffled repeats calibrated's with pods that move.
	Sweep, Reshuffled []Point
}

// Point is the score at one setting for both resources: calibrated's risk, or a peer's margin.
type Point struct {
	Setting float64
	backtest.Score
}

// Of picks one resource from a score.
func Of(s backtest.Score, r model.Resource) backtest.Shares {
	if r == model.CPU {
		return s.CPU
	}
	return s.Memory
}

func (r *Report) named(name string) *Strategy {
	for _, s := range r.Strategies {
		if s.Name == name {
			return s
		}
	}
	return nil
}
