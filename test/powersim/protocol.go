package powersim

import "fmt"

type telemetry struct {
	PackageWatts float64      `json:"packagePowerWatts"`
	CPU          cpuTelemetry `json:"cpu"`
	GPU          gpuTelemetry `json:"gpu,omitzero"`
}

type cpuTelemetry struct {
	Utilisation float64 `json:"utilization"`
	Speed       float64 `json:"freqScale"`
}

type gpuTelemetry struct {
	Watts       float64 `json:"powerWattsTotal"`
	Utilisation float64 `json:"utilization"`
}

func (m *machine) telemetry() telemetry {
	r := m.Read(m.load, m.caps)
	t := telemetry{PackageWatts: r.PackageWatts, CPU: cpuTelemetry{Utilisation: min(m.load.CPU, 1), Speed: r.CPUSpeed}}
	if m.GPUs > 0 {
		t.GPU = gpuTelemetry{Watts: r.GPUWatts, Utilisation: min(float64(len(m.load.Tasks))/float64(m.GPUs), 1)}
	}
	return t
}

// command has the fields of every action; each reads only its own.
type command struct {
	Action string `json:"action"`
	Caps
}

type reply struct {
	OK      bool   `json:"ok"`
	Result  string `json:"result"`
	Message string `json:"message,omitempty"`
	State   Caps   `json:"state"`
}

// control clamps a cap into the device's range, as the protocol's original simulator does.
func (m *machine) control(c command) reply {
	refuse := func(result, message string) reply { return reply{Result: result, Message: message, State: m.caps} }
	switch c.Action {
	case "rapl.set_power_cap_watts":
		if c.SocketWatts <= 0 {
			return refuse("error", "capWatts must be above 0")
		}
		m.caps.SocketWatts = min(max(c.SocketWatts, m.Server.minSocketWatts()), m.Server.SocketWatts)
	case "dvfs.set_throttle_pct":
		m.caps.ThrottlePercent = min(max(c.ThrottlePercent, 0), 100)
	case "gpu.set_power_cap_watts":
		if m.GPUs == 0 {
			return refuse("blocked", "the node has no GPU")
		}
		if c.GPUWatts <= 0 {
			return refuse("error", "capWattsPerGpu must be above 0")
		}
		m.caps.GPUWatts = min(max(c.GPUWatts, m.GPU.MinWatts), m.GPU.MaxWatts)
	default:
		return refuse("error", fmt.Sprintf("unknown action %q", c.Action))
	}
	return reply{OK: true, Result: "applied", State: m.caps}
}
