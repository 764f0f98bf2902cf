package backtest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

// stub gives every workload the size of that step, or the last one.
type stub struct {
	sizes    []model.Size
	observed []model.Amount
	// known is the first workload's CPU samples, as they stood at each decision.
	known [][]model.Amount
}

func (s *stub) new([]string, time.Time) Policy { return s }

func (s *stub) Observe(samples []model.Sample) { s.observed = append(s.observed, samples[0].CPU) }

func (s *stub) Decide(_ time.Time, _ [][]int, current []model.Size) []model.Size {
	size := s.sizes[min(len(s.known), len(s.sizes)-1)]
	s.known = append(s.known, slices.Clone(s.observed))
	return slices.Repeat([]model.Size{size}, len(current))
}

// size has a GiB for each core, so that both resources score alike.
func size(cpu model.Millicores) model.Size {
	return model.Size{Requests: model.Resources{CPU: cpu, Memory: model.Bytes(cpu) * model.GiB / 1000}, Limits: model.Resources{Memory: 2 * model.GiB}}
}

func traceOf(cores ...[]float64) *trace.Trace {
	tr := &trace.Trace{Start: time.Unix(0, 0), Steps: len(cores[0])}
	for i, c := range cores {
		w := trace.Workload{Name: fmt.Sprintf("w%02d", i), Cores: c}
		for _, value := range c {
			w.Bytes = append(w.Bytes, value*float64(model.GiB))
		}
		tr.Workloads = append(tr.Workloads, w)
	}
	return tr
}

var gap = math.NaN()

func TestScoresMatchThoseWorkedByHand(t *testing.T) {
	const day = 288 // steps
	both := func(s Shares, ooms, churn float64) Score { return Score{s, s, ooms, churn} }
	for name, test := range map[string]struct {
		trace  *trace.Trace
		sizes  []model.Size
		warmUp time.Duration
		want   Score
	}{
		"a missing step is 0 before the first, and else repeats": {
			traceOf([]float64{gap, 3, gap, 1}), []model.Size{size(1000)}, 0,
			both(Shares{4.0 / 7, 2.0 / 4, 4.0 / 7}, 1000*2*day/4, day/4),
		},
		"warm-up is not scored, but its last sample repeats": {
			traceOf([]float64{9, 2, gap, 0.5}), []model.Size{size(500), size(1000)}, 2 * trace.Step,
			both(Shares{2 / 2.5, 1.0 / 2, 1 / 2.5}, 0, 0),
		},
		"a node pools its workloads, and the smaller last one counts the same": {
			traceOf(slices.Concat([][]float64{{0, 2}}, slices.Repeat([][]float64{{0, 0.5}}, NodeSize-1), [][]float64{{0, 1.5}})...),
			[]model.Size{size(1000)}, trace.Step,
			both(Shares{21.0 / 13, 1.0 / 2, 0.5 / 13}, 0, 0),
		},
		"the dead band holds a small cut, and passes a large one": {
			traceOf([]float64{1, 1, 1}), []model.Size{size(1000), size(950), size(500)}, trace.Step,
			both(Shares{1.5 / 2, 1.0 / 2, 0.5 / 2}, 0, day/2),
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Run(t.Context(), test.trace, (&stub{sizes: test.sizes}).new, Options{WarmUp: test.warmUp})
			if diff := cmp.Diff(test.want, got, cmpopts.EquateApprox(1e-12, 0)); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func TestADecisionSeesOnlyEarlierSteps(t *testing.T) {
	for late, want := range map[bool][][]model.Amount{
		false: {nil, {1e6}, {1e6, model.Missing}, {1e6, model.Missing, 3e6}},
		true:  {nil, nil, {1e6}, {1e6, model.Missing}},
	} {
		policy := &stub{sizes: []model.Size{size(1000)}}
		_, err := Run(t.Context(), traceOf([]float64{1, gap, 3, 4}), policy.new, Options{Late: late})
		if diff := cmp.Diff(want, policy.known); err != nil || diff != "" {
			t.Errorf("late %v: %v %s", late, err, diff)
		}
	}
}

func TestReshuffleFollowsItsSeed(t *testing.T) {
	tr := traceOf(slices.Repeat([][]float64{{1, 1, 1, 1}}, 2*NodeSize+1)...)
	deals := func(seed uint64) (orders [][]int) {
		_, err := Run(t.Context(), tr, (&stub{sizes: []model.Size{size(1000)}}).new, Options{
			Reshuffle: 2 * trace.Step, Seed: seed,
			Scored: func(s Step) error { orders = append(orders, slices.Concat(s.Nodes...)); return nil },
		})
		if err != nil {
			t.Fatal(err)
		}
		return orders
	}
	got := deals(1)
	if !slices.IsSorted(got[1]) || slices.IsSorted(got[2]) || !slices.Equal(got[2], got[3]) || !slices.Equal(slices.Sorted(slices.Values(got[2])), got[0]) {
		t.Errorf("want name order for two steps, then one new deal of the same workloads: %v", got)
	}
	if !cmp.Equal(got, deals(1)) || cmp.Equal(got, deals(2)) {
		t.Error("the deal doesn't follow the seed alone")
	}
}

func TestATraceOfOnlyWarmUpIsRefused(t *testing.T) {
	_, err := Run(t.Context(), traceOf([]float64{1}), new(stub).new, Options{WarmUp: trace.Step})
	if err == nil || !strings.Contains(err.Error(), "--warm-up") {
		t.Errorf("got %v", err)
	}
}

func TestAsDeclaredCountsOnlyKnownRequests(t *testing.T) {
	tr := traceOf([]float64{9, gap, 1}, []float64{gap, gap, 2}, []float64{5, 5, 5})
	tr.Workloads[0].RequestCores, tr.Workloads[1].RequestCores = 10, 4
	want := model.PerResource[Declared]{model.CPU: {Workloads: 2, Reserved: 24.0 / 12}}
	if got := AsDeclared(tr, trace.Step); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
