// Package hwmon finds AMD's power caps in the kernel's hwmon tree:
// those of EPYC sockets, through HSMP, and those of GPUs.
package hwmon

import (
	"fmt"
	"path/filepath"

	"github.com/tare-k8s/tare/agent/internal/host/gpu"
	"github.com/tare-k8s/tare/agent/internal/host/limit"
	"github.com/tare-k8s/tare/agent/internal/host/meter"
	"github.com/tare-k8s/tare/agent/internal/host/sysfile"
)

const capFile = "power1_cap"

// Sockets lists the CPU sockets that the HSMP driver serves.
func Sockets(sys sysfile.Dir) ([]limit.Knob, []meter.Sensor) {
	var knobs []limit.Knob
	var sensors []meter.Sensor
	// hwmon numbers change between boots, but the driver registers sockets in order.
	for i, dir := range named(sys, "amd_hsmp_hwmon") {
		id := fmt.Sprintf("socket-%d", i)
		if dir.Has(capFile) {
			knobs = append(knobs, knob(id, dir))
		}
		if s := sensor(id, dir); s != nil {
			sensors = append(sensors, *s)
		}
	}
	return knobs, sensors
}

// GPUs lists the cards of the amdgpu driver, by PCI address.
func GPUs(sys sysfile.Dir) []gpu.Card {
	var cards []gpu.Card
	for i, dir := range named(sys, "amdgpu") {
		id := fmt.Sprintf("amdgpu-%d", i)
		if target, err := filepath.EvalSymlinks(filepath.Join(dir.Path, "device")); err == nil && filepath.Base(target) != "device" {
			id = filepath.Base(target)
		}
		card := gpu.Card{
			Vendor:  gpu.AMD,
			Model:   dir.Text("device/product_name"),
			Knob:    knob(id, dir),
			Default: dir.Optional("power1_cap_default"),
			Sensor:  sensor(id, dir),
		}
		if !dir.Has(capFile) {
			card.Knob = limit.Broken(id, fmt.Errorf("%w: %s has no %s", limit.ErrBlocked, dir.Path, capFile))
		}
		cards = append(cards, card)
	}
	return cards
}

func named(sys sysfile.Dir, name string) []sysfile.Dir {
	var dirs []sysfile.Dir
	for _, dir := range sys.Glob("class/hwmon/hwmon*") {
		if dir.Text("name") == name {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func knob(id string, dir sysfile.Dir) limit.Knob {
	return limit.Knob{
		ID:  id,
		Min: dir.Optional("power1_cap_min"),
		Max: dir.Optional("power1_cap_max"),
		// amdgpu keeps whole watts.
		Tolerance: limit.Watt - 1,
		Writable:  func() error { return dir.Writable(capFile) },
		Get: func() (limit.Setting, error) {
			value, err := dir.Int(capFile)
			return limit.Setting{Value: value}, err
		},
		Set: func(_, to limit.Setting) error { return dir.Set(capFile, to.Value) },
	}
}

// sensor takes whichever gauge the generation has.
func sensor(id string, dir sysfile.Dir) *meter.Sensor {
	for _, file := range []string{"power1_average", "power1_input"} {
		if dir.Has(file) {
			return &meter.Sensor{ID: id, Microwatts: func() (int64, error) { return dir.Int(file) }}
		}
	}
	return nil
}
