package recommender_test

import (
	"log/slog"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender"
	"github.com/tare-k8s/tare/test/testenv"
)

// One pod's GPU draws 420 W for the first 10 minutes of an hour and then 60 W, and another's 120 W throughout. So each uses 120 Wh.
func TestEachPodGetsWhatItsGPUDrewHoweverOftenRunsCome(t *testing.T) {
	ctx, url, log, cfg := t.Context(), testenv.Database(t), slog.New(slog.DiscardHandler), config.Default()
	s, err := store.Open(ctx, url, "c", log)
	must(t, err)
	defer s.Close()
	must(t, s.Migrate(ctx))

	start, after := time.Date(2025, 3, 3, 9, 0, 0, 0, time.UTC), time.Time{}
	for i, bursting := range []float64{420, 60, 60, 60, 60, 60} {
		from := start.Add(time.Duration(i) * 10 * time.Minute)
		b := model.Batch{After: after, Span: model.Span{From: from, To: from.Add(10 * time.Minute)}}
		for pod, watts := range map[string]float64{"bursting": bursting, "steady": 120} {
			b.GPUHours = append(b.GPUHours, model.GPUHour{
				GPUHourKey: model.GPUHourKey{Start: start, Namespace: "ml", Pod: pod, Device: "GPU-" + pod, Sharers: 1},
				Lineage:    model.Lineage{Workload: model.Ref{Kind: model.KindDeployment, Name: pod}},
				Node:       "n", Share: 1, Minutes: b.Span.Mask(start), Watts: watts,
			})
		}
		for m := range b.Span.Minutes() {
			b.Nodes = append(b.Nodes, model.NodeSample{Node: "n", Minute: b.Span.Minute(m), GPUWatts: new(bursting + 120), GPUSource: "dcgm"})
		}
		must(t, s.Write(ctx, b))
		after = b.Span.To
		must(t, recommender.New(s, &cfg, clock.RealClock{}, log, nil).Once(ctx, after))
	}
	got := testenv.Query[string](t, url, `SELECT string_agg(concat(workload, ' ', round(1000 * kwh)), ', ' ORDER BY workload) FROM tare.energy`)
	if want := "bursting 120, steady 120"; got != want {
		t.Errorf("got %s Wh, want %s", got, want)
	}
}
