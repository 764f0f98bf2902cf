package recommender

import (
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// Peaks picks, by their starts, the sets of earlier hours whose highest usage goes into a workload's sizes.
// Only the pods' shares of a node's pool depend on the other hours' usage, and on means.
func Peaks(cfg *config.Config, at time.Time) []func(time.Time) bool {
	return history.NewCalendar(at, cfg.Sizing.Zone).Peaks()
}
