// Package quality scores Tare's strategies and their peers on one trace, all in the same closed loop.
// It compares them at their defaults, and at equal saturation.
package quality

import "github.com/tare-k8s/tare/internal/backtest"

// Report is the scores of one trace. A quick one has only each strategy's Default.
type Report struct {
	// Conditions says in words what the nodes were.
	Conditions string
	Strategies []*Strategy
}

// Strategy is the scores of one of Tare's strategies, or of a peer.
type Strategy struct {
	Name    string
	Peer    bool
	Default backtest.Score
	// Sweep turns the strategy's setting, if it has one.
	Sweep []Point
}

// Point is the score at one setting: calibrated's CPU risk, or a peer's margin for both resources.
type Point struct {
	Setting float64
	backtest.Score
}

// named is nil for a strategy that was left out.
func (r *Report) named(name string) *Strategy {
	for _, s := range r.Strategies {
		if s.Name == name {
			return s
		}
	}
	return nil
}
