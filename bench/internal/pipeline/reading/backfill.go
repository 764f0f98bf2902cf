package reading

import (
	"context"
	"fmt"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/internal/config"
)

func (w *world) memoryGrowth(ctx context.Context) error {
	fmt.Fprintln(w.Progress, "Backfilling a tenth of the history, and then all of it")
	short, err := w.backfill(ctx, "tenth", history/10)
	if err != nil {
		return err
	}
	long, err := w.backfill(ctx, config.Default().Cluster, history)
	w.Figures["backfill_memory_growth"] = long / short
	return err
}

// backfill returns the collector's peak resident memory in MiB.
func (w *world) backfill(ctx context.Context, cluster string, length time.Duration) (float64, error) {
	took, err := w.spend(ctx, func() (rig.Cost, error) {
		return w.RunOnce(ctx, now, "collect", "--prometheus-url", w.prom.URL, "--cluster", cluster, "--backfill", length.String())
	})
	if err != nil {
		return 0, err
	}
	var hours float64
	if err := w.Conn.QueryRow(ctx, "SELECT count(DISTINCT hour) FROM tare.usage_hourly WHERE cluster = $1", cluster).Scan(&hours); err != nil {
		return 0, err
	}
	if hours < length.Hours()-1 || took.PeakMiB == 0 {
		return 0, fmt.Errorf("a backfill of %s stored %g hours, in %g MiB", length, hours, took.PeakMiB)
	}
	fmt.Fprintf(w.Out, "  backfill of %g hours: peak %.0f MiB, %s\n", length.Hours(), took.PeakMiB, took)
	return took.PeakMiB, nil
}
