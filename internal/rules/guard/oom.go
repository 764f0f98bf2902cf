package guard

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// LimitFactor is the room that a memory limit leaves above the most ever needed.
const LimitFactor = 2

// OOMMemory is the highest limit at a kill that Tare answers by raising it. leak is
// true if there were more raises than a day allows, or twice that many in the week;
// the kills from then on are not answered.
func (s Subject) OOMMemory(c *Change) (killedAt model.Bytes, leak bool) {
	var raises []time.Time
	var level model.Bytes
	for _, kill := range c.AllIncidents.Kills {
		// Under a limit that Tare lowered or added, a kill is no sign of a leak. Replicas
		// killed at about the same limit ask for the same raise.
		if declared := c.Declared.Limits.Memory; declared > 0 && kill.Limit >= declared && 2*kill.Limit >= 3*level {
			today := slices.IndexFunc(raises, func(at time.Time) bool { return kill.At.Sub(at) < 24*time.Hour })
			if today >= 0 && len(raises)-today >= s.Config.OOMRaisesPerDay || len(raises) >= 2*s.Config.OOMRaisesPerDay {
				return killedAt, true
			}
			raises, level = append(raises, kill.At), kill.Limit
		}
		killedAt = max(killedAt, kill.Limit)
	}
	return killedAt, false
}
