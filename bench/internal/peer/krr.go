package peer

import (
	"math"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

const (
	krrHistory  = 14 * 24 * time.Hour
	krrQuantile = 0.95
	// krrRefresh is our choice: KRR is a command, and runs when someone runs it.
	krrRefresh = 24 * time.Hour
	// krrEnough is the steps that hold the 100 points, 75 seconds apart, that KRR asks for.
	krrEnough = int(100 * 75 * time.Second / trace.Step)
)

var krrFloors = model.Resources{CPU: 10, Memory: 100 * model.MiB}

// KRR is the rule of Robusta KRR's `simple` strategy, run at each midnight UTC. KRR itself has no CPU margin.
func KRR() Peer {
	return Peer{Name: "krr", Default: Margin{model.Memory: 0.15}, sizers: func(workloads int, margins []Margin) []sizer {
		sizers := make([]sizer, workloads)
		for i := range sizers {
			sizers[i] = &krrSizer{margins: margins}
		}
		return sizers
	}}
}

type krrSizer struct {
	margins []Margin
	// usage has an entry for each step of the history, so that gaps age it too.
	usage model.PerResource[[]model.Amount]
	seen  int
}

func (k *krrSizer) observe(at time.Time, s model.Sample) []model.Size {
	for _, r := range model.AllResources {
		k.usage[r] = append(k.usage[r], s.Usage(r))
		k.usage[r] = k.usage[r][max(0, len(k.usage[r])-int(krrHistory/trace.Step)):]
	}
	// KRR would leave a young workload at its declared size. A trace has none, so the rule runs at every step until then.
	young := !s.Empty() && k.seen < krrEnough
	if young {
		k.seen++
	}
	if end := at.Add(trace.Step); !young && !end.Truncate(krrRefresh).Equal(end) {
		return nil
	}
	cpu, memory := measured(k.usage[model.CPU]), measured(k.usage[model.Memory])
	if len(cpu) == 0 || len(memory) == 0 {
		return nil
	}
	estimate := model.PerResource[float64]{model.CPU: quantile(cpu, krrQuantile), model.Memory: float64(slices.Max(memory))}
	sizes := make([]model.Size, len(k.margins))
	for i, margin := range k.margins {
		sizes[i] = krrSize(estimate, margin)
	}
	return sizes
}

func krrSize(estimate model.PerResource[float64], margin Margin) model.Size {
	var requests model.Resources
	for _, r := range model.AllResources {
		// Rounding to a whole unit first keeps float noise from adding a millicore or a mebibyte.
		requests.Set(r, model.Amount(math.Round(estimate[r]*(1+margin[r]))).RoundUp(r.Step()))
	}
	requests = requests.Max(krrFloors)
	return model.Size{Requests: requests, Limits: model.Resources{Memory: requests.Memory}}
}

func measured(usage []model.Amount) []model.Amount {
	return slices.DeleteFunc(slices.Clone(usage), func(a model.Amount) bool { return a == model.Missing })
}

// quantile interpolates as quantile_over_time does, which KRR queries. It sorts the values.
func quantile(values []model.Amount, q float64) float64 {
	slices.Sort(values)
	rank, weight := math.Modf(q * float64(len(values)-1))
	below, above := values[int(rank)], values[min(int(rank)+1, len(values)-1)]
	return float64(below) + weight*float64(above-below)
}
