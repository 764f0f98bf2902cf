package format

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

type podV1 struct {
	versioned
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
	Node      string `json:"node,omitempty"`
	meta
	Owners        []ref            `json:"owners,omitempty"`
	WorkloadName  string           `json:"workloadName,omitempty"`
	Static        bool             `json:"static,omitempty"`
	Phase         model.Phase      `json:"phase"`
	Terminating   bool             `json:"terminating,omitempty"`
	QoS           model.QoSClass   `json:"qos"`
	Created       time.Time        `json:"created,omitzero"`
	ReadySince    time.Time        `json:"readySince,omitzero"`
	ResizedByHand time.Time        `json:"resizedByHand,omitzero"`
	Containers    []container      `json:"containers"`
	Init          []container      `json:"init,omitempty"`
	Overhead      resources        `json:"overhead,omitzero"`
	PodLevel      *size            `json:"podLevel,omitempty"`
	Windows       bool             `json:"windows,omitempty"`
	PowerClass    model.PowerClass `json:"powerClass,omitempty"`
	ZeroLimit     bool             `json:"zeroLimit,omitempty"`
	NoResize      bool             `json:"noResize,omitempty"`
	Scheduling    string           `json:"scheduling,omitempty"`
	Budget        string           `json:"budget,omitempty"`
}

type container struct {
	Name             string                  `json:"name"`
	Image            string                  `json:"image,omitempty"`
	Sidecar          bool                    `json:"sidecar,omitempty"`
	Current          size                    `json:"current,omitzero"`
	Declared         size                    `json:"declared,omitzero"`
	RestartsOnResize model.PerResource[bool] `json:"restartsOnResize,omitzero"`
	ReadsLimit       model.PerResource[bool] `json:"readsLimit,omitzero"`
	ReadsRequest     model.PerResource[bool] `json:"readsRequest,omitzero"`
	MemoryCeiling    model.Bytes             `json:"memoryCeiling,omitempty"`
	Others           []string                `json:"others,omitempty"`
	Restarted        bool                    `json:"restarted,omitempty"`
	Incidents        incidents               `json:"incidents,omitzero"`
	SidecarsBefore   int                     `json:"sidecarsBefore,omitempty"`
}
