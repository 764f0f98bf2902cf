// Package format defines the bytes that Tare stores: a run's document and state, inventory objects and
// packed hours. Each has types of its own, so that a change in package model can't make stored data unreadable.
//
// Other releases read these bytes, so a field here may be added but never renamed or retyped.
// Any other change needs a new version. The conversions to and from the model are generated: see convert.go.
package format

import (
	"encoding/json"
	"errors"
)

// ErrUnknown says that this release can't read the data.
var ErrUnknown = errors.New("it is damaged, or in the format of a newer Tare")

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

// asJSON takes its conversions by address, because they are set after the package's variables.
func asJSON[S interface{ known() bool }, M any](store *func(M) S, load *func(S) M) JSON[M] {
	return JSON[M]{
		Encode: func(value *M) ([]byte, error) {
			stored := (*store)(*value)
			return json.Marshal(&stored)
		},
		Decode: func(data []byte) (value M, err error) {
			var stored S
			err = json.Unmarshal(data, &stored)
			if !stored.known() {
				return value, ErrUnknown
			}
			return (*load)(stored), err
		},
	}
}
