package store

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/memstore"
)

// onGPU is a pod's minutes (from, to] of the hour that begins at a minute, on node n.
func onGPU(pod string, hour, from, to int, utilisation, watts float64) model.GPUHour {
	h := model.GPUHour{
		GPUHourKey: model.GPUHourKey{Start: minute(hour), Pod: pod, Device: "GPU-" + pod, Sharers: 1}, Node: "n", Share: 1,
		Minutes: model.Span{From: minute(from), To: minute(to)}.Mask(minute(hour)), Utilisation: utilisation, Watts: watts, PeakMemory: model.Missing, Memory: model.Missing,
	}
	if pod != "" {
		h.Namespace, h.Workload = "shop", model.Ref{Kind: "Deployment", Name: "web"}
	}
	if utilisation > 0 {
		h.Busy = h.Minutes
	}
	return h
}

func TestGPUsAreStoredForANamespaceWithoutUsage(t *testing.T) {
	s, b := migrated(t), steady(0, 60)
	b.GPUHours = []model.GPUHour{onGPU("p", 0, 0, 60, 0, 50)}
	must(t, s.Write(t.Context(), b))
	expect(t, s, `SELECT namespace, pod, idle_gpu_hours FROM tare.gpu_usage_hourly`, "(shop,p,1)")
}

func TestAGPUsHourAddsUpOverBatches(t *testing.T) {
	first, second := steady(0, 75, "p"), steady(75, 130, "p")
	first.GPUHours = []model.GPUHour{onGPU("", 0, 0, 60, 0, 50), onGPU("p", 60, 60, 75, 1, 300)}
	second.GPUHours = []model.GPUHour{onGPU("p", 60, 75, 120, 0, 100), onGPU("p", 120, 120, 130, 0, 0)}
	second.GPUHours[0].Lineage, second.GPUHours[0].PeakMemory = model.Lineage{}, 5
	merged := onGPU("p", 60, 60, 120, 0.25, 150)
	merged.Busy, merged.PeakMemory = 1<<15-1, 5
	db := migrated(t)
	for name, s := range map[string]usageStore{"database": db, "memory": memstore.New()} {
		must(t, s.Write(t.Context(), first))
		must(t, s.Write(t.Context(), second))
		must(t, s.Read(t.Context(), time.Time{}, minute(120), func(snap model.Snapshot) error {
			same(t, name, []model.GPUHour{first.GPUHours[0], merged}, snap.GPUHours)
			return nil
		}))
	}
	must(t, db.Prune(t.Context(), time.Hour))
	expect(t, db, `SELECT workload, gpu_hours::real, idle_gpu_hours::real, peak_memory_bytes, mean_watts FROM tare.gpu_usage_hourly ORDER BY hour`,
		"(web,1,0.75,5,150)", "(web,0.16666667,0.16666667,,)")
}
