package model

import "time"

// Calibration is how cautious the strategy `calibrated` has to be in a cluster, and how often its nodes have been saturated.
type Calibration struct {
	// At is when the levels were found; zero if never. They hold for one setting of Evict, and for nodes of the size Node.
	At     time.Time
	Evict  bool
	Node   Resources
	Levels PerResource[Level]
	// Strategy is the one under which Periods were observed, and Through the end of the usage that they count.
	Strategy string
	Through  time.Time
	// Periods are in order of time.
	Periods []Period
}

// Level is the least caution that would have kept a risk, had the history run on packed nodes.
type Level struct {
	Risk float64
	// Found is false while the history has too few node-hours to tell.
	Found     bool
	Number    int
	NodeHours float64
}

// Period counts the node-minutes of some hours, and those of them in which usage exceeded the node.
type Period struct {
	Start     time.Time
	Observed  int64
	Saturated PerResource[int64]
}

// RiskStatus sets the risk that was asked for beside the saturation that was seen, for one resource.
type RiskStatus struct {
	// Risk is the share of node time for which usage may exceed what the node has.
	Risk float64
	// Calibrated is true if requests are sized to Risk. It is false under another strategy, and while evidence is short.
	Calibrated bool
	// Level is the number of the level in use, if Calibrated.
	Level float64
	// EvidenceHours is the node-hours that the history fills, and NeededHours those that Risk calls for.
	EvidenceHours, NeededHours float64
	// ObservedHours is the node-hours of the last week under the present strategy, and Saturated the share of them above the node.
	ObservedHours, Saturated float64
}
