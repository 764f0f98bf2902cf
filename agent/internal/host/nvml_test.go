//go:build cgo && linux

package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/agent/internal/host/nvidia"
	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/test/checkout"
)

// TestNVML goes through the real binding. The library is named by its full path, so a real driver is never loaded.
func TestNVML(t *testing.T) {
	checkout.Depend()
	library := filepath.Join(t.TempDir(), nvidia.Library)
	// The process binds each symbol once, so the library must stay mapped after it is closed.
	if out, err := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "-Wl,-z,nodelete", "-o", library, "testdata/nvml.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	run := func(name string, test func(m *machine)) {
		t.Run(name, func(t *testing.T) {
			for i := range 4 {
				t.Setenv(fmt.Sprint("FAKE_NVML_LIMIT_", i), "350000")
			}
			m := newMachine(t).withNVIDIAOnTheBus()
			m.library = library
			test(m)
		})
	}

	run("cap, clamp, crash and restore", func(m *machine) {
		gpu := m.start().GPUControl()
		m.expect(gpu.Apply(m.Context(), device.Intent{Watts: 5000}), "host-nvidia", device.Applied, "4 devices at 350 W")
		m.expect(gpu.Apply(m.Context(), device.Intent{Percent: 10}), "host-nvidia", device.Applied, "4 devices at 200 W")
		m.expect(gpu.Apply(m.Context(), eco), "host-nvidia", device.Applied, "4 devices at 240 W")

		h := m.start()
		want := &v1alpha1.GPUInfo{
			Present: true, RawModel: "NVIDIA H100 NVL", Vendor: "nvidia", Count: 4,
			CapMinWatts: 200, CapMaxWatts: 400, CurrentCapWatts: 240, ControlAvailable: os.Geteuid() == 0, TelemetryAvailable: true,
			CapRangePerGpu: &v1alpha1.GPUCapRange{MinWatts: 200, MaxWatts: 400, DefaultWatts: 350},
		}
		got := h.Discover().GPU
		if !want.ControlAvailable {
			m.warns(got.Warnings, "needs root")
			got.Warnings = nil
		}
		if diff := cmp.Diff(want, got); diff != "" {
			m.Error(diff)
		}
		m.expect(h.GPUControl().Restore(m.Context()), "host-nvidia", device.Applied, "4 devices at 350 W")
		m.hasState(false)
	})

	run("NOT_SUPPORTED on one GPU of four", func(m *machine) {
		m.Setenv("FAKE_NVML_FAIL_1", "3")
		h := m.start()
		m.expect(h.GPUControl().Apply(m.Context(), eco), "host-nvidia", device.Blocked, "GPU-1: not allowed: NVML says NOT_SUPPORTED; 3 devices at 240 W")
		m.warns(h.Discover().GPU.Warnings, "GPU-1 can't be capped")
		m.must(m.reads(h.GPUMeter(), "GPU-0 150 W 0 J, GPU-2 150 W 0 J, GPU-3 150 W 0 J"))
		m.expect(h.GPUControl().Restore(m.Context()), "host-nvidia", device.Applied, "3 devices at 350 W")
	})

	run("NO_PERMISSION", func(m *machine) {
		for i := range 4 {
			m.Setenv(fmt.Sprint("FAKE_NVML_SET_", i), "4")
		}
		gpu := m.start().GPUControl()
		m.expect(gpu.Apply(m.Context(), eco), "host-nvidia", device.Blocked, "NO_PERMISSION: run the agent as root with CAP_SYS_ADMIN")
		m.expect(gpu.Restore(m.Context()), "host-nvidia", device.Applied, "4 devices at 350 W")
	})

	run("a lost GPU", func(m *machine) {
		m.Setenv("FAKE_NVML_FAIL_0", "15")
		m.expect(m.start().GPUControl().Apply(m.Context(), eco), "host-nvidia", device.Error, "GPU is lost; 3 devices at 240 W")
	})

	run("a driver that loads late", func(m *machine) {
		m.Setenv("FAKE_NVML_INIT_0", "9")
		gpu := m.start().GPUControl()
		m.expect(gpu.Apply(m.Context(), eco), "host-nvidia", device.Blocked, "Driver Not Loaded")
		m.Setenv("FAKE_NVML_INIT_0", "0")
		m.expect(gpu.Apply(m.Context(), eco), "host-nvidia", device.Applied, "")
	})

	run("joules across a reload of the driver", func(m *machine) {
		meter := m.start().GPUMeter()
		for _, step := range []struct{ millijoules, want string }{{"9000000", "0"}, {"9500000", "500"}, {"100000", "600"}} {
			m.Setenv("FAKE_NVML_ENERGY_3", step.millijoules)
			m.clock.Step(time.Second)
			m.must(m.reads(meter, "GPU-0 150 W 0 J, GPU-1 150 W 0 J, GPU-2 150 W 0 J, GPU-3 150 W "+step.want+" J"))
		}
	})
}

// Go keeps a C compiler's warnings in its cache and prints them again, so this sees those of a first build.
func TestTheBindingBuildsQuietly(t *testing.T) {
	build := exec.CommandContext(t.Context(), "go", "build", "./nvidia")
	build.Env = append(os.Environ(), "CGO_CFLAGS=")
	if out, err := build.CombinedOutput(); err != nil || len(out) > 0 {
		t.Fatalf("every user who builds Tare would see this (%v):\n%s", err, out)
	}
}
