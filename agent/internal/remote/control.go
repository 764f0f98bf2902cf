package remote

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/internal/model"
)

// aboveAnyRange stands for full power where the range is unknown; the protocol has the endpoint clamp it.
const aboveAnyRange = 5000

// watts is the cap of one device for an intent, or 0 for a percentage of an unknown range.
func watts(intent device.Intent, d model.Devices) float64 {
	wanted := cmp.Or(intent.Watts, d.MaxWatts*intent.Percent/100)
	if d.MaxWatts == 0 {
		return wanted
	}
	return min(max(wanted, d.MinWatts), d.MaxWatts)
}

func packageCap(w float64) command {
	return command{Action: "rapl.set_power_cap_watts", CapWatts: w, ThrottlePct: new(-1)}
}

func throttle(percent int, w float64) command {
	return command{Action: "dvfs.set_throttle_pct", CapWatts: w, ThrottlePct: &percent}
}

func gpuCap(w float64) command { return command{Action: "gpu.set_power_cap_watts", CapWattsPerGPU: w} }

type cpuControl struct {
	rapl, dvfs knob
	onlyDVFS   bool
	sockets    func() model.Devices
}

// CPUControl caps packages in watts where it can work them out, and else throttles them.
func CPUControl(e Endpoint, onlyDVFS bool, sockets func() model.Devices) device.Control {
	c := &cpuControl{rapl: knob{e, "rapl", unknown}, dvfs: knob{e, "dvfs", unknown}, onlyDVFS: onlyDVFS, sockets: sockets}
	if onlyDVFS {
		c.rapl.position = released
	}
	return c
}

func (c *cpuControl) Apply(ctx context.Context, intent device.Intent) device.Result {
	sockets := c.sockets()
	w := watts(intent, sockets)
	if w > 0 && !c.onlyDVFS {
		// The knob that is not in use must not keep holding the node down.
		if other := c.releaseDVFS(ctx); other.Outcome == device.Error && c.dvfs.position == turned {
			return other
		}
		return c.rapl.turn(ctx, packageCap(w), fmt.Sprintf("%.4g W for each package", w))
	}
	percent := intent.Percent
	if intent.Watts > 0 {
		if sockets.MaxWatts == 0 {
			// The watts may be those of a promotion, which an earlier throttle must not outlast.
			if c.dvfs.position == turned {
				if earlier := c.releaseDVFS(ctx); earlier.Outcome == device.Error {
					return earlier
				}
			}
			return device.Result{Backend: c.dvfs.backend, Outcome: device.Blocked,
				Message: "watts can't be turned into a throttle while the CPU's range is unknown: give a percentage, or add the model to the catalogue"}
		}
		percent = 100 * w / sockets.MaxWatts
	}
	if other := c.releaseRAPL(ctx); other.Outcome == device.Error && c.rapl.position == turned {
		return other
	}
	by := int(math.Round(100 - percent))
	return c.dvfs.turn(ctx, throttle(by, w), fmt.Sprintf("throttled by %d%%", by))
}

func (c *cpuControl) releaseRAPL(ctx context.Context) device.Result {
	return c.rapl.release(ctx, packageCap(cmp.Or(c.sockets().MaxWatts, aboveAnyRange)))
}

func (c *cpuControl) releaseDVFS(ctx context.Context) device.Result {
	return c.dvfs.release(ctx, throttle(0, 0))
}

func (c *cpuControl) Restore(ctx context.Context) device.Result {
	dvfs, rapl := c.releaseDVFS(ctx), c.releaseRAPL(ctx)
	if rapl.Outcome == device.None || dvfs.Outcome == device.Error || dvfs.Outcome == device.Blocked {
		return dvfs
	}
	return rapl
}

type gpuControl struct {
	knob
	gpus func() model.Devices
}

// GPUControl caps each GPU in watts.
func GPUControl(e Endpoint, gpus func() model.Devices) device.Control {
	return &gpuControl{knob{e, "http", unknown}, gpus}
}

func (g *gpuControl) Apply(ctx context.Context, intent device.Intent) device.Result {
	gpus := g.gpus()
	w := watts(intent, gpus)
	switch {
	case w > 0:
		return g.turn(ctx, gpuCap(w), fmt.Sprintf("%.4g W for each GPU", w))
	case intent.Percent >= 100 && (gpus != model.Devices{} || g.position == turned):
		// Full power needs no range, and must lift an earlier cap in watts.
		return g.turn(ctx, gpuCap(aboveAnyRange), "full power")
	case gpus == model.Devices{}:
		return device.Result{Backend: g.backend, Outcome: device.Blocked, Message: "neither the node's labels nor its resources show a GPU"}
	}
	return device.Result{Backend: g.backend, Outcome: device.Blocked,
		Message: "a percentage can't be turned into watts while the GPU's range is unknown: give watts, or add the model to the catalogue"}
}

func (g *gpuControl) Restore(ctx context.Context) device.Result {
	gpus := g.gpus()
	if gpus == (model.Devices{}) && g.position != turned {
		return device.Result{Backend: g.backend, Outcome: device.None}
	}
	return g.release(ctx, gpuCap(cmp.Or(gpus.MaxWatts, aboveAnyRange)))
}
