package sizing

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

var now = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// sized has CPU in millicores and memory in MiB. A limit of 0 is none.
func sized(cpu model.Millicores, memory model.Bytes, cpuLimit model.Millicores, memoryLimit model.Bytes) model.Size {
	return model.Size{Requests: model.Resources{CPU: cpu, Memory: memory * model.MiB}, Limits: model.Resources{CPU: cpuLimit, Memory: memoryLimit * model.MiB}}
}

// example is the container of the formula's comment, under the default settings. Its base is 100m and 200 MiB.
type example struct {
	guard.Subject
	model.Evidence
	around Surroundings
}

func newExample(changes ...func(*example)) *example {
	declared, cfg := sized(1000, 1024, 2000, 2048), config.Default()
	pod := &model.Pod{
		Phase: model.Running, ReadySince: now.Add(-time.Hour), Owners: []model.Ref{{Kind: "ReplicaSet", Name: "web-1"}},
		Containers: []model.Container{{Name: "app", Declared: declared, Current: declared}},
	}
	x := &example{Subject: guard.Subject{Pod: pod, Namespace: &model.Namespace{}, Config: &cfg.Sizing, Now: now}}
	mi := model.MiB.Amount()
	x.CoversLimit, x.Usage = true, model.PerResource[model.Estimate]{
		model.CPU:    WithPeaks(model.Estimate{Base: 100_000, LastHour: 150_000}, 240_200, 410_000),
		model.Memory: WithPeaks(model.Estimate{Base: 200 * mi, LastHour: 300 * mi}, 250*mi, 350*mi),
	}
	x.around = Surroundings{Replicas: 3, Workload: func() []model.Evidence { return []model.Evidence{x.Evidence} }}
	for _, change := range changes {
		change(x)
	}
	return x
}

func forecast(x *example) {
	x.Usage[model.CPU].Request, x.Usage[model.Memory].Request = 240_200, 300*model.MiB.Amount()
}

func evicting(x *example) {
	x.Config.Evict, x.HoursAhead = true, true
	forecast(x)
}

func spec(x *example)        { x.Config.Strategy = config.StrategyMaxSpike }
func tightening(x *example)  { x.Config.TightenLimits = true }
func slowToStart(x *example) { x.StartupCPU = 900_000 }
func underQuota(x *example) {
	x.Namespace.Quotas = []model.Quota{{Requests: model.PerResource[bool]{true, true}}}
}

func declaring(s model.Size) func(*example) {
	return func(x *example) { x.Pod.Containers[0].Declared, x.Pod.Containers[0].Current = s, s }
}

func insufficient(code model.Code) func(*example) {
	return func(x *example) { x.Insufficient, x.CoversLimit = guard.Skip(code, "too little"), false }
}

type given = []func(*example)

func TestAdmission(t *testing.T) {
	for _, c := range []struct {
		name  string
		given given
		want  model.Size
	}{
		{"without a forecast, the most in the history", nil, sized(410, 350, 0, 2048)},
		{"with one, the settled request rounded up", given{forecast}, sized(241, 300, 0, 2048)},
		{"also with eviction", given{evicting}, sized(241, 300, 0, 2048)},
		{"but not if the applier won't evict", given{evicting, func(x *example) { x.Config.Evict = false }}, sized(410, 350, 0, 2048)},
		{"nor for a pod that may not move", given{evicting, func(x *example) { x.Pod.Owners = nil }}, sized(410, 350, 0, 2048)},
		{"a whole cycle in which Tare once held CPU down", given{forecast, func(x *example) { x.EverConstrained = true }}, sized(1000, 300, 0, 2048)},
		{"the spec's strategy, the peak", given{spec}, sized(241, 300, 0, 2048)},
		{"enough to start", given{slowToStart}, sized(900, 350, 0, 2048)},
		{"a quota may fill, so eviction is no help", given{evicting, underQuota}, sized(410, 350, 0, 2048)},
		{"an hour that no earlier day shows", given{spec, func(x *example) { x.Usage[model.CPU].SameHour = model.Missing }}, sized(410, 300, 0, 2048)},
		{"an idle container gets the floors", given{func(x *example) { x.Usage = model.PerResource[model.Estimate]{} }}, sized(10, 16, 0, 2048)},
		{"a tightened limit is twice the most", given{tightening}, sized(410, 350, 0, 700)},
		{"but not before a week of history", given{tightening, func(x *example) { x.CoversLimit = false }}, sized(410, 350, 0, 2048)},
		{"no limit is added", given{declaring(sized(1000, 1024, 0, 0))}, sized(410, 350, 0, 0)},
		{"a kill doubles the limit", given{killedAt(2048)}, sized(410, 1024, 0, 4096)},
		{"340 of 360 MiB unreclaimable: a quarter above that", given{declaring(sized(1000, 100, 0, 360)), func(x *example) { x.Unreclaimable = 340 * model.MiB.Amount() }}, sized(410, 350, 0, 425)},
		{"page cache raises no limit", given{declaring(sized(1000, 100, 0, 360))}, sized(410, 350, 0, 360)},
		{"a Guaranteed pod stays", given{declaring(sized(1500, 1024, 1500, 1024))}, sized(1500, 1024, 1500, 1024)},
		{"unless it may be Burstable", given{declaring(sized(1500, 1024, 1500, 1024)), func(x *example) { x.Config.KeepGuaranteed = false }}, sized(410, 350, 1500, 1024)},
		{"or tightened: 4 × 410m for bursts", given{declaring(sized(2500, 1024, 2500, 1024)), tightening, func(x *example) { x.ThrottlingKnown = true }}, sized(1640, 700, 1640, 700)},
		{"a short history only raises", given{declaring(sized(100, 1024, 2000, 2048)), insufficient(model.CodeShortHistory)}, sized(410, 1024, 2000, 2048)},
		{"stale data changes nothing", given{declaring(sized(100, 1024, 2000, 2048)), insufficient(model.CodeStale)}, sized(100, 1024, 2000, 2048)},
		{"a missing input holds its resource", given{func(x *example) { x.MissingInput[model.CPU] = guard.Skip(model.CodeMissingInput, "no HPAs") }}, sized(1000, 350, 2000, 2048)},
		{"CPU that Tare held down doesn't shrink", given{func(x *example) { x.Constrained = true }}, sized(1000, 350, 0, 2048)},
		{"nor does a new image that gave cause", given{func(x *example) { x.NewImage, x.Template.Trial.Doubt = true, "a crash" }}, sized(1000, 1024, 0, 2048)},
		{"or one that is held", given{func(x *example) { x.NewImage, x.Config.HoldNewImages = true, true }}, sized(1000, 1024, 0, 2048)},
		{"any other keeps only its limit", given{tightening, func(x *example) { x.NewImage = true }}, sized(410, 350, 0, 2048)},
	} {
		x := newExample(c.given...)
		if got := Admission(x.Subject, []model.Evidence{x.Evidence}).Sizes()[0]; got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestStaticHoldsAtAnyHour(t *testing.T) {
	x := newExample(evicting, slowToStart)
	if got, want := Static(x.Subject, []model.Evidence{x.Evidence}).Sizes()[0], sized(410, 350, 0, 2048); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The pod shares its node with one whose spikes equal its own, 140.2m and 100 MiB. A pool of one spike gives each half.
func TestRunning(t *testing.T) {
	busierSibling := func(x *example) {
		x.Pod.Owners[0].Kind = model.KindStatefulSet
		busiest := x.Evidence
		busiest.Usage[model.CPU].Highest = 800_000
		x.around.Workload = func() []model.Evidence { return []model.Evidence{busiest} }
	}
	for _, c := range []struct {
		name  string
		given given
		want  model.Size
	}{
		{"without a forecast, the most in the history", nil, sized(410, 350, 2000, 2048)},
		{"with one, the admission size", given{forecast}, sized(241, 300, 2000, 2048)},
		{"the base and half a spike", given{spec}, sized(171, 250, 2000, 2048)},
		{"a single replica keeps its peak memory", given{spec, func(x *example) { x.around.Replicas = 1 }}, sized(171, 300, 2000, 2048)},
		{"an autoscaled node keeps the admission size", given{spec, func(x *example) { x.around.Autoscaled = true }}, sized(241, 300, 2000, 2048)},
		{"a StatefulSet's replica follows the busiest", given{busierSibling}, sized(800, 350, 2000, 2048)},
		{"unless told not to", given{busierSibling, func(x *example) { x.Config.PerReplica = true }}, sized(410, 350, 2000, 2048)},
	} {
		x := newExample(c.given...)
		running := NewRunning(x.Subject, []model.Evidence{x.Evidence}, x.around)
		var granted model.Size
		for _, r := range model.AllResources {
			granted.Requests.Set(r, MaxSpike(r, []Demand{running.Demands[0][r], running.Demands[0][r]}).Requests[0])
		}
		if got := running.Target([]model.Size{granted}, nil).Sizes()[0]; got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestBaseInterpolatesThe75thPercentile(t *testing.T) {
	for _, c := range []struct {
		usage []model.Amount
		want  model.Amount
	}{
		{nil, model.Missing},
		{[]model.Amount{70}, 70},
		{[]model.Amount{400, 100, 300, 200}, 325},
		{[]model.Amount{100, model.Missing, 200, 300, 400, 9000}, 400},
	} {
		var samples []model.Sample
		for _, u := range c.usage {
			samples = append(samples, model.Sample{CPU: u})
		}
		if got := Base(samples, model.CPU); got != c.want {
			t.Errorf("of %v: got %d, want %d", c.usage, got, c.want)
		}
	}
}
