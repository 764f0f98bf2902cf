package headroom

import (
	"flag"
	"os"
	"slices"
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
		"peak":      {Peak, []model.Amount{2_500_000, 1_500_000, 1_500_000}},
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
		for _, strategy := range []Strategy{MaxSpike, Peak} {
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

func pod(name string, ranking model.Ranking, current, base, peak model.Millicores) Pod {
	return Pod{
		Pod:       &model.Pod{Name: name, Containers: []model.Container{{Current: model.Size{Requests: model.Resources{CPU: current}}}}},
		Demands:   []model.PerResource[Demand]{{model.CPU: cpu(base, peak)}},
		Ranking:   ranking,
		Spike:     model.PerResource[model.Amount]{model.CPU: (peak - base).Amount()},
		Evictable: model.PerResource[bool]{true, true},
	}
}

func TestEviction(t *testing.T) {
	pods := []Pod{
		pod("high", model.RankHigh, 0, 1000, 1100),
		pod("medium", model.RankMedium, 0, 1000, 1900),
		pod("low", model.RankLow, 0, 1000, 1200),
		pod("low-spiky", model.RankLow, 0, 1000, 1500),
		pod("protected", model.RankNoEviction, 0, 1000, 1000),
	}
	for name, c := range map[string]struct {
		room model.Millicores
		want Eviction
	}{
		"bases and one spike, each share rounded up": {5902, Eviction{}},
		"the larger spike of the lowest first":       {5899, Eviction{Evict: []int{3}, Reserve: []int{2, 1, 0}}},
		"the pool shrinks as spiky pods go":          {2100, Eviction{Evict: []int{3, 2, 1}, Reserve: []int{0}}},
		"high is the last resort":                    {1000, Eviction{Evict: []int{3, 2, 1, 0}}},
		"none if the protected alone don't fit":      {999, Eviction{}},
	} {
		node := Node{Allocatable: model.Resources{CPU: c.room}, Pods: pods, Strategy: MaxSpike}
		if got := node.Eviction(); !slices.Equal(got.Evict, c.want.Evict) || !slices.Equal(got.Reserve, c.want.Reserve) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestRationShrinksNothingAndSharesTheFreeRoom(t *testing.T) {
	node := Node{Allocatable: model.Resources{CPU: 4000}, Strategy: Peak, Pods: []Pod{
		pod("idle", model.RankLow, 1400, 100, 100), pod("a", model.RankLow, 1000, 3000, 3000), pod("b", model.RankLow, 1000, 2000, 2000),
	}}
	var got []model.Millicores
	for _, sizes := range node.Ration(node.Layout()) {
		got = append(got, sizes[0].Requests.CPU)
	}
	if diff := cmp.Diff([]model.Millicores{1400, 1400, 1200}, got); diff != "" {
		t.Error(diff)
	}
}
