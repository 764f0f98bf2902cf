package quality

import (
	"github.com/tare-k8s/tare/bench/internal/peer"
	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/recommender"
)

var (
	risks = []float64{0.001, 0.002, 0.005, 0.01, 0.02}
	// margins reaches to both sides, since a peer's default can be riskier or safer than Tare's.
	margins = []float64{-0.4, -0.2, 0, 0.15, 0.3, 0.6, 1}
)

// row is a strategy to measure.
type row struct {
	name     string
	peer     bool
	standard backtest.NewPolicy
	// settings are those of the sweep, and at gives the policy for one; or nil if that is the standard one.
	settings []float64
	at       func(setting float64) backtest.NewPolicy
}

func rows() []row {
	return []row{
		tare("calibrated", config.StrategyCalibrated, true), tare("default", config.StrategyCalibrated, false),
		tare("max-spike", config.StrategyMaxSpike, true), tare("max-spike-no-evict", config.StrategyMaxSpike, false),
		tare("peak", config.StrategyPeak, true), tare("peak-no-evict", config.StrategyPeak, false),
		other(peer.VPA()), other(peer.KRR()), other(peer.WeekMax()),
	}
}

// Names lists the strategies in the order of a report.
func Names() (names []string) {
	for _, r := range rows() {
		names = append(names, r.name)
	}
	return names
}

func tare(name, strategy string, evict bool) row {
	cfg := config.Default()
	cfg.Sizing.Strategy, cfg.Sizing.Evict = strategy, evict
	r := row{name: name, standard: recommender.Policy(cfg)}
	if strategy == config.StrategyCalibrated {
		r.settings, r.at = risks, func(risk float64) backtest.NewPolicy {
			if risk == cfg.Sizing.Risk[model.CPU] {
				return nil
			}
			changed := cfg
			changed.Sizing.Risk[model.CPU] = risk
			return recommender.Policy(changed)
		}
	}
	return r
}

func other(p peer.Peer) row {
	return row{name: p.Name, peer: true, standard: p.Policy(p.Default), settings: margins, at: func(margin float64) backtest.NewPolicy {
		if both := (peer.Margin{margin, margin}); both != p.Default {
			return p.Policy(both)
		}
		return nil
	}}
}
