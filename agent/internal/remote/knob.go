package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/tare-k8s/tare/agent/internal/device"
)

type command struct {
	Node           string  `json:"node"`
	Action         string  `json:"action"`
	TS             string  `json:"ts"`
	CapWatts       float64 `json:"capWatts,omitempty"`
	ThrottlePct    *int    `json:"throttlePct,omitempty"`
	CapWattsPerGPU float64 `json:"capWattsPerGpu,omitempty"`
}

type verdict struct {
	OK      bool           `json:"ok"`
	Result  device.Outcome `json:"result"`
	Message string         `json:"message"`
}

// position is what is known of a knob. It starts unknown, since an earlier process may have turned it.
type position int

const (
	unknown position = iota
	turned
	released
)

// knob is one action of the protocol.
type knob struct {
	endpoint Endpoint
	backend  string
	position position
}

func (k *knob) turn(ctx context.Context, c command, description string) device.Result {
	result := k.send(ctx, c, description)
	// A request that failed may still have arrived.
	if result.Outcome != device.Blocked {
		k.position = turned
	}
	return result
}

// release sends full power, unless that is known to hold.
func (k *knob) release(ctx context.Context, full command) device.Result {
	nothing := device.Result{Backend: k.backend, Outcome: device.None}
	if k.position == released {
		return nothing
	}
	result := k.send(ctx, full, "full power")
	switch {
	case result.Outcome == device.Applied:
		k.position = released
	case result.Outcome == device.Blocked && k.position == unknown:
		// What can't be turned now is taken never to have been.
		k.position = released
		return nothing
	}
	return result
}

func (k *knob) send(ctx context.Context, c command, description string) device.Result {
	result := func(outcome device.Outcome, message string) device.Result {
		return device.Result{Backend: k.backend, Outcome: outcome, Message: message}
	}
	c.Node, c.TS = k.endpoint.Node, k.endpoint.Clock.Now().UTC().Format(time.RFC3339)
	body, err := json.Marshal(c)
	if err != nil {
		return result(device.Error, err.Error())
	}
	reply, err := exchange[verdict](ctx, k.endpoint, http.MethodPost, body)
	switch {
	case err != nil:
		return result(device.Error, err.Error())
	case reply.Result == device.Blocked || reply.Result == device.Error:
		return result(reply.Result, cmp.Or(shortened(reply.Message), "the endpoint gave no reason"))
	case reply.Result == device.Applied || reply.Result == "" && reply.OK:
		return result(device.Applied, description)
	}
	return result(device.Error, fmt.Sprintf("the endpoint did not confirm %s: result %q, message %q",
		description, shortened(string(reply.Result)), shortened(reply.Message)))
}
