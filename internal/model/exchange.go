package model

import (
	"errors"
	"iter"
	"time"
)

// Batch is what the collector read for consecutive minutes. It is stored whole
// or not at all, and moves the watermark to Span.To.
type Batch struct {
	// After is the watermark that the batch follows; zero for a shard's first.
	// It is before Span.From only when the minutes between are given up as a gap.
	After time.Time
	Span  Span
	// Series each have Span.Minutes() samples, and keys of their own.
	Series []Series
	Nodes  []NodeSample
	// OOMKills may repeat earlier ones; the first report of a kill stands.
	OOMKills []OOMKill
	// Startups are of containers in Series. One start may be reported in several batches, and from a few minutes before Span.
	Startups []Startup
	// LimitUse is of containers in Series. One hour may be reported in several batches, and the highest readings stand.
	LimitUse []LimitUse
	// HPAHours may repeat an hour, and the highest readings stand.
	HPAHours []HPAHour
	// GPUHours have only minutes of Span, and keys of their own. They add to those of earlier batches.
	GPUHours []GPUHour
	// Gaps are the runs of minutes in (After, Span.To] for which the source had no container at all.
	Gaps []Span
	// Quiet are the runs of minutes in Span in which the chosen namespaces had no container, while others had some.
	Quiet []Span
}

// ErrWatermarkMoved says that another collector stored a Batch's minutes first.
var ErrWatermarkMoved = errors.New("another collector moved the watermark")

// ErrNoUsage says that nothing has been collected for the cluster yet.
var ErrNoUsage = errors.New("no usage has been collected yet")

// Snapshot is one consistent reading of all that a recommender run needs.
type Snapshot struct {
	// Recent is the last 60 minutes. It ends at the watermark, or at the time
	// asked for (cut to the minute) if that is earlier. It waits for a shard that is a little late.
	Recent Span
	// Behind has the last minute, or zero, of each namespace whose shard is later than that.
	// Its usage is incomplete, and its pods may be gone.
	Behind map[string]time.Time
	// Inventory's pods may share their slices and maps, so those must be copied before a change.
	Inventory Inventory
	// Series holds every container with a sample since the start asked for, and may
	// hold others. Samples covers Recent, or is nil if it has none there.
	Series []Series
	// Hours yields, once and in any order, the summaries of the hours that begin
	// at or after the start asked for and end by Recent.To.
	Hours iter.Seq2[SeriesHour, error]
	// OOMKills are those since the start asked for, up to the time asked for.
	OOMKills []OOMKill
	// Startups are those since the start asked for, up to Recent.To. Each is of a container in Series.
	Startups []Startup
	// LimitUse has the highest readings since the start asked for, of each container in Series that has any.
	LimitUse []LimitUse
	// HPAHours are those that begin since the start asked for, and before Recent.To, oldest first.
	HPAHours []HPAHour
	// GPUHours are those since the start asked for that touch the GPUWindow up to Recent.To, oldest first.
	GPUHours []GPUHour
	// Quiet has those of the batches, since the start asked for and up to Recent.To. The database doesn't keep them.
	Quiet []Span
	// State is that of the latest successful run; zero if there is none.
	State State
	// Load is the newest node_load1 of each node within Recent.
	Load map[string]NodeLoad
	// Watts has each node's minutes with a power reading in the WattsWindow up to Recent.To, oldest first and without Load1.
	Watts map[string][]NodeSample
}

// AddNodeSample adds to Load and Watts, which must not be nil, what they keep of a sample. Samples must come oldest first.
func (s *Snapshot) AddNodeSample(n NodeSample) {
	if n.Minute = n.Minute.UTC(); !s.Recent.Contains(n.Minute) {
		return
	}
	if n.Load1 != nil {
		s.Load[n.Node] = NodeLoad{At: n.Minute, Load1: *n.Load1}
	}
	if n.Load1 = nil; (n.CPUWatts != nil || n.GPUWatts != nil) && s.Recent.To.Sub(n.Minute) < WattsWindow {
		s.Watts[n.Node] = append(s.Watts[n.Node], n)
	}
}

// SeriesHour is the summary of one hour of one of a Snapshot's Series.
type SeriesHour struct {
	// Series is an index into Snapshot.Series.
	Series int
	Start  time.Time
	Summary
}

// NodeLoad is one reading of node_load1.
type NodeLoad struct {
	At    time.Time
	Load1 float64
}
