package recommender

import (
	"time"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/recommender/internal/decide"
)

// Policy is the recommender's rules, as a backtest drives them. The settings are copied.
func Policy(cfg config.Sizing) backtest.NewPolicy {
	return func(workloads []string, start time.Time) backtest.Policy {
		return decide.NewReplay(workloads, start, trace.Step, &cfg)
	}
}
