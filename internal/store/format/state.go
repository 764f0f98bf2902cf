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
	IfEvicting  calibration      `json:"ifEvicting,omitzero"`
	Power       powerState       `json:"power,omitzero"`
	GPUDraws    []gpuDraw        `json:"gpuDraws,omitempty"`
}

type containerState struct {
	Namespace     string                          `json:"namespace"`
	Workload      ref                             `json:"workload"`
	Container     string                          `json:"container"`
	Template      template                        `json:"template,omitzero"`
	Hold          hold                            `json:"hold,omitzero"`
	Request       model.PerResource[model.Amount] `json:"request,omitzero"`
	FirstDeclared resources                       `json:"firstDeclared,omitzero"`
}

// calibration leaves unread the keys "periods" and "pending" of the first release. They compared usage with requests, not with nodes.
type calibration struct {
	At       time.Time `json:"at,omitzero"`
	Evict    bool      `json:"evict,omitempty"`
	Node     resources `json:"node,omitzero"`
	Levels   [2]level  `json:"levels,omitzero"`
	Strategy string    `json:"strategy,omitempty"`
	Through  time.Time `json:"through,omitzero"`
	Periods  []period  `json:"saturation,omitempty"`
}

type level struct {
	Risk      float64 `json:"risk"`
	Found     bool    `json:"found"`
	Number    int     `json:"number"`
	NodeHours float64 `json:"nodeHours"`
}

type period struct {
	Start     time.Time                `json:"start"`
	Observed  int64                    `json:"observed"`
	Saturated model.PerResource[int64] `json:"saturated"`
}

type powerState struct {
	Hours       []podCount `json:"hours,omitempty"`
	Recent      []podCount `json:"recent,omitempty"`
	Performance []string   `json:"performance,omitempty"`
}

type podCount struct {
	At     time.Time `json:"at"`
	Pods   int       `json:"pods"`
	Family string    `json:"family,omitempty"`
}

type gpuDraw struct {
	Key     gpuHourKey `json:"key"`
	Minutes uint64     `json:"minutes"`
	Watts   float64    `json:"watts"`
}

type gpuHourKey struct {
	Start     time.Time `json:"start"`
	Namespace string    `json:"namespace,omitempty"`
	Pod       string    `json:"pod,omitempty"`
	Device    string    `json:"device"`
	Sharers   int       `json:"sharers"`
}
