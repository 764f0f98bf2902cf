package recommender

import (
	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/recommender/internal/decide"
)

// Policy is Tare's rules, as a backtest drives them. The settings are copied.
func Policy(cfg config.Config) backtest.NewPolicy {
	return func(setup backtest.Setup) backtest.Policy { return decide.NewReplay(setup, cfg) }
}
