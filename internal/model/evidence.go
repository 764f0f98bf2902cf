package model

// Evidence is what history says of one container, of a workload or of a pod.
type Evidence struct {
	Usage        PerResource[Estimate]
	HistoryHours float64
	// Lack says why the evidence can't justify a shrink. It is zero if it can.
	Lack Note
	// CoversLimit is true if the history is long enough to add or lower a memory limit.
	CoversLimit bool
	// Constrained is true if QoS suppression or an eco cap touched the last hour.
	Constrained bool
	OOMCount    int
	// OOMMemory is the highest limit at a remembered kill.
	OOMMemory Bytes
}
