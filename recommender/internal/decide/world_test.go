package decide

import (
	"cmp"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/memstore"
)

const (
	day = 24 * time.Hour
	mi  = model.MiB
	gi  = model.GiB
)

var noon = time.Date(2026, 3, 10, 12, 30, 0, 0, time.UTC)

// usage gives a container's sample for the minute that ended so long before now.
type usage func(ago time.Duration) model.Sample

func flat(cpu model.Millicores, memory model.Bytes) usage {
	return func(time.Duration) model.Sample { return model.Sample{CPU: cpu.Amount(), Memory: memory.Amount()} }
}

// during replaces the usage from one time ago until another.
func (u usage) during(from, until time.Duration, other usage) usage {
	return func(ago time.Duration) model.Sample {
		if ago < from && ago >= until {
			return other(ago)
		}
		return u(ago)
	}
}

func (u usage) spike(ago time.Duration, cpu model.Millicores, memory model.Bytes) usage {
	return u.during(ago+time.Minute, ago, flat(cpu, memory))
}

func (u usage) between(from, until time.Duration) usage { return usage(none).during(from, until, u) }
func (u usage) since(from time.Duration) usage          { return u.between(from, 0) }
func none(time.Duration) model.Sample                   { return model.NoSample }

func size(cpu model.Millicores, memory model.Bytes) model.Resources {
	return model.Resources{CPU: cpu, Memory: memory}
}

// world is a cluster under construction. It starts with one roomy node, "n", and apply mode.
type world struct {
	at        time.Time
	config    config.Sizing
	nodes     []model.Node
	namespace model.Namespace
	owners    []model.Owner
	pods      []*testPod
	templates []model.Pod
	kills     []model.OOMKill
	limitUse  []model.LimitUse
	hpaHours  []model.HPAHour
	gpuHours  []model.GPUHour
	startups  []model.Startup
	prices    *pricefile.List
	behind    map[string]time.Time
	// state is what the last decision left.
	state model.State
	// history is how far back samples are made.
	history time.Duration
}

type testPod struct {
	model.Pod
	usage []usage
	gone  bool
	// stored, if set, is the lineage that its series were collected with.
	stored model.Lineage
}

// newWorld has the spec's rules.
func newWorld() *world {
	w := defaultWorld()
	w.config.Strategy, w.config.TightenLimits = config.StrategyMaxSpike, true
	return w
}

// defaultWorld has the default settings.
func defaultWorld() *world {
	w := &world{at: noon, config: config.Default().Sizing, namespace: model.Namespace{Name: "ns"}, history: 8 * day}
	w.config.Mode = model.ModeApply
	w.node("n", size(64_000, 256*gi))
	return w
}

func (w *world) node(name string, room model.Resources) {
	w.nodes = append(w.nodes, model.Node{Name: name, Capacity: room, Allocatable: room})
}

// pod adds a running pod of a Deployment on node "n", with a container "app" that asks for 4 cores and 4 GiB.
func (w *world) pod(workload string, u usage) *testPod {
	p := &testPod{usage: []usage{u}, Pod: model.Pod{
		Namespace: "ns", Name: fmt.Sprintf("%s-%d", workload, len(w.pods)), Node: "n", Phase: model.Running,
		Created: w.at.Add(-30 * day), ReadySince: w.at.Add(-30 * day),
		Owners:     []model.Ref{{Kind: "ReplicaSet", Name: workload + "-abc"}, {Kind: "Deployment", Name: workload}},
		Containers: []model.Container{{Name: "app"}},
	}}
	w.pods = append(w.pods, p)
	return p.sized(size(4000, 4*gi), model.Resources{})
}

func (p *testPod) sized(requests, limits model.Resources) *testPod {
	p.Containers[0].Current = model.Size{Requests: requests, Limits: limits}
	p.Containers[0].Declared = p.Containers[0].Current
	return p
}

func (p *testPod) of(kinds ...string) *testPod {
	name := p.Workload().Name
	p.Owners = nil
	for _, kind := range kinds {
		p.Owners = append(p.Owners, model.Ref{Kind: kind, Name: name})
	}
	return p
}

func (p *testPod) with(key, value string) *testPod {
	if p.Annotations == nil {
		p.Annotations = map[string]string{}
	}
	p.Annotations[key] = value
	return p
}

func (w *world) kill(p *testPod, ago time.Duration, limit model.Bytes) {
	key := model.SeriesKey{Namespace: "ns", Pod: p.Name, Container: "app"}
	w.kills = append(w.kills, model.OOMKill{SeriesKey: key, Lineage: p.Lineage(), At: w.at.Add(-ago), Limit: limit})
}

func (w *world) used(p *testPod, unreclaimable model.Bytes, throttled int32) {
	key := model.SeriesKey{Namespace: "ns", Pod: p.Name, Container: "app"}
	w.limitUse = append(w.limitUse, model.LimitUse{SeriesKey: key, Unreclaimable: unreclaimable.Amount(), Throttled: throttled})
}

type fataler interface{ Fatal(...any) }

func (w *world) decide(t fataler) decisions {
	ctx, store := context.Background(), memstore.New()
	batch := model.Batch{Span: model.Span{From: w.at.Add(-w.history).Truncate(time.Hour), To: w.at}, OOMKills: w.kills, HPAHours: w.hpaHours, Startups: w.startups}
	inventory := model.Inventory{At: w.at, Nodes: w.nodes, Namespaces: []model.Namespace{w.namespace}, Owners: w.owners, Templates: w.templates}
	for _, p := range w.pods {
		if !p.gone {
			inventory.Pods = append(inventory.Pods, p.Pod)
		}
		for c, u := range p.usage {
			series := model.Series{SeriesKey: model.SeriesKey{Namespace: "ns", Pod: p.Name, Container: p.Containers[c].Name}, Lineage: cmp.Or(p.stored, p.Lineage())}
			for i := range batch.Span.Minutes() {
				series.Samples = append(series.Samples, u(w.at.Sub(batch.Span.Minute(i))))
			}
			batch.Series = append(batch.Series, series)
		}
	}
	batch.GPUHours = w.gpuHours
	for _, node := range w.nodes {
		batch.Nodes = append(batch.Nodes, model.NodeSample{Node: node.Name, Minute: w.at, Load1: new(32.0)})
	}
	var d decisions
	for _, err := range []error{
		store.WriteInventory(ctx, inventory),
		store.Write(ctx, batch),
		store.Read(ctx, time.Time{}, w.at, func(s model.Snapshot) (err error) {
			s.State, s.Behind, s.LimitUse = w.state, w.behind, w.limitUse
			d.Decisions, err = Decide(&s, w.at, &w.config, []string{"team"}, w.prices)
			return err
		}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	w.state = d.State
	return d
}

type decisions struct{ model.Decisions }

func (d decisions) workload(t *testing.T, name string) model.Recommendation {
	t.Helper()
	for _, r := range d.Workloads {
		if r.Workload.Name == name {
			return r
		}
	}
	t.Fatalf("no recommendation for %s", name)
	return model.Recommendation{}
}

func (d decisions) plan(p *testPod) model.PodPlan {
	for _, plan := range d.Pods {
		if plan.Pod == p.Name {
			return plan
		}
	}
	panic("no plan for " + p.Name)
}

func (d decisions) target(p *testPod) model.Size { return d.plan(p).Containers[0].Target }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}
