package model

import "time"

// Evidence is what history says of one container, of a workload or of a pod.
type Evidence struct {
	Usage        PerResource[Estimate]
	HistoryHours float64
	// HoursAhead is true if Usage's requests count on evictions, and so don't cover the whole cycle of the history.
	HoursAhead bool
	// Insufficient says why the evidence can't justify a shrink. It is zero if it can.
	Insufficient Note
	// MissingInput says, for a resource that is to be left alone, which input could not be read.
	MissingInput PerResource[Note]
	// CoversLimit is true if the history is long enough to add or lower a memory limit.
	CoversLimit bool
	// Constrained is true if QoS suppression or a CPU cap touched the last hour, or this hour on an
	// earlier day; EverConstrained if it touched any hour of the history.
	Constrained, EverConstrained bool
	OOMCount                     int
	Incidents                    Incidents
	// StartupCPU is the most that a container used in its first minutes; 0 if no start was seen.
	StartupCPU Amount
	// Unreclaimable is the most memory that was not page cache; 0 if unknown.
	Unreclaimable Amount
	// LimitRaised is true if a replica runs under a higher memory limit than it declares.
	LimitRaised bool
	// Throttled is the highest share of CFS periods, in millionths, that hit the CPU limit. It counts if ThrottlingKnown.
	Throttled       int32
	ThrottlingKnown bool
	Template        Template
	// NewImage is true while Template.Image has too little evidence of its own.
	NewImage bool
}

// Sufficient reports whether the evidence can justify a shrink.
func (e *Evidence) Sufficient() bool { return e.Insufficient == Note{} }

// NoEvidence is the evidence of a container of which nothing is known, for the given reason.
func NoEvidence(code Code, text string) Evidence {
	return Evidence{Usage: PerResource[Estimate]{NoEstimate, NoEstimate}, Insufficient: Note{Code: code, Text: text, Skip: true}}
}

// Template is what the owner last asked for, and when that changed.
type Template struct {
	// Known is false if no pod of the workload has been seen.
	Known    bool
	Declared Size
	// Raised is when the owner last raised a resource's request or limit; zero if never seen.
	Raised PerResource[time.Time]
	Image  string
	// ImageSince is when the image began to run in place of another; zero for the first one seen.
	ImageSince time.Time
	// ImageWaiting is true until then. The usage so far is that of the image before.
	ImageWaiting bool
	// Trial is zero once the image has enough evidence of its own.
	Trial Trial
}

// Trial is a new image's time on the size that was learned from the images before it.
type Trial struct {
	Began time.Time
	// Shown is the highest demand that the history had until then.
	Shown PerResource[Amount]
	// Doubt says what in the image's pods has spoken against that size, at DoubtedAt; else it is empty.
	Doubt     string
	DoubtedAt time.Time
}

// State is what one recommender run hands to the next, since neither usage nor
// the inventory holds it.
type State struct {
	Containers  []ContainerState
	Calibration Calibration
	// IfEvicting is the calibration that evictions would have, while they are off.
	IfEvicting Calibration
	Power      PowerState
	// GPUDraws are those of the hour that had not ended.
	GPUDraws []GPUDraw
}

// ContainerState is the State of one container of a workload.
type ContainerState struct {
	Namespace    string
	Workload     Ref
	Container    string
	Template     Template
	RollbackHold RollbackHold
	// Request is the last run's Estimate.Request.
	Request PerResource[Amount]
	// FirstDeclared is the requests that the first run saw declared. It outlives a patch of the manifest.
	FirstDeclared Resources
}
