package decide

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// randomWorld has two small nodes, often too small, with pods of every kind, class and mode.
func randomWorld(r *rand.Rand) *world {
	w := newWorld()
	w.history, w.config.MinHistory, w.config.LimitHistory = 4*time.Hour, 2*time.Hour, 3*time.Hour
	w.config.Strategy = pick(r, config.StrategyMaxSpike, config.StrategyPeak, config.StrategyCalibrated)
	w.nodes = nil
	for _, name := range []string{"n", "m"} {
		w.node(name, size(model.Millicores(2000+r.IntN(12_000)), model.Bytes(4+r.IntN(16))*gi))
		w.nodes[len(w.nodes)-1].Autoscaled = r.IntN(4) == 0
	}
	amounts := func() model.Resources { return size(model.Millicores(1+r.IntN(1500)), model.Bytes(1+r.IntN(2e9))) }
	for workload := range 1 + r.IntN(8) {
		name := fmt.Sprint("w", workload)
		owners := pick(r, nil, []string{"DaemonSet"}, []string{"StatefulSet"}, []string{"Job"}, []string{"ReplicaSet", "Deployment"}, []string{"ReplicaSet", "Deployment"})
		requests := amounts()
		limits := pick(r, model.Resources{}, requests, requests.Add(amounts()), size(0, requests.Memory))
		mode, ranking := pick(r, "apply", "apply", "apply", "recommend", "off"), pick(r, "", "", "low", "high", "no-eviction")
		if r.IntN(6) == 0 {
			w.namespace.HPAs = append(w.namespace.HPAs, model.HPA{Target: model.Ref{Kind: "Deployment", Name: name}, Resource: pick(r, model.CPU, model.Memory)})
		}
		for range 1 + r.IntN(3) {
			base, spike := amounts(), amounts()
			u := flat(base.CPU, base.Memory).spike(40*time.Minute, base.CPU+spike.CPU, base.Memory+spike.Memory)
			p := w.pod(name, pick(r, u, u, u, u.since(5*time.Minute), none)).of(owners...).sized(requests, limits).with(model.KeyMode, mode)
			p.Node, p.Static = pick(r, "n", "m"), owners == nil && r.IntN(2) == 0
			if ranking != "" {
				p.with(model.KeyEvictionRanking, ranking)
			}
			if workload%3 == 0 {
				sidecar := p.Containers[0]
				sidecar.Name, sidecar.Sidecar = "proxy", true
				p.Containers, p.usage = append(p.Containers, sidecar), append(p.usage, flat(20, 50*mi).spike(40*time.Minute, 300, 90*mi))
			}
		}
	}
	return w
}

func TestPropertiesOfRandomClusters(t *testing.T) {
	evictions, fitting := 0, 0
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 1))
		w := randomWorld(r)
		d := w.decide(t)
		for _, p := range w.pods {
			plan := d.plan(p)
			protected := len(p.Owners) == 0 || p.Owners[0].Kind == "DaemonSet" || p.Annotations[model.KeyEvictionRanking] == "no-eviction" || plan.Mode == model.ModeOff
			if protected && (plan.Evict || plan.EvictionOrder > 0) {
				t.Fatalf("seed %d: the protected pod %s is planned for eviction", seed, p.Name)
			}
			if plan.Evict {
				evictions++
			}
			var targets []model.Size
			for _, c := range plan.Containers {
				targets = append(targets, c.Target)
				for _, resource := range model.AllResources {
					request, limit := c.Target.Requests.Get(resource), c.Target.Limits.Get(resource)
					if request <= 0 || limit > 0 && request > limit || limit == 0 && c.Current.Limits.Get(resource) > 0 {
						t.Fatalf("seed %d: the API server would refuse %+v", seed, c)
					}
				}
			}
			if p.ClassWith(targets) != p.ClassWith(p.Sizes()) {
				t.Fatalf("seed %d: %s changes its QoS class", seed, p.Name)
			}
		}
		for _, n := range d.Nodes {
			for _, resource := range model.AllResources {
				planned, now := n.Planned.Get(resource), n.Requested.Get(resource)
				if n.Fits && planned != n.Needed.Get(resource) || !n.Fits && planned < now || planned > max(now, n.Allocatable.Get(resource)) {
					t.Fatalf("seed %d: bad %s total in %+v", seed, resource, n)
				}
			}
			if n.Fits {
				fitting++
			}
		}

		r.Shuffle(len(w.pods), func(i, j int) { w.pods[i], w.pods[j] = w.pods[j], w.pods[i] })
		slices.Reverse(w.nodes)
		w.state = model.State{}
		if diff := cmp.Diff(d.Decisions, w.decide(t).Decisions); diff != "" {
			t.Fatalf("seed %d: the order of the input matters: %s", seed, diff)
		}
	}
	if evictions < 50 || fitting < 50 {
		t.Errorf("%d evictions and %d nodes that fit are too few to prove anything", evictions, fitting)
	}
}
