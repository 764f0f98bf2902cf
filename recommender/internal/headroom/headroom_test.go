package headroom

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

func cpu(base, peak model.Millicores) sizing.Demand {
	return sizing.Demand{Base: base.Amount(), Peak: peak.Amount(), Min: base.Amount(), Max: peak.Amount()}
}

func pod(name string, ranking model.Ranking, current, base, peak model.Millicores) Pod {
	return Pod{
		Pod:       &model.Pod{Name: name, Containers: []model.Container{{Current: model.Size{Requests: model.Resources{CPU: current}}}}},
		Demands:   []model.PerResource[sizing.Demand]{{model.CPU: cpu(base, peak)}},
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
		node := Node{Allocatable: model.Resources{CPU: c.room}, Pods: pods, Strategy: sizing.MaxSpike}
		if got := node.Eviction(); !slices.Equal(got.Evict, c.want.Evict) || !slices.Equal(got.Reserve, c.want.Reserve) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestRationShrinksNothingAndSharesTheFreeRoom(t *testing.T) {
	node := Node{Allocatable: model.Resources{CPU: 4000}, Strategy: sizing.AllSpikes, Pods: []Pod{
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

func TestHeadroomAboveThePeaksIsNoReasonToEvict(t *testing.T) {
	node := Node{Strategy: func(r model.Resource, demands []sizing.Demand) sizing.Sharing {
		return sizing.Calibrated(r, demands, 100)
	}}
	for _, peak := range []model.Millicores{3000, 2000, 2000} {
		p := pod("p", model.RankLow, 0, 1000, peak)
		d := &p.Demands[0][model.CPU]
		d.Pooled, d.Latest, d.Max, d.Swing.Week = true, d.Base, 2*d.Peak, 500_000
		node.Pods = append(node.Pods, p)
	}
	for room, want := range map[model.Millicores]model.Millicores{14_000: 14_000, 13_999: 7000} {
		node.Allocatable.CPU = room
		if got := node.Layout().Total.CPU; got != want || len(node.Eviction().Evict) > 0 {
			t.Errorf("in %s: a total of %s, want %s and no eviction", room, got, want)
		}
	}
}
