package format

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/tare-k8s/tare/internal/model"
)

// A packed hour is hourVersion, the set of constrained minutes, and the columns of CPU, memory
// and pressure. A column is the set of minutes that have a value and, unless that is empty,
// the number of low bits that are zero in all values (memory comes in pages), and then each
// value's difference from the one before, without those bits. All numbers are varints.
const hourVersion = 1

const allMinutes = 1<<model.MinutesPerHour - 1

var errBadHour = fmt.Errorf("unpack an hour of samples: %w", ErrUnknown)

type column [model.MinutesPerHour]int64

// absent is what CPU, memory and pressure are in a minute that has no value.
var absent = [...]int64{int64(model.Missing), int64(model.Missing), 0}

// PackHour appends an hour as hourly_samples holds it. Nothing is rounded.
func PackHour(data []byte, h *model.Hour) []byte {
	var columns [len(absent)]column
	var constrained uint64
	for i, s := range h {
		columns[0][i], columns[1][i], columns[2][i] = int64(s.CPU), int64(s.Memory), int64(s.CPUWait)
		if s.Constrained {
			constrained |= 1 << i
		}
	}
	data = appendMinutes(append(data, hourVersion), constrained)
	for i := range columns {
		data = appendColumn(data, &columns[i], absent[i])
	}
	return data
}

// appendMinutes marks where runs of minutes begin and end, so that all of them take one byte, as none do.
func appendMinutes(data []byte, minutes uint64) []byte {
	return binary.AppendUvarint(data, (minutes^minutes<<1)&allMinutes)
}

func appendColumn(data []byte, values *column, absent int64) []byte {
	var present, used uint64
	for i, v := range values {
		if v != absent {
			present, used = present|1<<i, used|uint64(v)
		}
	}
	if data = appendMinutes(data, present); present == 0 {
		return data
	}
	shift := bits.TrailingZeros64(used) % 64
	data = binary.AppendUvarint(data, uint64(shift))
	var last int64
	for _, v := range values {
		if v != absent {
			data, last = binary.AppendVarint(data, v>>shift-last), v>>shift
		}
	}
	return data
}

// UnpackHour overwrites all of the hour.
func UnpackHour(data []byte, h *model.Hour) error {
	if len(data) == 0 || data[0] != hourVersion {
		return errBadHour
	}
	u := unpacker{data: data[1:]}
	constrained := u.minutes()
	var columns [len(absent)]column
	for i := range columns {
		u.column(&columns[i], absent[i])
	}
	if u.failed || len(u.data) > 0 {
		return errBadHour
	}
	for i := range h {
		h[i] = model.Sample{
			CPU: model.Amount(columns[0][i]), Memory: model.Amount(columns[1][i]),
			CPUWait: int32(columns[2][i]), Constrained: constrained>>i&1 == 1,
		}
	}
	return nil
}

type unpacker struct {
	data   []byte
	failed bool
}

func (u *unpacker) number() uint64 {
	v, n := binary.Uvarint(u.data)
	u.data, u.failed = u.data[max(n, 0):], u.failed || n <= 0
	return v
}

func (u *unpacker) minutes() uint64 {
	minutes := u.number()
	for by := 1; by < 64; by *= 2 {
		minutes ^= minutes << by
	}
	return minutes & allMinutes
}

func (u *unpacker) column(values *column, absent int64) {
	var shift uint64
	present := u.minutes()
	if present != 0 {
		shift = u.number()
	}
	var last int64
	for i := range values {
		if values[i] = absent; present>>i&1 == 1 {
			zigzag := u.number()
			last += int64(zigzag>>1) ^ -int64(zigzag&1)
			values[i] = last << shift
		}
	}
}
