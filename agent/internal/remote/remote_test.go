package remote

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/internal/model"
)

const applied = `{"ok": true, "result": "applied"}`

// peer answers every request alike, and keeps what was posted, less the fields that all commands share.
type peer struct {
	Endpoint
	clock  *clocktesting.FakeClock
	mu     sync.Mutex
	status int
	reply  string
	posted []string
}

func newPeer(t *testing.T, status int, reply string) *peer {
	p := &peer{status: status, reply: reply, clock: clocktesting.NewFakeClock(time.Unix(0, 0))}
	shared := strings.NewReplacer(`{"node":"n1","action":`, "", `"ts":"1970-01-01T00:00:00Z",`, "", `"`, "", "}", "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/n1" {
			t.Errorf("asked for %s", r.URL.Path)
		}
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.posted = append(p.posted, shared.Replace(string(body)))
		w.WriteHeader(p.status)
		_, _ = io.WriteString(w, p.reply)
	}))
	t.Cleanup(server.Close)
	p.Endpoint = Endpoint{Client: server.Client(), URL: server.URL + "/{node}?token=hunter2", Node: "n1", Clock: p.clock}
	return p
}

func (p *peer) answer(reply string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reply = reply
}

func (p *peer) take() (posted []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	posted, p.posted = p.posted, nil
	return posted
}

func ranged() model.Devices   { return model.Devices{Count: 2, MinWatts: 200, MaxWatts: 400} }
func unranged() model.Devices { return model.Devices{Count: 2} }

func TestTheReplyDecidesTheOutcome(t *testing.T) {
	for _, c := range []struct {
		status  int
		reply   string
		want    device.Outcome
		message string
	}{
		{200, applied, device.Applied, "240 W"},
		{200, `{"ok": true}`, device.Applied, "240 W"},
		{200, `{"ok": true, "result": "blocked", "message": "locked"}`, device.Blocked, "locked"},
		{200, `{"result": "error"}`, device.Error, "no reason"},
		{200, `{}`, device.Error, "did not confirm"},
		{200, `<html>`, device.Error, "JSON"},
		{200, applied + strings.Repeat(" ", maxReplyBytes), device.Error, "1 MiB"},
		{503, strings.Repeat("busy ", 1000), device.Error, "503"},
	} {
		got := GPUControl(newPeer(t, c.status, c.reply).Endpoint, ranged).Apply(t.Context(), device.Intent{Percent: 60})
		if got.Outcome != c.want || !strings.Contains(got.Message, c.message) || len(got.Message) > 300 || strings.Contains(got.Message, "hunter2") {
			t.Errorf("%d %.60s: got %+v", c.status, c.reply, got)
		}
	}
}

func TestIntentsBecomeCommands(t *testing.T) {
	p := newPeer(t, 200, applied)
	for _, c := range []struct {
		control device.Control
		intent  device.Intent
		// want is the last command, or nothing if the intent is blocked.
		want string
	}{
		{CPUControl(p.Endpoint, false, ranged), device.Intent{Watts: 300, Percent: 60}, "rapl.set_power_cap_watts,capWatts:300,throttlePct:-1"},
		{CPUControl(p.Endpoint, false, ranged), device.Intent{Watts: 5000}, "rapl.set_power_cap_watts,capWatts:400,throttlePct:-1"},
		{CPUControl(p.Endpoint, false, unranged), device.Intent{Percent: 60}, "dvfs.set_throttle_pct,throttlePct:40"},
		{CPUControl(p.Endpoint, true, ranged), device.Intent{Watts: 300}, "dvfs.set_throttle_pct,capWatts:300,throttlePct:25"},
		{CPUControl(p.Endpoint, true, unranged), device.Intent{Watts: 300}, ""},
		{GPUControl(p.Endpoint, ranged), device.Intent{Percent: 10}, "gpu.set_power_cap_watts,capWattsPerGpu:200"},
		{GPUControl(p.Endpoint, unranged), device.Intent{Percent: 60}, ""},
	} {
		result := c.control.Apply(t.Context(), c.intent)
		posted := append([]string{""}, p.take()...)
		if got := posted[len(posted)-1]; got != c.want || (result.Outcome == device.Blocked) != (c.want == "") {
			t.Errorf("%+v: sent %q with %+v, want %q", c.intent, got, result, c.want)
		}
	}
}

func TestAnUnknownRangeStrandsNoCap(t *testing.T) {
	p := newPeer(t, 200, applied)
	for _, c := range []struct {
		control   device.Control
		eco, full device.Intent
		want      string
	}{
		{GPUControl(p.Endpoint, unranged), device.Intent{Watts: 210, Percent: 60}, device.Intent{Percent: 100}, "gpu.set_power_cap_watts,capWattsPerGpu:5000"},
		{CPUControl(p.Endpoint, true, unranged), device.Intent{Percent: 60}, device.Intent{Watts: 5000}, "dvfs.set_throttle_pct,throttlePct:0"},
	} {
		c.control.Apply(t.Context(), c.eco)
		p.take()
		c.control.Apply(t.Context(), c.full)
		if diff := cmp.Diff([]string{c.want}, p.take()); diff != "" {
			t.Errorf("%+v after %+v:\n%s", c.full, c.eco, diff)
		}
	}
}

func TestRestoreSendsFullPowerUntilItIsConfirmed(t *testing.T) {
	p := newPeer(t, 200, `{"result": "error"}`)
	// It has capped nothing, but an earlier process may have.
	control := CPUControl(p.Endpoint, false, ranged)
	full := []string{"dvfs.set_throttle_pct,throttlePct:0", "rapl.set_power_cap_watts,capWatts:400,throttlePct:-1"}
	for _, step := range []struct {
		want   device.Outcome
		posted []string
	}{{device.Error, full}, {device.Applied, full}, {device.None, nil}} {
		got := control.Restore(t.Context())
		if diff := cmp.Diff(step.posted, p.take()); diff != "" || got.Outcome != step.want {
			t.Errorf("got %+v, want %s\n%s", got, step.want, diff)
		}
		p.answer(applied)
	}
}

func TestEnergyAddsUpBetweenReadingsButNotOverAGap(t *testing.T) {
	p := newPeer(t, 200, "")
	meter := CPUMeter(p.Endpoint)
	for _, step := range []struct {
		reply         string
		watts, joules float64
	}{
		{`{"packagePowerWatts": 100}`, 100, 0},
		{`{"cpu": {"packagePowerWatts": 200}}`, 200, 1500},
		{`{"gpu": {"powerWattsTotal": 700}}`, 0, 0},
		{`{"packagePowerWatts": -1}`, 0, 0},
		{`{"packagePowerWatts": 50}`, 50, 1500},
	} {
		p.answer(step.reply)
		p.clock.Step(10 * time.Second)
		var want []device.Reading
		if step.watts > 0 {
			want = []device.Reading{{Device: "all", Watts: &step.watts, Joules: step.joules}}
		}
		got, err := meter.Read(t.Context())
		if diff := cmp.Diff(want, got); diff != "" || (err != nil) != (want == nil) {
			t.Errorf("%s: %v\n%s", step.reply, err, diff)
		}
	}
}
