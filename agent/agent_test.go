package agent

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/test/testenv"
)

// The clock stands still, so only the watch can cause these changes.
func TestChangesTakeEffectAtOnce(t *testing.T) {
	w := newWorld(t)
	stop := w.run()
	await := func(limit string) {
		t.Helper()
		testenv.Eventually(t, "a limit of "+limit, func() bool { return w.limit() == limit })
	}
	twin := w.createTwin(w.config.Node)
	await("120000000")
	w.patch(twin, `{"spec": {"cpu": {"packagePowerCapWatts": 150}}}`)
	await("150000000")
	w.patch(twin, `{"spec": {"cpu": null}}`)
	await(factoryCap)
	w.patch(twin, `{"spec": {"cpu": {"packagePowerCapPctOfMax": 50}}}`)
	await("100000000")
	w.must(w.kube.Client.Delete(t.Context(), twin))
	await(factoryCap)

	twin = w.createTwin(w.config.Node)
	testenv.Eventually(t, "the report", func() bool { return w.results(twin) == "rapl applied, none blocked" })
	stop()
	w.wantLimit("after shutdown", factoryCap)
	w.wantResults(twin, "none none, none none")
}

func TestAnIntervalRepairsDriftAndWritesOnlyDifferences(t *testing.T) {
	w := newWorld(t)
	twin := w.createTwin(w.config.Node)
	twin.Status.SchedulableClass = "eco"
	w.must(w.kube.Client.Status().Update(t.Context(), twin))
	a := w.agent()
	a.pass(t.Context(), true)
	w.wantResults(twin, "rapl applied, none blocked")
	if twin.Status.SchedulableClass != "eco" {
		t.Error("the applier's part of the status is gone")
	}
	if h := w.hardware(w.config.Node); h.CPU.Model != "INTEL_XEON_GOLD_6530" || h.Quality.Overall != "exact" || !h.Capabilities.CPUControl {
		t.Errorf("published %+v, %+v", h.CPU, h.Quality)
	}

	written := w.writes.Load()
	w.put(limitFile, "180000000")
	w.put(zone+"energy_uj", "2000000000")
	w.clock.Step(20 * time.Second)
	a.pass(t.Context(), true)
	w.wantLimit("after drift", "120000000")
	if n := w.writes.Load() - written; n != 0 {
		t.Errorf("%d writes to the API server, with nothing new to say", n)
	}
	labels := `{device="package-0",node="` + w.config.Node + `",subsystem="cpu"}`
	w.must(testutil.GatherAndCompare(w.registry, strings.NewReader(`
# HELP tare_agent_power_watts Power that a CPU package or a GPU draws.
# TYPE tare_agent_power_watts gauge
tare_agent_power_watts`+labels+` 100
# HELP tare_agent_energy_joules_total Energy that a CPU package or a GPU has used.
# TYPE tare_agent_energy_joules_total counter
tare_agent_energy_joules_total`+labels+` 2000
`), "tare_agent_power_watts", "tare_agent_energy_joules_total"))
}

// Owned by the node that is gone, the object would be collected as often as it is published.
func TestHardwareBelongsToTheNodeThatRegisteredAgain(t *testing.T) {
	w := newWorld(t)
	// With a host back end for each subsystem, the node is read only once.
	w.config.GPU.Source.Kind = config.BackendHost
	first, a := w.createNode(w.config.Node, nil), w.agent()
	a.pass(t.Context(), true)
	object := hardwareObject(w.config.Node)
	w.must(w.kube.Client.Delete(t.Context(), first))
	w.must(client.IgnoreNotFound(w.kube.Client.Delete(t.Context(), object)))

	second := w.createNode(w.config.Node, nil)
	a.pass(t.Context(), true)
	w.must(w.kube.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object))
	if owners := object.OwnerReferences; len(owners) != 1 || owners[0].UID != second.UID {
		t.Errorf("the owners are %+v, want %s", owners, second.UID)
	}
}

func TestAnotherNodesTwinIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	twin := w.createTwin("another")
	w.agent().pass(t.Context(), true)
	w.wantLimit("with no twin of its own", factoryCap)
	w.wantResults(twin, "")
}

func TestATwinThatWentWhileTheAgentWasDown(t *testing.T) {
	w := newWorld(t)
	twin := w.createTwin(w.config.Node)
	w.agent().pass(t.Context(), true)
	w.wantLimit("before the crash", "120000000")
	w.must(w.kube.Client.Delete(t.Context(), twin))
	w.agent().pass(t.Context(), true)
	w.wantLimit("after the restart", factoryCap)
}

func TestCapsOutliveAShortOutageOnly(t *testing.T) {
	w := newWorld(t)
	w.createTwin(w.config.Node)
	a := w.agent()
	a.pass(t.Context(), true)

	w.cutOff.Store(true)
	w.clock.Step(w.config.SpecTimeout - time.Second)
	w.put(limitFile, "180000000")
	a.pass(t.Context(), true)
	w.wantLimit("just within the time-out", "120000000")
	if a.Ready(t.Context()) == nil {
		t.Error("ready without an API server")
	}
	w.clock.Step(time.Second)
	a.pass(t.Context(), true)
	w.wantLimit("at the time-out", factoryCap)

	w.cutOff.Store(false)
	a.pass(t.Context(), true)
	w.wantLimit("after the outage", "120000000")
	w.must(a.Ready(t.Context()))
}

func TestWhatMustNotWriteToTheHost(t *testing.T) {
	for name, change := range map[string]func(*config.Agent){
		"simulate": func(c *config.Agent) { c.SimulateOnly = true },
		"none":     func(c *config.Agent) { c.CPU.Control.Kind = config.BackendNone },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			change(&w.config)
			twin := w.createTwin(w.config.Node)
			w.agent().pass(t.Context(), true)
			w.wantLimit("after a pass", factoryCap)
			w.wantResults(twin, "none blocked, none blocked")
			if w.hardware(w.config.Node).Capabilities.CPUControl {
				t.Error("NodeHardware claims control")
			}
		})
	}
}
