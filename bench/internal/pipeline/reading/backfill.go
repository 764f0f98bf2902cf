package reading

import (
	"context"
	"fmt"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/internal/config"
)

func (w *world) memoryGrowth(ctx context.Context) error {
	short, err := w.backfill(ctx, "tenth", w.length/10)
	if err != nil {
		return err
	}
	long, err := w.backfill(ctx, config.Default().Cluster, w.length)
	w.Figures["backfill_memory_growth"] = long.PeakMiB / short.PeakMiB
	return err
}

func (w *world) backfill(ctx context.Context, cluster string, length time.Duration) (cost, error) {
	took, err := w.measure(ctx, func(url string) (rig.Cost, error) {
		return w.RunOnce(ctx, now, "collect", "--prometheus-url", url, "--cluster", cluster, "--backfill", length.String())
	})
	if err != nil {
		return took, err
	}
	var hours float64
	if err := w.Conn.QueryRow(ctx, "SELECT count(DISTINCT hour) FROM tare.usage_hourly WHERE cluster = $1", cluster).Scan(&hours); err != nil {
		return took, err
	}
	if hours < length.Hours()-1 || took.PeakMiB == 0 {
		return took, fmt.Errorf("a backfill of %s stored %g hours, in %g MiB", length, hours, took.PeakMiB)
	}
	fmt.Fprintf(w.Out, "  backfill of %g hours: %s\n", length.Hours(), took)
	return took, nil
}
