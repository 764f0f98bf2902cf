package model

import "time"

// Swing is how far usage rises above its mean within an hour. Each is 0 without samples.
type Swing struct {
	// Week is the root mean square over all hours, and SameHour over this clock hour's.
	Week, SameHour Amount
	LastHour       Amount
}

// Calibration is the record of how node plans have compared with the usage that followed.
type Calibration struct {
	// Strategy is that of the plans that Period.Observed counts.
	Strategy string
	// Through is the end of the usage that has been compared.
	Through time.Time
	// Periods are in order of time.
	Periods PerResource[[]Period]
	// Pending are the runs whose time in force has not been wholly measured yet, oldest first.
	Pending []Forecasts
}

// Period is the residuals of all nodes over some hours.
type Period struct {
	Start time.Time
	// Bins is a histogram of node-minutes by residual, and Minutes its sum.
	Bins    []int32
	Minutes int64
	// Observed counts node-minutes under the present strategy, and Overloaded those above their plan.
	Observed   int64
	Overloaded int64
}

// Forecasts is what one run planned for each node's pool.
type Forecasts struct {
	At    time.Time
	Nodes PerResource[[]Forecast]
}

// Forecast is the plan for the containers that share one pool.
type Forecast struct {
	// Containers holds hashes of their keys, and Requests is parallel to it.
	Containers []uint64
	Requests   []Amount
	Scale      Amount
	// Lead is the residual of a usage that equals the requests.
	Lead float64
	// Capped is how many scales the bounds on the requests kept them short of the need.
	Capped float64
}

// RiskStatus sets the risk that was asked for beside the overload that was seen, for one resource.
type RiskStatus struct {
	// Risk is the share of time for which a pool's usage may exceed its requests.
	Risk float64
	// Calibrated is true if pools are sized to Risk. It is false under another strategy, and while evidence is short.
	Calibrated bool
	// Multiplier is the number of scales that a pool reserves above its centre, if Calibrated.
	Multiplier float64
	// EvidenceHours is the node-hours of residuals on record, and NeededHours those that Risk calls for.
	EvidenceHours, NeededHours float64
	// ObservedHours is the node-hours of the last week under the present strategy, and Overload the share of them above the plan.
	ObservedHours, Overload float64
}
