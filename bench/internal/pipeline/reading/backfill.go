package reading

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
)

// clusterName is that of the whole week in the database.
const clusterName = "week"

func (w *world) memoryGrowth(ctx context.Context) (rig.Figures, error) {
	fmt.Fprintln(w.Progress, "Backfilling a tenth of the week, and then all of it")
	short, err := w.backfill(ctx, "tenth", week/10)
	if err != nil {
		return nil, err
	}
	long, err := w.backfill(ctx, clusterName, week)
	return rig.Figures{"backfill_memory_growth": long / short}, err
}

// backfill returns the collector's peak resident memory in MiB. It polls for that, since
// the figure that comes with a child's exit status can be its parent's.
func (w *world) backfill(ctx context.Context, name string, history time.Duration) (peak float64, err error) {
	cmd := w.Command(ctx, append([]string{"collect", "--once", "--database-url", w.databaseURL, "--cluster", name, "--backfill", history.String()}, w.tareFlags()...)...)
	var log bytes.Buffer
	cmd.Stderr = &log
	took, err := w.spend(ctx, func() error {
		if err := cmd.Start(); err != nil {
			return err
		}
		ended := make(chan error)
		go func() { ended <- cmd.Wait() }()
		for {
			select {
			case err := <-ended:
				return err
			case <-time.After(20 * time.Millisecond):
			}
			// It fails once the process has ended.
			mib, _ := rig.PeakMiB(cmd.Process.Pid)
			peak = max(peak, mib)
		}
	})
	if err != nil {
		return 0, fmt.Errorf("tare collect: %w\n%s", err, &log)
	}
	hours, err := query[float64](ctx, w, "SELECT count(DISTINCT hour) FROM tare.usage_hourly WHERE cluster = $1", name)
	if err != nil {
		return 0, err
	}
	if hours < history.Hours()-1 || peak == 0 {
		return 0, fmt.Errorf("a backfill of %s stored %g hours, in %g MiB", history, hours, peak)
	}
	fmt.Fprintf(w.Out, "  backfill of %g hours: peak %.0f MiB, %.1f s (CPU: Prometheus %.1f s, PostgreSQL %.1f s, Tare %.1f s)\n", history.Hours(), peak,
		took.wall, took.prometheus, took.postgres, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	return peak, nil
}
