package history

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// window is what a run needs of a replica's recent samples, which take twelve times the memory.
type window struct {
	// base and highest are of demand, or Missing. sum and count are of raw usage.
	base, highest, sum model.PerResource[model.Amount]
	count              model.PerResource[uint8]
	// fresh is true with a late sample of both resources.
	fresh, constrained bool
	cpuWait            int32
	// gapBegan is the start, in Unix seconds, of the latest gap that has ended lately; 0 without one.
	gapBegan int64
	// samples may be nil unless the pod was created within the window.
	samples []model.Sample
}

// noWindow is that of a replica without recent samples.
var noWindow = &window{base: unmeasured, highest: unmeasured}

// cpuWaitWindow is short, so that pressure after a shrink shows in the next run.
const cpuWaitWindow = 3 * time.Minute

func (h *History) condense(samples []model.Sample) window {
	late := h.tail(samples, h.config.StaleAfter-h.at.Sub(h.recent.To).Truncate(time.Minute))
	w := window{
		fresh:       highest(late, model.CPU) != model.Missing && highest(late, model.Memory) != model.Missing,
		constrained: slices.ContainsFunc(samples, func(s model.Sample) bool { return s.Constrained }),
		cpuWait:     meanCPUWait(h.tail(samples, cpuWaitWindow)),
		gapBegan:    h.lastGap(samples),
		samples:     samples,
	}
	for _, r := range model.AllResources {
		w.base[r], w.highest[r] = sizing.Base(h.tail(samples, h.config.BaseWindow[r]), r), highest(samples, r)
		for _, s := range samples {
			if usage := s.Usage(r); usage != model.Missing {
				w.sum[r] += usage
				w.count[r]++
			}
		}
	}
	return w
}

// tail is the samples of the last d.
func (h *History) tail(samples []model.Sample, d time.Duration) []model.Sample {
	return samples[len(samples)-min(max(int(d/h.step), 0), len(samples)):]
}

// summarise condenses samples that begin on the hour. Each stands at the first minute of its step.
func summarise(samples []model.Sample, step time.Duration) model.Summary {
	return model.Summarise(samples, int(step/time.Minute))
}

// highest is the maximum demand, or Missing.
func highest(samples []model.Sample, r model.Resource) model.Amount {
	most := model.Missing
	for _, s := range samples {
		most = max(most, s.Demand(r))
	}
	return most
}

// meanUsage is the mean raw usage over all the replicas' samples, or Missing.
func meanUsage(r model.Resource, replicas ...*replica) model.Amount {
	var sum, n model.Amount
	for _, rep := range replicas {
		sum, n = sum+rep.recent.sum[r], n+model.Amount(rep.recent.count[r])
	}
	if n == 0 {
		return model.Missing
	}
	return sum / n
}

// meanCPUWait leaves out the minutes under Tare's own caps.
func meanCPUWait(samples []model.Sample) int32 {
	var sum, n int32
	for _, s := range samples {
		if s.CPU != model.Missing && !s.Constrained {
			sum += s.CPUWait
			n++
		}
	}
	return sum / max(n, 1)
}

// longestPause is the longest time without samples that is put down to slow scraping.
const longestPause = 5 * time.Minute

// lastGap is the start of the latest gap that has ended lately, in Unix seconds; 0 without one.
func (h *History) lastGap(samples []model.Sample) (began int64) {
	measured := func(s model.Sample) bool { return s.Memory != model.Missing }
	n, gap := len(samples), int(longestPause/h.step)+1
	for i := max(n-int(h.config.StaleAfter/h.step)+1, gap); i < n; i++ {
		if measured(samples[i]) && !slices.ContainsFunc(samples[i-gap:i], measured) {
			began = h.recent.To.Add(-time.Duration(n-i+gap) * h.step).Unix()
		}
	}
	return began
}
