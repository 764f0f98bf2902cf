package resize

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// state is kept on the pod, so that it survives a change of leader.
type state struct {
	Step    step    `json:"step,omitzero"`
	Refusal refusal `json:"refusal,omitzero"`
}

// step is the pod's latest step of a large shrink.
type step struct {
	At time.Time `json:"at"`
	// Canary is true if no other replica had yet run at the new size.
	Canary bool `json:"canary,omitempty"`
	// Before holds each container as it was.
	Before map[string]before `json:"before"`
}

// before is what a container is compared with, and put back to, after a step.
type before struct {
	Size     model.Size `json:"size"`
	Restarts int32      `json:"restarts,omitempty"`
	Pressure int32      `json:"pressure,omitempty"`
	// Restarting is true if the step itself restarts the container, as the user allowed.
	Restarting bool `json:"restarting,omitempty"`
}

// refusal is the kubelet's latest no.
type refusal struct {
	Count int       `json:"count"`
	Until time.Time `json:"until"`
	// Raised holds, for each resource that an infeasible resize raised, the least total that was refused.
	Raised model.Resources `json:"raised,omitzero"`
	// Sizes is the latest infeasible size, whole.
	Sizes []model.Size `json:"sizes,omitempty"`
}

func (s state) save(pod *corev1.Pod) { kube.Annotate(pod, model.KeyResizeState, s) }
