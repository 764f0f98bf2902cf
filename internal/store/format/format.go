// Package format defines the bytes that Tare stores: a run's document and state, inventory objects and
// packed hours. Each has types of its own, so that a change in package model can't make stored data unreadable.
//
// Other releases read these bytes, so a field here may be added but never renamed or retyped.
// Any other change needs a new version. Each type has one method, link, which pairs
// its fields with the model's and serves both directions.
package format

import (
	"encoding/json"
	"errors"

	"github.com/tare-k8s/tare/internal/model"
)

// ErrUnknown says that this release can't read the data.
var ErrUnknown = errors.New("it is damaged, or in the format of a newer Tare")

// direction says which way a link copies.
type direction int

const (
	fromModel direction = iota
	toModel
)

// link copies between a stored value and the model's. The two then share their maps and their slices of plain values.
type link[S, M any] func(stored *S, d direction, value *M)

func field[T any](d direction, stored, value *T) {
	if d == toModel {
		*value = *stored
	} else {
		*stored = *value
	}
}

func list[S, M any, List ~[]M](d direction, stored *[]S, value *List, each link[S, M]) {
	switch {
	case d == toModel && *stored != nil:
		*value = make(List, len(*stored))
	case d == fromModel && *value != nil:
		*stored = make([]S, len(*value))
	}
	for i := range *stored {
		each(&(*stored)[i], d, &(*value)[i])
	}
}

func optional[S, M any](d direction, stored **S, value **M, target link[S, M]) {
	switch {
	case d == toModel && *stored != nil:
		*value = new(M)
	case d == fromModel && *value != nil:
		*stored = new(S)
	default:
		return
	}
	target(*stored, d, *value)
}

// perResource stores CPU first, and then memory.
func perResource[S, M any](d direction, stored *[2]S, value *model.PerResource[M], each link[S, M]) {
	each(&stored[0], d, &value[model.CPU])
	each(&stored[1], d, &value[model.Memory])
}

// versioned is part of each value that is stored as JSON. Version 1 leaves the key out.
type versioned struct {
	Version int `json:"version,omitempty"`
}

func (v versioned) known() bool { return v.Version <= 1 }

// JSON is the format of one kind of value that is stored as JSON.
type JSON[M any] struct {
	Encode func(*M) ([]byte, error)
	Decode func([]byte) (M, error)
}

func asJSON[S interface{ known() bool }, M any](whole link[S, M]) JSON[M] {
	return JSON[M]{
		Encode: func(value *M) ([]byte, error) {
			var stored S
			whole(&stored, fromModel, value)
			return json.Marshal(&stored)
		},
		Decode: func(data []byte) (value M, err error) {
			var stored S
			err = json.Unmarshal(data, &stored)
			if !stored.known() {
				return value, ErrUnknown
			}
			whole(&stored, toModel, &value)
			return value, err
		},
	}
}
