package recommending

import (
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
)

// databaseCPUOf is what the server uses while do runs.
func (c *cluster) databaseCPUOf(do func() error) (time.Duration, error) {
	before, err := rig.DatabaseCPU(c.conn)
	if err != nil {
		return 0, err
	}
	if err := do(); err != nil {
		return 0, err
	}
	after, err := rig.DatabaseCPU(c.conn)
	return after - before, err
}
