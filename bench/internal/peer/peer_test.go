package peer

import (
	"slices"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

const day = int(24 * time.Hour / trace.Step)

var midnight = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// usage is a stretch of steps with one value.
type usage struct {
	steps int
	cores float64
	bytes model.Bytes
}

// gap is a stretch in which the workload has no pod.
func gap(steps int) usage { return usage{steps: steps, cores: -1} }

// targetAfter is the peer's target, before any dead band, once it has seen a history.
func targetAfter(p Peer, margin Margin, history ...usage) model.Size {
	s, at := p.sizer(margin, 1), midnight
	observe := s.replica()
	for _, u := range history {
		for range u.steps {
			if u.cores >= 0 {
				observe(at, model.Sample{CPU: model.Microcores(u.cores), Memory: u.bytes.Amount()})
			}
			at = at.Add(trace.Step)
			s.advise(at)
		}
	}
	return s.advise(at).target
}

// replay gives the pods of each step, for workloads that declare a core and a GiB, on nodes of 4 cores.
func replay(t *testing.T, p Peer, workloads ...[]usage) (steps [][]backtest.Placed) {
	t.Helper()
	c := &trace.Cluster{Start: midnight, Node: model.Resources{CPU: 4 * model.Core, Memory: 64 * model.GiB}}
	for i, history := range workloads {
		name := string(rune('a' + i))
		pod := trace.Pod{Workload: name, Name: name, Template: &model.Pod{
			Owners:     []model.Ref{{Kind: model.KindDeployment, Name: name}},
			Containers: []model.Container{{Name: "app", Declared: model.Size{Requests: model.Resources{CPU: model.Core, Memory: model.GiB}}}},
		}}
		for _, u := range history {
			pod.Usage = append(pod.Usage, slices.Repeat([]model.Sample{{CPU: model.Microcores(u.cores), Memory: u.bytes.Amount()}}, u.steps)...)
		}
		pod.To, c.Steps = len(pod.Usage), len(pod.Usage)
		c.Pods = append(c.Pods, pod)
	}
	o := backtest.DefaultOptions()
	o.WarmUp, o.Scored = 0, func(s backtest.Step) error {
		steps = append(steps, slices.Clone(s.Pods))
		return nil
	}
	if _, err := backtest.Run(t.Context(), c, p.Policy(p.Default), o); err != nil {
		t.Fatal(err)
	}
	return steps
}

func TestAPeerIsAStepLate(t *testing.T) {
	for _, p := range []Peer{VPA(), KRR(), WeekMax()} {
		// The jump begins in the last step before KRR's second run.
		steps := replay(t, p, []usage{{2*day - 1, 1, model.GiB}, {10, 1, 8 * model.GiB}})
		if raised := slices.IndexFunc(steps, func(pods []backtest.Placed) bool { return pods[0].Requests.Memory >= 8*model.GiB }); raised != 2*day+1 {
			t.Errorf("%s: raised at step %d, want %d", p.Name, raised, 2*day+1)
		}
	}
}

func TestOnlyAPeerThatEvictsMovesAPodWhoseRaiseHasWaited(t *testing.T) {
	// Both fit on a node until the first needs 40 GiB, which step 2*day+1 is the first to know.
	growing, steady := []usage{{2*day - 1, 1, model.GiB}, {10, 1, 40 * model.GiB}}, []usage{{2*day + 9, 1, 30 * model.GiB}}
	for name, c := range map[string]struct {
		peer Peer
		want int
	}{"vpa": {VPA(), 2*day + 2}, "krr": {KRR(), 2*day + 2}, "week-max": {WeekMax(), -1}} {
		steps := replay(t, c.peer, growing, steady)
		moved := slices.IndexFunc(steps, func(pods []backtest.Placed) bool { return pods[0].Node != pods[1].Node })
		if raised := slices.IndexFunc(steps, func(pods []backtest.Placed) bool { return pods[0].Requests.Memory >= 40*model.GiB }); moved != c.want || raised != c.want {
			t.Errorf("%s: moved at step %d and raised at %d, want %d", name, moved, raised, c.want)
		}
	}
}

func TestWeekMaxTarget(t *testing.T) {
	const mib = model.MiB
	for name, c := range map[string]struct {
		margin  Margin
		history []usage
		want    model.Resources
	}{
		"each resource's own":  {Margin{}, []usage{{1, 2, 100 * mib}, {1, 0.5, 300 * mib}, {day, 1, 200 * mib}}, model.Resources{CPU: 2000, Memory: 300 * mib}},
		"7 days count":         {Margin{}, []usage{{1, 2, 300 * mib}, {7*day - 1, 1, 200 * mib}}, model.Resources{CPU: 2000, Memory: 300 * mib}},
		"and no more":          {Margin{}, []usage{{1, 2, 300 * mib}, {7 * day, 1, 200 * mib}}, model.Resources{CPU: 1000, Memory: 200 * mib}},
		"a margin, and floors": {Margin{0.5, 0.5}, []usage{{day, 1, mib}}, model.Resources{CPU: 1500, Memory: 16 * mib}},
		"no samples":           {Margin{}, []usage{{1, 1, mib}, gap(7 * day)}, model.Resources{}},
	} {
		if got := targetAfter(WeekMax(), c.margin, c.history...); got != (model.Size{Requests: c.want}) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
