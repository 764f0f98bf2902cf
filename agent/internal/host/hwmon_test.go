package host

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/api/v1alpha1"
)

const hwmon2, hwmon10 = "sys/class/hwmon/hwmon2/", "sys/class/hwmon/hwmon10/"

func TestHSMP(t *testing.T) {
	m := energyOnly(t).withPolicies(2)
	socket := files{"name": "amd_hsmp_hwmon", "power1_cap": "360000000", "power1_cap_max": "400000000", "power1_input": "100000000"}
	m.put(hwmon2, socket)
	m.put(hwmon10, socket)
	m.put("sys/class/hwmon/hwmon0/", files{"name": "power_meter", "power1_cap": "900000000"})
	h := m.start()
	m.expect(h.CPUControl().Apply(t.Context(), eco), "hsmp", device.Applied, "2 devices at 240 W")
	if diff := cmp.Diff([]string{hwmon2 + "power1_cap", hwmon10 + "power1_cap"}, m.writes); diff != "" {
		t.Error(diff)
	}
	m.expect(h.CPUControl().Restore(t.Context()), "hsmp", device.Applied, "")
	m.has(files{hwmon2 + "power1_cap": "360000000"})

	m.must(m.reads(h.CPUMeter(), "package-0 ? W 0 J, package-1 ? W 0 J"))
	m.spoil(zone0 + "energy_uj")
	m.spoil(zone2 + "energy_uj")
	m.must(m.reads(h.CPUMeter(), "socket-0 100 W 0 J, socket-1 100 W 0 J"))
	m.clock.Step(10 * time.Second)
	m.put(hwmon10, files{"power1_input": "200000000"})
	m.must(m.reads(h.CPUMeter(), "socket-0 100 W 1000 J, socket-1 200 W 1500 J"))
}

func TestAMDGPU(t *testing.T) {
	m := newMachine(t)
	for dir, address := range map[string]string{hwmon2: "0000:03:00.0", hwmon10: "0000:83:00.0"} {
		m.put(dir, files{
			"name": "amdgpu", "power1_average": "300000000", "power1_cap": "700000000",
			"power1_cap_min": "350000000", "power1_cap_max": "750000000", "power1_cap_default": "700000000",
		})
		m.put("sys/devices/"+address+"/", files{"product_name": "AMD Instinct MI300X"})
		m.link(dir+"device", "sys/devices/"+address)
	}
	h := m.start()
	m.expect(h.GPUControl().Apply(t.Context(), device.Intent{Watts: 100}), "host-amd", device.Applied, "2 devices at 350 W")
	m.expect(h.GPUControl().Apply(t.Context(), eco), "host-amd", device.Applied, "2 devices at 450 W")
	m.must(m.reads(h.GPUMeter(), "0000:03:00.0 300 W 0 J, 0000:83:00.0 300 W 0 J"))

	got := h.Discover().GPU
	got.Warnings = nil // Whether NVML is mentioned depends on the build.
	want := &v1alpha1.GPUInfo{
		Present: true, RawModel: "AMD Instinct MI300X", Vendor: "amd", Count: 2,
		CapMinWatts: 350, CapMaxWatts: 750, CurrentCapWatts: 450, ControlAvailable: true, TelemetryAvailable: true,
		CapRangePerGpu: &v1alpha1.GPUCapRange{MinWatts: 350, MaxWatts: 750, DefaultWatts: 700},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	m.expect(m.start().GPUControl().Restore(t.Context()), "host-amd", device.Applied, "")
	m.has(files{hwmon2 + "power1_cap": "700000000", hwmon10 + "power1_cap": "700000000"})
	m.hasState(false)
}
