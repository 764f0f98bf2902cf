// Package limit moves hardware limits and can always put them back:
// it saves the original first, writes only a difference, and reads back.
package limit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// Watt is one watt in the unit of power knobs, the microwatt.
const Watt = 1_000_000

// ErrBlocked marks what the hardware or its settings forbid, as against what should have worked.
var ErrBlocked = errors.New("not allowed")

// Setting is the position of a knob.
type Setting struct {
	// Value is in microwatts, or in kHz for a frequency.
	Value int64
	// Off says that the hardware holds the value and doesn't enforce it.
	Off bool
}

// Knob is one limit of one device.
type Knob struct {
	// ID stays the same across restarts, since saved limits are filed under it.
	ID string
	// Min and Max are what the device states, and 0 where it states nothing.
	Min, Max int64
	// Parts is the number of knobs that share one package's watts; 0 counts as 1.
	Parts int64
	// Tolerance is how far the hardware may round a value.
	Tolerance int64
	// Frequency says that values are in kHz.
	Frequency bool

	Get func() (Setting, error)
	Set func(from, to Setting) error
	// Writable tells, without writing, what would stop Set. It can't see a firmware lock.
	Writable func() error
}

// Check tells why the knob can't be moved.
func (k Knob) Check() error {
	_, err := k.Get()
	if err = cmp.Or(err, k.Writable()); err != nil {
		return fmt.Errorf("%s can't be capped: %w", k.ID, err)
	}
	return nil
}

// near tells whether two settings differ by no more than rounding.
func (k Knob) near(a, b Setting) bool {
	return a.Off == b.Off && max(a.Value-b.Value, b.Value-a.Value) <= k.Tolerance
}

func (k Knob) format(s Setting) string {
	text := fmt.Sprintf("%g W", float64(s.Value)/Watt)
	if k.Frequency {
		text = fmt.Sprintf("%d MHz", s.Value/1000)
	}
	if s.Off {
		text += " (not enforced)"
	}
	return text
}

// move writes only a difference. The original came from the hardware, so no rounding excuses a difference from it.
func (k Knob) move(from, to, original Setting) error {
	if from == to || to != original && from != original && k.near(from, to) {
		return nil
	}
	if err := k.Set(from, to); err != nil {
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
			return fmt.Errorf("%w: %w: is the limit locked by the firmware, the agent unprivileged, or sysfs mounted read-only?", ErrBlocked, err)
		}
		return fmt.Errorf("set %s: %w", k.format(to), err)
	}
	got, err := k.Get()
	if err != nil {
		return fmt.Errorf("read back: %w", err)
	}
	if !k.near(got, to) {
		return fmt.Errorf("%w: wrote %s and read back %s: does the firmware hold this limit?", ErrBlocked, k.format(to), k.format(got))
	}
	return nil
}

// Broken is a knob that only reports why a device can't be capped, so that the device isn't passed over in silence.
func Broken(id string, cause error) Knob {
	return Knob{
		ID:       id,
		Get:      func() (Setting, error) { return Setting{}, cause },
		Set:      func(_, _ Setting) error { return cause },
		Writable: func() error { return cause },
	}
}
