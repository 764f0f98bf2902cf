package store

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// packedHour is an hour as hourly_samples holds it.
type packedHour struct {
	skipped       int16
	constrained   int64
	cpu, pressure []int32
	memory        []int64
}

func pack(h *model.Hour) packedHour {
	first, end := 0, len(h)
	for first < end && h[first].Empty() {
		first++
	}
	for first < end && h[end-1].Empty() {
		end--
	}
	samples := h[first:end]
	p := packedHour{skipped: int16(first), cpu: make([]int32, len(samples)), memory: make([]int64, len(samples))}
	if slices.ContainsFunc(samples, func(s model.Sample) bool { return s.Pressure != 0 }) {
		p.pressure = make([]int32, len(samples))
	}
	for i, s := range samples {
		p.cpu[i], p.memory[i] = int32(s.CPU), int64(s.Memory)
		if p.pressure != nil {
			p.pressure[i] = s.Pressure
		}
		if s.Constrained {
			p.constrained |= 1 << (first + i)
		}
	}
	return p
}

// samples yields each packed sample with its place in the hour.
func (p *packedHour) samples(yield func(int, model.Sample) bool) {
	for i := range p.cpu {
		index := int(p.skipped) + i
		s := model.Sample{CPU: model.Amount(p.cpu[i]), Memory: model.Amount(p.memory[i]), Constrained: p.constrained>>index&1 == 1}
		if p.pressure != nil {
			s.Pressure = p.pressure[i]
		}
		if !yield(index, s) {
			return
		}
	}
}
