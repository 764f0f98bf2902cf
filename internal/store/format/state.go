package format

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

var stateJSON = asJSON((*stateV1).link)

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

func (s *stateV1) link(d direction, m *model.State) {
	list(d, &s.Containers, &m.Containers, (*containerState).link)
	s.Calibration.link(d, &m.Calibration)
	s.Power.link(d, &m.Power)
}

type containerState struct {
	Namespace string   `json:"namespace"`
	Workload  ref      `json:"workload"`
	Container string   `json:"container"`
	Template  template `json:"template,omitzero"`
	Hold      hold     `json:"hold,omitzero"`
}

func (s *containerState) link(d direction, m *model.ContainerState) {
	field(d, &s.Namespace, &m.Namespace)
	s.Workload.link(d, &m.Workload)
	field(d, &s.Container, &m.Container)
	s.Template.link(d, &m.Template)
	s.Hold.link(d, &m.RollbackHold)
}

type calibration struct {
	Strategy string      `json:"strategy,omitempty"`
	Through  time.Time   `json:"through,omitzero"`
	Periods  [2][]period `json:"periods,omitzero"`
	Pending  []forecasts `json:"pending,omitempty"`
}

func (s *calibration) link(d direction, m *model.Calibration) {
	field(d, &s.Strategy, &m.Strategy)
	field(d, &s.Through, &m.Through)
	for i, r := range model.AllResources {
		list(d, &s.Periods[i], &m.Periods[r], (*period).link)
	}
	list(d, &s.Pending, &m.Pending, (*forecasts).link)
}

type period struct {
	Start      time.Time `json:"start"`
	Bins       []int32   `json:"bins"`
	Minutes    int64     `json:"minutes"`
	Observed   int64     `json:"observed"`
	Overloaded int64     `json:"overloaded"`
}

func (s *period) link(d direction, m *model.Period) {
	field(d, &s.Start, &m.Start)
	field(d, &s.Bins, &m.Bins)
	field(d, &s.Minutes, &m.Minutes)
	field(d, &s.Observed, &m.Observed)
	field(d, &s.Overloaded, &m.Overloaded)
}

type forecasts struct {
	At    time.Time     `json:"at"`
	Nodes [2][]forecast `json:"nodes"`
}

func (s *forecasts) link(d direction, m *model.Forecasts) {
	field(d, &s.At, &m.At)
	for i, r := range model.AllResources {
		list(d, &s.Nodes[i], &m.Nodes[r], (*forecast).link)
	}
}

type forecast struct {
	Containers []uint64       `json:"containers"`
	Requests   []model.Amount `json:"requests"`
	Scale      model.Amount   `json:"scale"`
	Lead       float64        `json:"lead"`
	Capped     float64        `json:"capped,omitempty"`
}

func (s *forecast) link(d direction, m *model.Forecast) {
	field(d, &s.Containers, &m.Containers)
	field(d, &s.Requests, &m.Requests)
	field(d, &s.Scale, &m.Scale)
	field(d, &s.Lead, &m.Lead)
	field(d, &s.Capped, &m.Capped)
}

type powerState struct {
	Hours       []podCount `json:"hours,omitempty"`
	Recent      []podCount `json:"recent,omitempty"`
	Performance []string   `json:"performance,omitempty"`
}

func (s *powerState) link(d direction, m *model.PowerState) {
	list(d, &s.Hours, &m.Hours, (*podCount).link)
	list(d, &s.Recent, &m.Recent, (*podCount).link)
	field(d, &s.Performance, &m.Performance)
}

type podCount struct {
	At   time.Time `json:"at"`
	Pods int       `json:"pods"`
}

func (s *podCount) link(d direction, m *model.PerformanceDemand) {
	field(d, &s.At, &m.At)
	field(d, &s.Pods, &m.Pods)
}
