package format

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// These are parts of several formats. A run's document stores the names of their fields, and the others their JSON keys.

type resources struct {
	CPU    model.Millicores `json:"cpuMillicores,omitempty"`
	Memory model.Bytes      `json:"memoryBytes,omitempty"`
}

type size struct {
	Requests resources `json:"requests,omitzero"`
	Limits   resources `json:"limits,omitzero"`
}

type ref struct {
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Group string `json:"group,omitempty"`
}

type template struct {
	Known        bool                         `json:"known,omitempty"`
	Declared     size                         `json:"declared,omitzero"`
	Raised       model.PerResource[time.Time] `json:"raised,omitzero"`
	Image        string                       `json:"image,omitempty"`
	ImageSince   time.Time                    `json:"imageSince,omitzero"`
	ImageWaiting bool                         `json:"imageWaiting,omitempty"`
	Trial        trial                        `json:"trial,omitzero"`
}

type trial struct {
	Began     time.Time                       `json:"began,omitzero"`
	Shown     model.PerResource[model.Amount] `json:"shown,omitzero"`
	Doubt     string                          `json:"doubt,omitempty"`
	DoubtedAt time.Time                       `json:"doubtedAt,omitzero"`
}

type hardware struct {
	CPU   devices `json:"cpu,omitzero"`
	GPU   devices `json:"gpu,omitzero"`
	Cores int     `json:"cores,omitempty"`
}

type devices struct {
	RawModel string  `json:"rawModel,omitempty"`
	Model    string  `json:"model,omitempty"`
	Count    int     `json:"count,omitempty"`
	MinWatts float64 `json:"minWatts,omitempty"`
	MaxWatts float64 `json:"maxWatts,omitempty"`
}

type incidents struct {
	Kills []kill `json:"kills,omitempty"`
	Hold  hold   `json:"hold,omitzero"`
}

type kill struct {
	At    time.Time   `json:"at"`
	Limit model.Bytes `json:"limitBytes"`
}

type hold struct {
	Until  time.Time `json:"until"`
	Size   size      `json:"size"`
	Reason string    `json:"reason"`
}
