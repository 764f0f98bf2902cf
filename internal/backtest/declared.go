package backtest

import (
	"time"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

// Declared is what a trace's own requests reserve of one resource.
type Declared struct {
	// Workloads counts those with a known request. Reserved is their requests over their usage.
	Workloads int
	Reserved  float64
}

// AsDeclared holds each workload's latest request from its first sample on, over the scored steps.
func AsDeclared(tr *trace.Trace, warmUp time.Duration) (declared model.PerResource[Declared]) {
	for _, r := range model.AllResources {
		var requested, used float64
		for i := range tr.Workloads {
			w := &tr.Workloads[i]
			request, samples := w.RequestCores, w.Cores
			if r == model.Memory {
				request, samples = w.RequestBytes, w.Bytes
			}
			if request == 0 {
				continue
			}
			declared[r].Workloads++
			latest := -1
			for step := range samples {
				if w.Has(step) {
					latest = step
				}
				if latest >= 0 && step >= int(warmUp/trace.Step) {
					requested, used = requested+request, used+samples[latest]
				}
			}
		}
		if used > 0 {
			declared[r].Reserved = requested / used
		}
	}
	return declared
}
