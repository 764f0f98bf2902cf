package limit

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/agent/internal/statefile"
)

// Keeper moves the knobs of one subsystem. Its only memory is a file, so a restart is no special case.
type Keeper struct {
	Dir, File string
	// BootID is empty if unknown. Every saved limit then counts as this boot's.
	BootID string
	Log    *slog.Logger
}

// Apply moves each knob to its target, once the originals are on disk. One bad knob doesn't stop the others.
func (k Keeper) Apply(knobs []Knob, target Target) device.Result {
	if k.Dir == "" {
		return failure(errors.New("nothing was capped: no state directory is set to save the factory limits in"))
	}
	entries, err := load(k.path())
	if err != nil {
		return failure(err)
	}
	type step struct {
		knob Knob
		from Setting
	}
	var steps []step
	var outcome tally
	before := maps.Clone(entries)
	for _, knob := range knobs {
		now, err := knob.Get()
		if err != nil {
			outcome.fail(knob.ID, err)
			continue
		}
		original := now
		if old, ok := entries[knob.ID]; ok && k.stillValid(old, knob, now) {
			original = Setting(old.Original)
		}
		to, err := target(knob, original)
		if err != nil {
			outcome.fail(knob.ID, err)
			continue
		}
		entries[knob.ID] = entryV1{BootID: k.BootID, Original: settingV1(original), Cap: settingV1(to)}
		steps = append(steps, step{knob, now})
	}
	if !maps.Equal(before, entries) {
		if err := statefile.Store(k.path(), entries); err != nil {
			return failure(fmt.Errorf("nothing was capped: save the factory limits: %w: is %s writable?", err, k.Dir))
		}
	}
	for _, s := range steps {
		e := entries[s.knob.ID]
		k.move(&outcome, s.knob, s.from, Setting(e.Cap), Setting(e.Original))
	}
	return outcome.result()
}

// Restore puts back the originals and forgets each that is back. The file goes with the last.
func (k Keeper) Restore(knobs []Knob) device.Result {
	return k.restoreWhere(knobs, func(string) bool { return true })
}

// Lift restores the given knobs, and leaves the others as they are.
func (k Keeper) Lift(knobs []Knob) device.Result {
	return k.restoreWhere(knobs, func(id string) bool { return slices.ContainsFunc(knobs, func(knob Knob) bool { return knob.ID == id }) })
}

func (k Keeper) restoreWhere(knobs []Knob, chosen func(id string) bool) device.Result {
	if k.Dir == "" {
		return device.Result{Outcome: device.None}
	}
	entries, err := load(k.path())
	if err != nil {
		return failure(err)
	}
	var outcome tally
	count := len(entries)
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		if chosen(id) && k.restore(&outcome, id, entries[id], knobs) {
			delete(entries, id)
		}
	}
	if len(entries) != count {
		if err := statefile.Store(k.path(), entries); err != nil {
			outcome.fail(k.File, err)
		}
	}
	return outcome.result()
}

// restore tells whether the entry has served its purpose.
func (k Keeper) restore(outcome *tally, id string, e entryV1, knobs []Knob) bool {
	i := slices.IndexFunc(knobs, func(knob Knob) bool { return knob.ID == id })
	if i < 0 {
		if k.rebooted(e) {
			return true
		}
		outcome.fail(id, errors.New("the device is gone; its factory limit is kept for its return"))
		return false
	}
	now, err := knobs[i].Get()
	if err != nil {
		outcome.fail(id, err)
		return false
	}
	return !k.stillValid(e, knobs[i], now) || k.move(outcome, knobs[i], now, Setting(e.Original), Setting(e.Original))
}

func (k Keeper) move(outcome *tally, knob Knob, from, to, original Setting) bool {
	if err := knob.move(from, to, original); err != nil {
		outcome.fail(knob.ID, err)
		return false
	}
	if !knob.near(from, to) {
		k.Log.Debug("moved a limit", "device", knob.ID, "from", knob.format(from), "to", knob.format(to))
	}
	outcome.succeed(knob.ID, knob.format(to))
	return true
}

// stillValid tells whether a saved original still counts. A reboot resets limits, perhaps to new firmware settings.
func (k Keeper) stillValid(e entryV1, knob Knob, now Setting) bool {
	return !k.rebooted(e) || knob.near(now, Setting(e.Cap))
}

func (k Keeper) rebooted(e entryV1) bool {
	return e.BootID != "" && k.BootID != "" && e.BootID != k.BootID
}

func (k Keeper) path() string { return filepath.Join(k.Dir, k.File) }
