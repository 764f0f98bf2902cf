package host

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/test/checkout"
)

func (m *machine) warns(warnings []string, want string) {
	m.Helper()
	if !strings.Contains(strings.Join(warnings, "\n"), want) {
		m.Errorf("got warnings %q, want one with %q", warnings, want)
	}
}

func (m *machine) withNVIDIAOnTheBus() *machine {
	m.put("sys/bus/pci/devices/0000:17:00.0/", files{"vendor": "0x10de", "class": "0x030200"})
	m.put("sys/bus/pci/devices/0000:17:00.1/", files{"vendor": "0x10de", "class": "0x040300"})
	return m
}

func TestDiscoverGivesTheFactsAndWritesNothing(t *testing.T) {
	m := twoPackages(t).withPolicies(2)
	var cpuinfo strings.Builder
	for thread := range 12 {
		fmt.Fprintf(&cpuinfo, "processor\t: %d\nvendor_id\t: GenuineIntel\nmodel name\t: Xeon Gold 6530\nphysical id\t: %d\ncore id\t\t: %d\nbugs\t\t:\n\n",
			thread, thread/6, thread%3)
	}
	m.put("proc/", files{"cpuinfo": cpuinfo.String(), "meminfo": "MemTotal:  1024 kB"})

	got := m.start().Discover()
	got.GPU.Warnings = nil // Whether NVML is mentioned depends on the build.
	want := v1alpha1.NodeHardwareStatus{
		CPU: &v1alpha1.CPUInfo{
			RawModel: "Xeon Gold 6530", Vendor: "intel", Sockets: 2, TotalCores: 6, CoresPerSocket: 3, DriverFamily: "amd-pstate",
			CapRange:         &v1alpha1.CPUCapRange{Type: "package", MaxWattsPerSocket: 200},
			Landmarks:        &v1alpha1.Landmarks{MinFreqMHz: 400, MaxBoostMHz: 3700},
			ControlAvailable: true, TelemetryAvailable: true,
		},
		GPU:          &v1alpha1.GPUInfo{},
		Memory:       &v1alpha1.Memory{TotalBytes: 1 << 20},
		Capabilities: &v1alpha1.Capabilities{CPUControl: true, CPUTelemetry: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if _, err := os.Stat(m.path("state")); err == nil || len(m.writes) > 0 {
		t.Errorf("made the state directory, or wrote %v", m.writes)
	}
	m.has(files{limit0: "200000000"})
}

func TestEnergyWithoutLimitFiles(t *testing.T) {
	m := energyOnly(t)
	h := m.start()
	if diff := cmp.Diff(&v1alpha1.Capabilities{CPUTelemetry: true}, h.Discover().Capabilities); diff != "" {
		t.Error(diff)
	}
	m.expect(h.CPUControl().Apply(t.Context(), eco), "none", device.Blocked, "no RAPL limit")
	m.expect(h.GPUControl().Apply(t.Context(), eco), "none", device.Blocked, "no NVIDIA or AMD GPU")
	m.hasState(false)
}

func TestUnreadableCountersAreNoTelemetry(t *testing.T) {
	m := twoPackages(t)
	m.spoil(zone0 + "energy_uj")
	m.spoil(zone2 + "energy_uj")
	status := m.start().Discover()
	if diff := cmp.Diff(&v1alpha1.Capabilities{CPUControl: true}, status.Capabilities); diff != "" {
		t.Error(diff)
	}
	m.warns(status.CPU.Warnings, "measure package-0")
	m.warns(status.CPU.Warnings, "read cpuinfo")
}

func TestNVIDIAWithoutADriver(t *testing.T) {
	m := newMachine(t).withNVIDIAOnTheBus()
	h := m.start()
	got := h.Discover().GPU
	if got.Count != 1 || got.Vendor != "nvidia" || got.ControlAvailable || got.TelemetryAvailable {
		t.Errorf("got %+v, want one GPU that can't be capped or measured", got)
	}
	m.warns(got.Warnings, "NVML is unavailable")
	m.expect(h.GPUControl().Apply(t.Context(), eco), "host-nvidia", device.Blocked, "NVML is unavailable")
}

func TestVetWithoutCgo(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the dependencies a second time")
	}
	checkout.Depend()
	vet := exec.CommandContext(t.Context(), "go", "vet", "./...")
	vet.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := vet.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
