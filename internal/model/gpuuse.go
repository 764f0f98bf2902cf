package model

import (
	"math/bits"
	"strings"
	"time"
)

// GPUWindow is how far back the advice on GPUs looks.
const GPUWindow = 7 * 24 * time.Hour

// GPUHourKey names a GPUHour.
type GPUHourKey struct {
	Start time.Time
	// Namespace and Pod are empty for a device that no pod holds.
	Namespace, Pod string
	// Device is a GPU's UUID, followed for a MIG slice by its number and profile.
	Device string
	// Sharers is how many pods held the device in these minutes; 1 for a free one.
	Sharers int
}

// GPU is the whole GPU that the device is, or is a slice of.
func (k GPUHourKey) GPU() string {
	gpu, _, _ := strings.Cut(k.Device, "/")
	return gpu
}

// GPUHour is one pod's use of one GPU or MIG slice, in some minutes of a UTC hour.
type GPUHour struct {
	GPUHourKey
	Lineage
	// Node is empty if it is unknown, and Profile unless the device is a MIG slice.
	Node, Model, Profile string
	// Share is the pod's part of the whole GPU. Those of one GPU add up to at most 1.
	Share float64
	// Minutes has bit i set if utilisation was measured in minute i, and Busy if the device worked then.
	Minutes, Busy uint64
	// Utilisation, from 0 to 1, and Watts are means over Minutes. Watts is the whole GPU's, and 0 if unknown.
	Utilisation, Watts float64
	// PeakMemory is the most that was in use, and Memory what the device has. Both are Missing if unknown.
	PeakMemory, Memory Amount
}

// Add takes in other minutes of the same key. A minute that both have still counts once.
func (h *GPUHour) Add(later GPUHour) {
	had, added := float64(bits.OnesCount64(h.Minutes)), float64(bits.OnesCount64(later.Minutes))
	mean := func(a, b float64) float64 { return (a*had + b*added) / (had + added) }
	h.Utilisation, h.Minutes, h.Busy = mean(h.Utilisation, later.Utilisation), h.Minutes|later.Minutes, h.Busy|later.Busy
	if h.Watts > 0 && later.Watts > 0 {
		h.Watts = mean(h.Watts, later.Watts)
	} else {
		h.Watts += later.Watts
	}
	h.PeakMemory, h.Memory, h.Node = max(h.PeakMemory, later.PeakMemory), max(h.Memory, later.Memory), max(h.Node, later.Node)
	if later.Known() {
		h.Lineage = later.Lineage
	}
}

// GPUAdvice is what to do about a workload's GPUs. docs/features/gpus.md explains each.
type GPUAdvice string

// The kinds of advice.
const (
	GPUTooLittleData   GPUAdvice = "too_little_data"
	GPURelease         GPUAdvice = "release"
	GPUFewer           GPUAdvice = "fewer_gpus"
	GPUSlice           GPUAdvice = "mig"
	GPUSmaller         GPUAdvice = "smaller_gpu"
	GPUShare           GPUAdvice = "share"
	GPUReleaseWhenIdle GPUAdvice = "release_when_idle"
	GPUKeep            GPUAdvice = "keep"
)

// Confidence says how sure a piece of advice is.
type Confidence string

// The degrees of confidence.
const (
	ConfidenceLow    Confidence = "low"
	ConfidenceMedium Confidence = "medium"
	ConfidenceHigh   Confidence = "high"
)

// GPUUse is what became of a cluster's GPUs in the GPUWindow.
type GPUUse struct {
	Currency string
	// Workloads has those whose idle time cost most first.
	Workloads []GPUPlan
	// FreeHours are the GPU-hours that no pod held.
	FreeHours, FreeCost float64
}

// GPUPlan is one workload's use of GPUs, and the advice that follows.
type GPUPlan struct {
	Workload Workload
	Labels   map[string]string
	// Model and Profile are those of its latest device.
	Model, Profile string
	// Shared is true if other pods mostly held the same devices.
	Shared bool
	// GPUs is how many it held in its last hour. A slice or a shared GPU counts as its part.
	GPUs float64
	// HistoryHours is the time in which it was measured, and Hours that time for each of its GPUs.
	HistoryHours, Hours, IdleHours float64
	IdleCost                       float64
	// Source is the least exact among the prices of its GPUs.
	Source PriceSource
	// Utilisation is the mean, and BusiestHour the most that one device worked in one hour, or the mean if that is more.
	Utilisation, BusiestHour float64
	// PeakMemory and Memory are those of one device, or Missing. KWh is 0 if unknown.
	PeakMemory, Memory Amount
	KWh                float64
	// LastBusy is zero if it never worked.
	LastSeen, LastBusy time.Time
	Advice             GPUAdvice
	Confidence         Confidence
	// Target is the number of GPUs, the profile, the model or the pods for each GPU that the advice names; else empty.
	Target, Reason string
}
