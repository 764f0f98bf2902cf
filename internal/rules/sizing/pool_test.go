package sizing

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tare-k8s/tare/internal/model"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func cpu(base, peak model.Millicores) Demand {
	return Demand{Base: base.Amount(), Peak: peak.Amount(), Min: base.Amount(), Max: peak.Amount()}
}

func TestSpikesOfTwoOneAndOneShareTwoCores(t *testing.T) {
	demands := []Demand{cpu(500, 2500), cpu(500, 1500), cpu(500, 1500)}
	for name, c := range map[string]struct {
		strategy Strategy
		want     []model.Amount
	}{
		"max-spike": {MaxSpike, []model.Amount{1_500_000, 1_000_000, 1_000_000}},
		"peak":      {AllSpikes, []model.Amount{2_500_000, 1_500_000, 1_500_000}},
	} {
		if diff := cmp.Diff(c.want, c.strategy(model.CPU, demands).Requests); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestSharesAreProportionalAndSumToThePool(t *testing.T) {
	// Amounts go up to 16 TiB, whose products overflow 64 bits; a peak may be below its base.
	amount := rapid.Map(rapid.OneOf(rapid.Int64Range(0, 3), rapid.Int64Range(0, 1<<44)), func(v int64) model.Amount { return model.Amount(v) })
	demand := rapid.Custom(func(t *rapid.T) Demand { return Demand{Base: amount.Draw(t, "base"), Peak: amount.Draw(t, "peak")} })
	rapid.Check(t, func(t *rapid.T) {
		demands := rapid.SliceOfN(demand, 0, 40).Draw(t, "demands")
		for _, strategy := range []Strategy{MaxSpike, AllSpikes} {
			pool := strategy(model.Memory, demands).Pool
			var sum model.Amount
			for i, share := range shares(pool, demands) {
				exact := float64(pool) * float64(demands[i].Spike()) / max(float64(spikes(demands)), 1)
				if share < 0 || share > demands[i].Spike() || float64(share) < exact-1.1 || float64(share) > exact+1.1 {
					t.Fatalf("share %d of %+v, want %f", share, demands[i], exact)
				}
				sum += share
			}
			if sum != pool {
				t.Fatalf("shares sum to %d, and the pool is %d", sum, pool)
			}
		}
	})
}
