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
// Its advice is applied by a deploy, so a pod that can't grow moves.
func KRR() Peer {
	return Peer{
		Name: "krr", Default: Margin{model.Memory: 0.15}, due: always, moves: true,
		sizer: func(margin Margin, _ int) sizer { return &krrSizer{margin: margin} },
	}
}

type krrSizer struct {
	margin Margin
	// steps has the highest replica's usage.
	steps []krrStep
	// ran is the midnight of the advice.
	ran    time.Time
	advice advice
}

type krrStep struct {
	unix        int64
	cpu, memory model.Amount
}

func (k *krrSizer) replica() func(time.Time, model.Sample) { return k.observe }

func (k *krrSizer) observe(at time.Time, s model.Sample) {
	if len(k.steps) == 0 || k.steps[len(k.steps)-1].unix < at.Unix() {
		k.steps = append(k.steps, krrStep{unix: at.Unix()})
	}
	last := &k.steps[len(k.steps)-1]
	last.cpu, last.memory = max(last.cpu, s.CPU), max(last.memory, s.Memory)
}

func (k *krrSizer) advise(through time.Time) advice {
	if through.Sub(k.ran) < krrRefresh {
		return k.advice
	}
	k.ran = through.Truncate(krrRefresh)
	k.steps = slices.DeleteFunc(k.steps, func(s krrStep) bool { return s.unix < k.ran.Add(-krrHistory).Unix() })
	cpu, memory := make([]model.Amount, 0, len(k.steps)), model.Amount(0)
	for _, s := range k.steps {
		if s.unix < k.ran.Unix() {
			cpu, memory = append(cpu, s.cpu), max(memory, s.memory)
		}
	}
	if len(cpu) >= krrEnough {
		requests := withMargin(model.PerResource[float64]{model.CPU: quantile(cpu, krrQuantile), model.Memory: float64(memory)}, k.margin).Max(krrFloors)
		k.advice.target = model.Size{Requests: requests, Limits: model.Resources{Memory: requests.Memory}}
	}
	return k.advice
}

// quantile interpolates as quantile_over_time does, which KRR queries. It sorts the values.
func quantile(values []model.Amount, q float64) float64 {
	slices.Sort(values)
	rank, weight := math.Modf(q * float64(len(values)-1))
	below, above := values[int(rank)], values[min(int(rank)+1, len(values)-1)]
	return float64(below) + weight*float64(above-below)
}
