package agent

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/config"
)

func TestAPoolServesItsShardOverHTTP(t *testing.T) {
	var mu sync.Mutex
	caps := map[string]float64{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var c struct {
			Action                   string
			CapWatts, CapWattsPerGpu float64
		}
		if err := json.NewDecoder(r.Body).Decode(&c); err != nil {
			t.Error(err)
		}
		mu.Lock()
		defer mu.Unlock()
		reply := `{"ok": true, "result": "applied"}`
		if r.URL.Path == "/c" {
			reply = `{"ok": false, "result": "blocked", "message": "locked"}`
		} else if watts := c.CapWatts + c.CapWattsPerGpu; watts > 0 {
			caps[r.URL.Path+" "+c.Action] = watts
		}
		_, _ = w.Write([]byte(reply))
	}))
	defer server.Close()
	wantCaps := func(cpu, gpu float64) {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		if diff := cmp.Diff(map[string]float64{"/a rapl.set_power_cap_watts": cpu, "/a gpu.set_power_cap_watts": gpu}, caps); diff != "" {
			t.Error(diff)
		}
	}

	w := newWorld(t)
	w.config.Mode = config.AgentPool
	w.config.Pool = config.Pool{Selector: labels.SelectorFromSet(labels.Set{"pool": "yes"}), Shards: 2}
	w.config.CPU.Control = config.Backend{Endpoint: server.URL + "/{node}"}
	w.config.GPU.Control = w.config.CPU.Control
	// By FNV-1a, a, c and e fall in shard 0, and b in shard 1.
	member := map[string]string{"pool": "yes", "joulie.io/hw.cpu-model": "AMD_EPYC_9654", "nvidia.com/gpu.product": "NVIDIA-H100-NVL"}
	node := w.createNode("a", member)
	w.createNode("b", member)
	w.createNode("c", member)
	w.createNode("e", nil)
	served, otherShard, locked, outside := w.createTwin("a"), w.createTwin("b"), w.createTwin("c"), w.createTwin("e")

	a := w.agent()
	a.pass(t.Context(), true)
	wantCaps(216, 240)
	w.wantResults(served, "rapl applied, http applied")
	w.wantResults(locked, "rapl blocked, http blocked")
	w.wantResults(otherShard, "")
	w.wantResults(outside, "")
	w.wantLimit("on the pool's own host", factoryCap)
	if h := w.hardware("a"); h.GPU.Model != "NVIDIA_H100_NVL" || h.GPU.CapMaxWatts != 400 || h.Capabilities.GPUTelemetry || !h.Capabilities.GPUControl {
		t.Errorf("published %+v", h.GPU)
	}

	w.patch(node, `{"metadata": {"labels": {"pool": null}}}`)
	a.pass(t.Context(), true)
	wantCaps(360, 400)
	w.wantResults(served, "none none, none none")
}
