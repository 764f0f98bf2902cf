package history

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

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
		for _, s := range rep.samples {
			if usage := s.Usage(r); usage != model.Missing {
				sum += usage
				n++
			}
		}
	}
	if n == 0 {
		return model.Missing
	}
	return sum / n
}

func constrained(samples []model.Sample) bool {
	return slices.ContainsFunc(samples, func(s model.Sample) bool { return s.Constrained })
}
