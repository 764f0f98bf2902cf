package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tare-k8s/tare/agent/internal/device"
)

// allDevices names the one reading of a subsystem, since the protocol only promises totals.
const allDevices = "all"

type telemetry struct {
	PackagePowerWatts *float64 `json:"packagePowerWatts"`
	CPU               struct {
		PackagePowerWatts *float64 `json:"packagePowerWatts"`
	} `json:"cpu"`
	GPU struct {
		PowerWattsTotal *float64 `json:"powerWattsTotal"`
	} `json:"gpu"`
}

type meter struct {
	endpoint Endpoint
	pick     func(telemetry) (*float64, error)
	// last is zero after a failed read: the energy of a gap is unknown, and is left out.
	last          time.Time
	watts, joules float64
}

// CPUMeter reads the power of all packages.
func CPUMeter(e Endpoint) device.Meter {
	return &meter{endpoint: e, pick: func(t telemetry) (*float64, error) {
		if watts := cmp.Or(t.PackagePowerWatts, t.CPU.PackagePowerWatts); watts != nil {
			return watts, nil
		}
		return nil, errors.New("the telemetry endpoint's reply has no packagePowerWatts")
	}}
}

// GPUMeter reads the power of all GPUs. It has no readings where the reply has none.
func GPUMeter(e Endpoint) device.Meter {
	return &meter{endpoint: e, pick: func(t telemetry) (*float64, error) { return t.GPU.PowerWattsTotal, nil }}
}

func (m *meter) Read(ctx context.Context) ([]device.Reading, error) {
	last := m.last
	m.last = time.Time{}
	reply, err := exchange[telemetry](ctx, m.endpoint, http.MethodGet, nil)
	if err != nil {
		return nil, err
	}
	watts, err := m.pick(reply)
	if watts == nil {
		return nil, err
	}
	if *watts < 0 {
		return nil, fmt.Errorf("the telemetry endpoint reports %g W", *watts)
	}
	m.last = m.endpoint.Clock.Now()
	if !last.IsZero() {
		m.joules += (m.watts + *watts) / 2 * max(0, m.last.Sub(last).Seconds())
	}
	m.watts = *watts
	return []device.Reading{{Device: allDevices, Watts: watts, Joules: m.joules}}, nil
}
