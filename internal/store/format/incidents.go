package format

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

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
