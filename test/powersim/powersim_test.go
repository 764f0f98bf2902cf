package powersim

import (
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestACPUCapSlowsOnlyWorkThatWouldExceedIt(t *testing.T) {
	node := Node{Server: MadeUp().Server}
	for name, c := range map[string]struct {
		load         float64
		caps         Caps
		watts, speed float64
	}{
		"idle":          {0, Caps{SocketWatts: 125}, 120, 1},
		"uncapped":      {1, Caps{}, 600, 1},
		"under the cap": {0.3, Caps{SocketWatts: 125}, 235, 1},
		"over the cap":  {0.8, Caps{SocketWatts: 125}, 350, 0.75},
		"throttled":     {1, Caps{ThrottlePercent: 80}, 350, 0.6},
	} {
		if got := node.Read(Load{CPU: c.load}, c.caps); !near(got.Watts, c.watts) || !near(got.CPUSpeed, c.speed) {
			t.Errorf("%s: got %+v, want %g W at speed %g", name, got, c.watts, c.speed)
		}
	}
}

const gpuHeader = "dataset,network,batch_size,optimizer,power_limit,time_per_epoch,average_power\n"

func folder(t *testing.T, gpu string) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"specpower.csv":          "model,target_load_pct,watts\nother,0,1\n" + measuredServer + ",100,640\n" + measuredServer + ",0,140\n",
		"summary_power_v100.csv": gpu, "summary_power_a40.csv": gpu,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestMeasuredCurvesAreInterpolatedAndPartialRunsLeftOut(t *testing.T) {
	models, err := ReadModels(folder(t, gpuHeader+"d,n,8,adam,200,10,180\nd,n,8,adam,100,20,100\nd,n,16,adam,200,1,1\n"))
	if err != nil {
		t.Fatal(err)
	}
	for task := range Task(2) {
		if watts, speed := models.GPUs[0].Run(task, 150); !near(watts, 140) || !near(speed, 0.75) {
			t.Errorf("task %d: got %g W at speed %g, want 140 W at 0.75", task, watts, speed)
		}
	}
	got := Node{models.Server, models.GPUs[0], 2}.Read(Load{CPU: 0.5, Tasks: []Task{0}}, Caps{})
	if want := (Reading{PackageWatts: 290, GPUWatts: 180 + gpuIdleWatts, Watts: 570 + gpuIdleWatts, CPUSpeed: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBadCurvesAreRefused(t *testing.T) {
	for want, dir := range map[string]string{
		"specpower.csv":          t.TempDir(),
		"has no rows":            folder(t, gpuHeader),
		"no column network":      folder(t, "dataset\nd\n"),
		"line 2: time_per_epoch": folder(t, gpuHeader+"d,n,8,adam,200,NaN,180\n"),
		"time_per_epoch of 0":    folder(t, gpuHeader+"d,n,8,adam,200,0,180\n"),
		"two power limits":       folder(t, gpuHeader+"d,n,8,adam,200,1,180\n"),
	} {
		if _, err := ReadModels(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestProtocol(t *testing.T) {
	models, s := MadeUp(), NewSimulator()
	s.Set("cpu", Node{Server: models.Server}, Load{CPU: 1})
	s.Set("gpu", Node{models.Server, models.GPUs[0], 2}, Load{Tasks: []Task{0, 0}})
	for _, step := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"GET", "/telemetry/cpu", "", 200, `"packagePowerWatts":500`},
		{"POST", "/control/cpu", `{"action":"rapl.set_power_cap_watts","capWatts":125,"throttlePct":-1}`, 200, `"ok":true,"result":"applied"`},
		{"GET", "/telemetry/cpu", "", 200, `"packagePowerWatts":250`},
		{"POST", "/control/cpu", `{"action":"rapl.set_power_cap_watts","capWatts":5000}`, 200, `"capWatts":250`},
		{"POST", "/control/cpu", `{"action":"rapl.set_power_cap_watts"}`, 200, `"ok":false,"result":"error"`},
		{"POST", "/control/cpu", `{"action":"dvfs.set_throttle_pct","throttlePct":100,"capWatts":1}`, 200, "applied"},
		{"GET", "/state/cpu", "", 200, `"capWatts":250,"throttlePct":100`},
		{"POST", "/control/cpu", `{"action":"gpu.set_power_cap_watts","capWattsPerGpu":150}`, 200, `"ok":false,"result":"blocked"`},
		{"POST", "/control/gpu", `{"action":"gpu.set_power_cap_watts","capWattsPerGpu":1}`, 200, `"capWattsPerGpu":100`},
		{"GET", "/telemetry/gpu", "", 200, `"powerWattsTotal":190`},
		{"POST", "/control/cpu", `{"action":"reboot"}`, 200, "unknown action"},
		{"POST", "/control/cpu", `{`, 400, "JSON"},
		{"GET", "/control/cpu", "", 405, ""},
		{"GET", "/telemetry/none", "", 404, "no such"},
	} {
		got := httptest.NewRecorder()
		s.ServeHTTP(got, httptest.NewRequest(step.method, step.path, strings.NewReader(step.body)))
		if got.Code != step.status || !strings.Contains(got.Body.String(), step.want) {
			t.Errorf("%+v: got %d %s", step, got.Code, got.Body)
		}
	}
}
