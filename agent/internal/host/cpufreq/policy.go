// Package cpufreq saves power where no limit in watts exists,
// by holding a share of the CPUs at a low frequency.
package cpufreq

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tare-k8s/tare/agent/internal/host/limit"
	"github.com/tare-k8s/tare/agent/internal/host/sysfile"
)

const (
	maxFile = "scaling_max_freq"
	// stepKHz is the usual distance between P-states, to which drivers round.
	stepKHz = 100_000
)

// Policies lists each policy with a CPU online once, however many CPUs link to it.
func Policies(sys sysfile.Dir) []sysfile.Dir {
	dirs := sys.Glob("devices/system/cpu/cpufreq/policy*")
	if len(dirs) == 0 {
		dirs = sys.Glob("devices/system/cpu/cpu[0-9]*/cpufreq")
	}
	var online []sysfile.Dir
	for _, dir := range dirs {
		if dir.Has(maxFile) && (!dir.Has("affected_cpus") || dir.Text("affected_cpus") != "") {
			online = append(online, dir)
		}
	}
	return online
}

// Find gives a knob for each policy. Its Min is the lowest frequency that the policy can hold at or above the floor.
func Find(sys sysfile.Dir, floorKHz int64) []limit.Knob {
	var knobs []limit.Knob
	for _, dir := range Policies(sys) {
		id := filepath.Base(dir.Path)
		if id == "cpufreq" {
			id = filepath.Base(filepath.Dir(dir.Path))
		}
		knobs = append(knobs, limit.Knob{
			ID:        id,
			Min:       lowest(dir, floorKHz),
			Tolerance: stepKHz,
			Frequency: true,
			Writable:  func() error { return dir.Writable(maxFile) },
			Get: func() (limit.Setting, error) {
				value, err := dir.Int(maxFile)
				return limit.Setting{Value: value}, err
			},
			Set: func(from, to limit.Setting) error { return set(dir, from.Value, to.Value) },
		})
	}
	return knobs
}

func lowest(dir sysfile.Dir, floorKHz int64) int64 {
	floorKHz = max(floorKHz, dir.Optional("cpuinfo_min_freq"))
	// A driver with a table rounds down to its entries, which can lie far apart.
	var best int64
	for field := range strings.FieldsSeq(dir.Text("scaling_available_frequencies")) {
		if kHz, err := strconv.ParseInt(field, 10, 64); err == nil && kHz >= floorKHz && (best == 0 || kHz < best) {
			best = kHz
		}
	}
	return max(best, floorKHz)
}

// set waits briefly for the value to show: the kernel applies it from a work queue, after the write returns.
func set(dir sysfile.Dir, from, to int64) error {
	if err := dir.Set(maxFile, to); err != nil {
		return err
	}
	for tries := 0; tries < 10 && dir.Optional(maxFile) == from; tries++ {
		time.Sleep(2 * time.Millisecond)
	}
	return nil
}

// Throttle is the Target that holds the first percent of the policies, rounded up, at their floor.
func Throttle(knobs []limit.Knob, percent int) limit.Target {
	slow := map[string]bool{}
	for _, knob := range knobs[:(len(knobs)*percent+99)/100] {
		slow[knob.ID] = true
	}
	return func(knob limit.Knob, original limit.Setting) (limit.Setting, error) {
		if slow[knob.ID] {
			return limit.Setting{Value: min(knob.Min, original.Value)}, nil
		}
		return original, nil
	}
}
