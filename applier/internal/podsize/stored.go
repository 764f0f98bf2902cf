package podsize

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// stateV1 is version 1 of the annotation model.KeyResizeState. Releases of all ages read it during an
// upgrade, so it may only gain optional fields. Any other change needs a new type under a new key.
type stateV1 struct {
	Step struct {
		At     time.Time           `json:"at"`
		Canary bool                `json:"canary,omitempty"`
		Before map[string]beforeV1 `json:"before"`
	} `json:"step,omitzero"`
	Refusal struct {
		Count   int              `json:"count"`
		Until   time.Time        `json:"until"`
		Message string           `json:"message,omitempty"`
		Raised  kube.ResourcesV1 `json:"raised,omitzero"`
		// Pinned is for CPU and then memory.
		Pinned [2]bool       `json:"pinned,omitzero"`
		Swaps  bool          `json:"swaps,omitempty"`
		Sizes  []kube.SizeV1 `json:"sizes,omitempty"`
	} `json:"refusal,omitzero"`
	Reverted  bool                   `json:"reverted,omitempty"`
	Reverting map[string]kube.SizeV1 `json:"reverting,omitempty"`
	Raises    map[string]raiseV1     `json:"raises,omitempty"`
}

type beforeV1 struct {
	Size       kube.SizeV1 `json:"size"`
	Restarts   int32       `json:"restarts,omitempty"`
	CPUStall   int32       `json:"pressure,omitempty"`
	Restarting bool        `json:"restarting,omitempty"`
}

type raiseV1 struct {
	From     model.Bytes `json:"fromBytes"`
	Restarts int32       `json:"restarts,omitempty"`
	Sent     model.Bytes `json:"sentBytes,omitempty"`
	SentIn   int32       `json:"sentIn,omitempty"`
}

// StateOf reads a pod's state. A mangled one only forgets a step or a refusal.
func StateOf(pod *corev1.Pod) State {
	v, _ := kube.Annotation[stateV1](pod, model.KeyResizeState)
	s := State{
		Step: Step{At: model.Storable(v.Step.At), Canary: v.Step.Canary, Before: convert(v.Step.Before, func(b beforeV1) Before {
			return Before{b.Size.Model(), b.Restarts, b.CPUStall, b.Restarting}
		})},
		Refusal: Refusal{
			Count: max(v.Refusal.Count, 0), Until: model.Storable(v.Refusal.Until), Message: v.Refusal.Message,
			Raised: model.Resources(v.Refusal.Raised), Pinned: v.Refusal.Pinned, Swaps: v.Refusal.Swaps,
		},
		Reverted: v.Reverted, Reverting: convert(v.Reverting, kube.SizeV1.Model), Raises: convert(v.Raises, func(r raiseV1) Raise { return Raise(r) }),
	}
	for _, size := range v.Refusal.Sizes {
		s.Refusal.Sizes = append(s.Refusal.Sizes, size.Model())
	}
	return s
}

// Save writes the state into the pod's annotations.
func (s State) Save(pod *corev1.Pod) {
	v := stateV1{Reverted: s.Reverted, Reverting: convert(s.Reverting, kube.NewSizeV1), Raises: convert(s.Raises, func(r Raise) raiseV1 { return raiseV1(r) })}
	v.Step.At, v.Step.Canary = s.Step.At, s.Step.Canary
	v.Step.Before = convert(s.Step.Before, func(b Before) beforeV1 { return beforeV1{kube.NewSizeV1(b.Size), b.Restarts, b.CPUStall, b.Restarting} })
	v.Refusal.Count, v.Refusal.Until, v.Refusal.Message = s.Refusal.Count, s.Refusal.Until, s.Refusal.Message
	v.Refusal.Raised, v.Refusal.Pinned, v.Refusal.Swaps = kube.ResourcesV1(s.Refusal.Raised), s.Refusal.Pinned, s.Refusal.Swaps
	for _, size := range s.Refusal.Sizes {
		v.Refusal.Sizes = append(v.Refusal.Sizes, kube.NewSizeV1(size))
	}
	kube.Annotate(pod, model.KeyResizeState, v)
}

// convert keeps a nil map nil.
func convert[From, To any](byContainer map[string]From, each func(From) To) map[string]To {
	if byContainer == nil {
		return nil
	}
	converted := make(map[string]To, len(byContainer))
	for name, value := range byContainer {
		converted[name] = each(value)
	}
	return converted
}
