package storing

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const pageSize = 4096

// habit is how a workload's container uses its resources.
type habit struct {
	cores, bytes float64
	// daily and jitter are shares of the level. busiest is a time of day, in radians.
	daily, jitter, busiest float64
}

func newHabit(r *rand.Rand) habit {
	return habit{
		cores: min(0.08*math.Exp(1.3*r.NormFloat64()), 3), bytes: min(350e6*math.Exp(r.NormFloat64()), 12e9),
		daily: 0.7 * r.Float64(), jitter: 0.03 + 0.25*r.Float64(), busiest: 2 * math.Pi * r.Float64(),
	}
}

func (h habit) size() model.Size {
	memory := model.Bytes(math.Ceil(2*h.bytes/float64(model.MiB))) * model.MiB
	return model.Size{
		Requests: model.Resources{CPU: model.Millicores(math.Ceil(3000 * h.cores)), Memory: memory},
		Limits:   model.Resources{Memory: 2 * memory},
	}
}

// usage is one running container. Its CPU and memory drift, and no two minutes are alike.
type usage struct {
	habit
	psi bool
	// cpuDrift and memoryDrift are logarithms of factors.
	cpuDrift, memoryDrift float64
}

func (h habit) start(r *rand.Rand, psi bool) usage {
	h.cores *= 0.85 + 0.3*r.Float64()
	return usage{habit: h, psi: psi, memoryDrift: -0.3}
}

func (u *usage) next(r *rand.Rand, minute time.Time) model.Sample {
	u.cpuDrift = 0.8*u.cpuDrift + u.jitter*r.NormFloat64()
	if r.IntN(400) == 0 {
		u.cpuDrift += r.Float64() // a burst
	}
	u.memoryDrift = 0.995*u.memoryDrift + u.jitter*r.NormFloat64()/20
	wave := u.daily * math.Cos(2*math.Pi*float64(minute.Unix()%86400)/86400-u.busiest)
	s := model.Sample{
		CPU:    model.Microcores(u.cores * (1 + wave) * math.Exp(u.cpuDrift)),
		Memory: model.Amount(u.bytes * (1 + wave/6) * math.Exp(u.memoryDrift) * (1 + u.jitter*r.Float64()/4)).RoundUp(pageSize),
	}
	if u.psi {
		s.Pressure = int32(min(20_000*r.ExpFloat64(), model.FullPressure))
	}
	return s
}
