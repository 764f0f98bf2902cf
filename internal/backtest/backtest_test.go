package backtest

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

func pod(name string, declares float64) life { return life{name: name, declares: declares} }

func resize(step int, pod string, to float64) order {
	return order{step: step, pod: pod, size: cores(to)}
}

func clusterAutoscaler(o *Options) { o.Autoscaler = ClusterAutoscaler }

func TestTheRulesOfTheLoop(t *testing.T) {
	for name, c := range map[string]struct {
		steps         int
		pods, daemons []life
		orders        []order
		options       func(*Options)
		want          []string
	}{
		"a pod gets the least-requested node that fits, or else a new one": {
			steps: 1, pods: []life{pod("a", 7), pod("b", 5), pod("c", 3), pod("d", 3), pod("e", 3)},
			want: []string{"0: a 7@0, b 5@1, c 3@1, d 3@0, e 3@2"},
		},
		"a pod that is too large fills a node": {
			steps: 1, pods: []life{pod("a", 12)}, want: []string{"0: a 10@0"},
		},
		"a pod that has ended is gone, and its empty node too": {
			steps: 4, pods: []life{pod("a", 6), {name: "b", declares: 6, from: 1, to: 2}, {name: "c", declares: 6, from: 3}},
			want: []string{"0: a 6@0", "1: a 6@0, b 6@1", "2: a 6@0", "3: a 6@0, c 6@2"},
		},
		"after the warm-up, pods start anew at the policy's size, on empty nodes": {
			steps: 4, pods: []life{pod("a", 8), pod("b", 8)}, options: func(o *Options) { o.WarmUp = 2 * trace.Step },
			orders: []order{resize(0, "a", 1), resize(0, "b", 2)}, want: []string{"2: a 1@2, b 2@2"},
		},
		"the dead band holds a small cut": {
			steps: 3, pods: []life{pod("a", 4)}, orders: []order{resize(1, "a", 3.75), resize(2, "a", 3.5)},
			want: []string{"0: a 4@0", "2: a 3.5@0"},
		},
		"a large shrink goes by halves, each watched until a run has seen it": {
			steps: 9, pods: []life{pod("a", 8)}, orders: []order{resize(1, "a", 1.5)},
			want: []string{"0: a 8@0", "1: a 4@0", "3: a 2@0", "5: a 1.5@0"},
		},
		"one replica tries it first": {
			steps: 9, pods: []life{pod("a", 3), pod("a-x", 3), pod("a-xx", 3)}, orders: []order{resize(3, "a", 2), resize(3, "a-x", 2), resize(3, "a-xx", 2)},
			want: []string{"0: a 3@0, a 3@0, a 3@0", "3: a 2@0, a 3@0, a 3@0", "5: a 2@0, a 2@0, a 2@0"},
		},
		"the cluster takes only so many such steps": {
			steps: 3, pods: []life{pod("a", 1), pod("b", 1), pod("c", 1), pod("d", 1), pod("e", 1), pod("f", 1)}, options: func(o *Options) { o.Canary.PerMinute = 1 },
			orders: []order{resize(1, "a", 0.5), resize(1, "b", 0.5), resize(1, "c", 0.5), resize(1, "d", 0.5), resize(1, "e", 0.5), resize(1, "f", 0.5)},
			want: []string{
				"0: a 1@0, b 1@0, c 1@0, d 1@0, e 1@0, f 1@0", "1: a 0.5@0, b 0.5@0, c 0.5@0, d 0.5@0, e 0.5@0, f 1@0",
				"2: a 0.5@0, b 0.5@0, c 0.5@0, d 0.5@0, e 0.5@0, f 0.5@0",
			},
		},
		"a raise waits for room, and takes that of a shrink in the same step": {
			steps: 5, pods: []life{pod("a", 4), pod("b", 5)}, orders: []order{resize(1, "a", 6), resize(3, "b", 4)},
			want: []string{"0: a 4@0, b 5@0", "3: a 6@0, b 4@0"},
		},
		"an eviction makes room, and the replacement has its admission size": {
			steps: 3, pods: []life{pod("a", 4), pod("b", 5)}, orders: []order{resize(1, "a", 8), {step: 2, pod: "b", size: cores(3), evict: true}},
			want: []string{"0: a 4@0, b 5@0", "2: a 8@0, b 3@1"},
		},
		"Karpenter removes a node that has gained no pod for an hour": {
			steps: 30, pods: []life{pod("a", 6), pod("b", 6)}, orders: []order{resize(1, "a", 5), resize(1, "b", 4.5)},
			want: []string{"0: a 6@0, b 6@1", "1: a 5@0, b 4.5@1", "12: a 5@0, b 4.5@0"},
		},
		"it simulates at the present size, so a larger replacement brings a node back": {
			steps: 14, pods: []life{pod("a", 6), pod("b", 5)}, orders: []order{resize(1, "b", 4), {step: 2, pod: "b", size: cores(5), onlyAdmitted: true}},
			want: []string{"0: a 6@0, b 5@1", "1: a 6@0, b 4@1", "12: a 6@0, b 5@2"},
		},
		"it looks at only three nodes": {
			steps: 14, pods: []life{pod("a", 3.5), pod("b", 3.5), pod("c", 6), pod("d", 6), pod("e", 6)},
			want: []string{"0: a 3.5@0, b 3.5@0, c 6@1, d 6@2, e 6@3"},
		},
		"and takes the first of them whose pods fit": {
			steps: 14, pods: []life{pod("a", 3.5), pod("b", 3.5), pod("c", 6), pod("d", 6)},
			want: []string{"0: a 3.5@0, b 3.5@0, c 6@1, d 6@2", "12: a 3.5@1, b 3.5@2, c 6@1, d 6@2"},
		},
		"Cluster Autoscaler leaves a node at half": {
			steps: 30, pods: []life{pod("a", 6), pod("b", 6)}, orders: []order{resize(1, "a", 5), resize(1, "b", 5)}, options: clusterAutoscaler,
			want: []string{"0: a 6@0, b 6@1", "1: a 5@0, b 5@1"},
		},
		"and removes one below that after 10 minutes": {
			steps: 30, pods: []life{pod("a", 6), pod("b", 5)}, orders: []order{resize(3, "b", 4)}, options: clusterAutoscaler,
			want: []string{"0: a 6@0, b 5@1", "3: a 6@0, b 4@1", "5: a 6@0, b 4@0"},
		},
		"but not within 10 minutes of a new node": {
			steps: 30, pods: []life{pod("a", 6), pod("b", 5), {name: "c", declares: 9, from: 4}}, orders: []order{resize(3, "b", 4)}, options: clusterAutoscaler,
			want: []string{"0: a 6@0, b 5@1", "3: a 6@0, b 4@1", "4: a 6@0, b 4@1, c 9@2", "6: a 6@0, b 4@0, c 9@2"},
		},
		"each node has a pod of a DaemonSet, which goes with it": {
			steps: 3, pods: []life{pod("a", 5), {name: "b", declares: 5, to: 2}}, daemons: []life{pod("log", 1)},
			want: []string{"0: a 5@0, log 1@0, b 5@1, log 1@1", "2: a 5@0, log 1@0"},
		},
		"a new DaemonSet displaces a pod from a full node": {
			steps: 3, pods: []life{pod("a", 5), pod("b", 5)}, daemons: []life{{name: "log", declares: 1, from: 1, to: 2}},
			want: []string{"0: a 5@0, b 5@0", "1: a 5@0, b 5@1, log 1@0, log 1@1", "2: a 5@0, b 5@1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := clusterOf(c.steps, c.pods...)
			cluster.Daemons = clusterOf(c.steps, c.daemons...).Pods
			if _, got := play(t, cluster, c.options, c.orders...); !slices.Equal(got, c.want) {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestAPodCanKeepAnAutoscalerFromItsNode(t *testing.T) {
	for name, c := range map[string]struct {
		autoscaler Autoscaler
		key, value string
		bare, want bool
	}{
		"do not disrupt":               {Karpenter, model.KeyDoNotDisrupt, "true", false, false},
		"Karpenter takes a bare pod":   {Karpenter, "", "", true, true},
		"not safe to evict":            {ClusterAutoscaler, model.KeySafeToEvict, "false", false, false},
		"Cluster Autoscaler doesn't":   {ClusterAutoscaler, "", "", true, false},
		"unless it is said to be safe": {ClusterAutoscaler, model.KeySafeToEvict, "true", true, true},
	} {
		cluster := clusterOf(20, pod("a", 6), pod("b", 5))
		for _, pod := range cluster.Pods {
			if pod.Template.Annotations = map[string]string{c.key: c.value}; c.bare {
				pod.Template.Owners = nil
			}
		}
		if score, _ := play(t, cluster, func(o *Options) { o.Autoscaler = c.autoscaler }, resize(1, "b", 4)); (score.Moves > 0) != c.want {
			t.Errorf("%s: %+v", name, score)
		}
	}
}

func TestAShrinkOfOneResourceDoesNotWaitForTheRaiseOfTheOther(t *testing.T) {
	wanted := model.Size{Requests: model.Resources{CPU: 4000, Memory: 6 * model.GiB}}
	score, got := play(t, clusterOf(2, life{name: "a", declares: 5, uses: []float64{1}}, pod("b", 5)), nil, order{step: 1, pod: "a", size: wanted})
	if want := []string{"0: a 5@0, b 5@0", "1: a 4@0, b 5@0"}; !slices.Equal(got, want) || score.Memory.Reserved != 10 {
		t.Errorf("got %q, with %v GiB", got, score.Memory.Reserved)
	}
}

func TestScoresMatchThoseWorkedByHand(t *testing.T) {
	const day = 288 // steps
	limited := cores(6)
	limited.Limits.Memory = 6 * model.GiB
	// After a step of warm-up: a 4 and b 4 on one node; a 5 and b 4; a 5, and b 6 on a second node.
	score, _ := play(t,
		clusterOf(4, life{name: "a", declares: 3, uses: []float64{9, 1, 6, 2}}, life{name: "b", declares: 4, uses: []float64{9, 2, 5, 7}}),
		func(o *Options) { o.WarmUp = trace.Step },
		resize(1, "a", 4), resize(2, "a", 5), order{step: 3, pod: "b", size: limited, evict: true})
	shares := Shares{Saturated: 1.0 / 4, Reserved: 28.0 / 23, Overload: 2.0 / 4, Unserved: 3.0 / 23}
	want := Score{Nodes: 4.0 / 3, CPU: shares, Memory: shares, Moves: day / 6, Churn: day / 6, OOMs: 1000 * day / 6}
	if diff := cmp.Diff(want, score, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestADecisionIsOneStepLate(t *testing.T) {
	s := &script{}
	_, err := Run(t.Context(), clusterOf(5, life{name: "a", declares: 1, uses: []float64{1, 2, 3, 4, 5}}), func(Setup) Policy { return s }, Options{})
	if err != nil || !slices.Equal(s.known, []int{0, 0, 1, 2, 3}) || !slices.Equal(s.seen, []model.Amount{1e6, 2e6, 3e6}) {
		t.Errorf("the decisions knew %v of the samples %v: %v", s.known, s.seen, err)
	}
}

func TestReshuffleReplacesEveryPodAndFollowsItsSeed(t *testing.T) {
	var pods []life
	var orders []order
	for name := range strings.SplitSeq("abcdefghijkl", "") {
		pods, orders = append(pods, pod(name, 3)), append(orders, order{step: 1, pod: name, size: cores(2.5), onlyAdmitted: true})
	}
	deals := func(seed uint64) []string {
		_, changes := play(t, clusterOf(4, pods...), func(o *Options) { o.Reshuffle, o.Seed = 2*trace.Step, seed }, orders...)
		return changes
	}
	got := deals(1)
	if len(got) != 2 || !strings.HasPrefix(got[1], "2: ") || strings.Count(got[1], " 2.5@") != len(pods) {
		t.Errorf("want each pod admitted anew at step 2: %q", got)
	}
	if !slices.Equal(got, deals(1)) || slices.Equal(got, deals(2)) {
		t.Error("the deal doesn't follow the seed alone")
	}
}

func TestATraceOfOnlyWarmUpIsRefused(t *testing.T) {
	_, err := Run(t.Context(), clusterOf(1, pod("a", 1)), AsDeclared, Options{WarmUp: trace.Step})
	if err == nil || !strings.Contains(err.Error(), "--warm-up") {
		t.Errorf("got %v", err)
	}
}

func TestAsDeclaredHoldsTheLatestRequests(t *testing.T) {
	c := clusterOf(2, life{name: "a", declares: 1, uses: []float64{2}}, life{name: "b", declares: 5, uses: []float64{1}})
	c.Pods[0].Latest = []model.Size{cores(7)}
	if score, err := Run(t.Context(), c, AsDeclared, Options{}); err != nil || score.Nodes != 2 || score.CPU.Reserved != 4 || score.Churn != 0 {
		t.Errorf("got %+v, %v", score, err)
	}
}
