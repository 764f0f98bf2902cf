package storing

import (
	"context"
	"fmt"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
)

// measureMinutes times single minutes at the end of an hour, when the most minutes are unsealed.
func measureMinutes(ctx context.Context, db *rig.Database) error {
	c := newCluster(db, db.Size(100_000, 1000), lastHour.Add(-time.Hour))
	fmt.Fprintf(db.Progress, "storing an hour of %d containers\n", c.fleet.Containers())
	var ordinary, sealing time.Duration
	last := 0
	for _, minute := range []int{1, 15, 29, 43, 57, 58, 59, 60, 61} {
		single := minute == last+1
		cost, err := c.collect(ctx, lastHour.Add(time.Duration(minute-60)*time.Minute), single)
		if err != nil {
			return err
		}
		if last = minute; !single {
			continue
		}
		fmt.Fprintf(db.Out, "Minute %d of %d containers on %d nodes, with the inventory: %.1f s, and %.1f s of CPU\n",
			minute, c.fleet.Containers(), len(c.fleet.Nodes), cost.Wall.Seconds(), (cost.CPU + cost.DatabaseCPU).Seconds())
		if minute == 60 {
			sealing = cost.Wall
		} else {
			ordinary = max(ordinary, cost.Wall)
		}
	}
	db.Figures["minute_seconds"], db.Figures["sealing_minute_seconds"] = ordinary.Seconds(), sealing.Seconds()
	_, _, err := c.countSamples(ctx)
	return err
}
