package format

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

var stateJSON = asJSON(&storeState, &loadState)

// EncodeState writes what a run hands to the next, as gzipped JSON.
func EncodeState(state *model.State) ([]byte, error) {
	text, err := stateJSON.Encode(state)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed) // Only a bad level fails.
	_, err = zip.Write(text)
	err = errors.Join(err, zip.Close())
	return data.Bytes(), err
}

// DecodeState is the reverse of EncodeState.
func DecodeState(data []byte) (model.State, error) {
	zip, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return model.State{}, err
	}
	text, err := io.ReadAll(zip)
	if err != nil {
		return model.State{}, err
	}
	return stateJSON.Decode(text)
}

type stateV1 struct {
	versioned
	Containers  []containerState `json:"containers,omitempty"`
	Calibration calibration      `json:"calibration,omitzero"`
	Power       powerState       `json:"power,omitzero"`
}

type containerState struct {
	Namespace string   `json:"namespace"`
	Workload  ref      `json:"workload"`
	Container string   `json:"container"`
	Template  template `json:"template,omitzero"`
	Hold      hold     `json:"hold,omitzero"`
}

type calibration struct {
	Strategy string      `json:"strategy,omitempty"`
	Through  time.Time   `json:"through,omitzero"`
	Periods  [2][]period `json:"periods,omitzero"`
	Pending  []forecasts `json:"pending,omitempty"`
}

type period struct {
	Start      time.Time `json:"start"`
	Bins       []int32   `json:"bins"`
	Minutes    int64     `json:"minutes"`
	Observed   int64     `json:"observed"`
	Overloaded int64     `json:"overloaded"`
}

type forecasts struct {
	At    time.Time     `json:"at"`
	Nodes [2][]forecast `json:"nodes"`
}

type forecast struct {
	Containers []uint64       `json:"containers"`
	Requests   []model.Amount `json:"requests"`
	Scale      model.Amount   `json:"scale"`
	Lead       float64        `json:"lead"`
	Capped     float64        `json:"capped,omitempty"`
}

type powerState struct {
	Hours       []podCount `json:"hours,omitempty"`
	Recent      []podCount `json:"recent,omitempty"`
	Performance []string   `json:"performance,omitempty"`
}

type podCount struct {
	At   time.Time `json:"at"`
	Pods int       `json:"pods"`
}
