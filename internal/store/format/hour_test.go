package format

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

func randomHour(r *rand.Rand) *model.Hour {
	h := model.NewHour()
	holes, shift := 1+r.IntN(8), r.IntN(30)
	for i := range h {
		if r.IntN(holes) == 0 {
			h[i].CPU = model.Amount([]int32{0, math.MaxInt32, r.Int32N(4e6)}[r.IntN(3)])
			h[i].CPUWait, h[i].Constrained = r.Int32N(model.FullCPUWait+1)*r.Int32N(2), r.IntN(3) == 0
		}
		if r.IntN(holes) == 0 {
			h[i].Memory = model.Amount([]int64{0, math.MaxInt64, r.Int64()}[r.IntN(3)]) >> shift << shift
		}
	}
	return h
}

func roundTrip(t *testing.T, h *model.Hour) {
	t.Helper()
	var got model.Hour
	must(t, UnpackHour(PackHour(nil, h), &got))
	if got != *h {
		t.Fatalf("packed %v, and got %v", *h, got)
	}
}

func TestPackingLosesNothingAndNoticesACut(t *testing.T) {
	roundTrip(t, model.NewHour())
	roundTrip(t, &model.Hour{})
	for seed := range uint64(200) {
		h := randomHour(rand.New(rand.NewPCG(seed, 0)))
		roundTrip(t, h)
		data := PackHour(nil, h)
		for n := range data {
			if UnpackHour(data[:n], h) == nil {
				t.Fatalf("seed %d: took %d of %d bytes for an hour", seed, n, len(data))
			}
		}
		if UnpackHour(append(data, 0), h) == nil {
			t.Fatalf("seed %d: took an hour with a byte too many", seed)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(PackHour(nil, model.NewHour()))
	f.Add(PackHour(nil, randomHour(rand.New(rand.NewPCG(1, 1)))))
	f.Fuzz(func(t *testing.T, data []byte) {
		var h model.Hour
		if UnpackHour(data, &h) == nil {
			roundTrip(t, &h)
		}
	})
}
