// Package peer runs other right-sizers, VPA and KRR, as backtest policies.
// Their targets depend on usage alone, so one pass over a trace serves every margin and every replay.
package peer

import (
	"context"
	"time"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

// Margin is the fraction that a peer adds to its estimate of each resource. It is above -1.
type Margin = model.PerResource[float64]

// Peer is a right-sizer with a margin to turn.
type Peer struct {
	Name    string
	Default Margin
	// sizers makes the sizers of so many workloads.
	sizers func(workloads int, margins []Margin) []sizer
}

// sizer follows one workload.
type sizer interface {
	// observe takes the step that begins at a time. It gives a target for each margin, or nil if the last ones stand.
	observe(at time.Time, s model.Sample) []model.Size
}

// Recording is a peer's targets over one trace, at several margins.
type Recording struct {
	// changes lists the targets that each step brought.
	changes [][]change
}

type change struct {
	workload int
	targets  []model.Size
}

// Record shows a trace to the peer.
func (p Peer) Record(ctx context.Context, tr *trace.Trace, margins []Margin) (*Recording, error) {
	r := &recorder{next: tr.Start, sizers: p.sizers(len(tr.Workloads), margins)}
	// The harness does the feeding, so that a peer gets the very samples that Tare gets.
	if _, err := backtest.Run(ctx, tr, func([]string, time.Time) backtest.Policy { return r }, backtest.Options{}); err != nil {
		return nil, err
	}
	return &Recording{r.changes}, nil
}

type recorder struct {
	next    time.Time
	sizers  []sizer
	changes [][]change
}

func (r *recorder) Observe(samples []model.Sample) {
	var changes []change
	for i, s := range samples {
		if targets := r.sizers[i].observe(r.next, s); targets != nil {
			changes = append(changes, change{i, targets})
		}
	}
	r.changes, r.next = append(r.changes, changes), r.next.Add(trace.Step)
}

func (*recorder) Decide(_ time.Time, _ [][]int, current []model.Size) []model.Size { return current }

// Policy is the peer at one of the recorded margins, by index. It serves only the recorded trace.
func (r *Recording) Policy(margin int) backtest.NewPolicy {
	return func(workloads []string, _ time.Time) backtest.Policy {
		return &player{r.changes, margin, make([]model.Size, len(workloads))}
	}
}

// player moves on only when it is shown a step, so it can't look ahead, and is late when the replay is.
type player struct {
	ahead   [][]change
	margin  int
	targets []model.Size
}

func (p *player) Observe([]model.Sample) {
	for _, c := range p.ahead[0] {
		p.targets[c.workload] = c.targets[p.margin]
	}
	p.ahead = p.ahead[1:]
}

func (p *player) Decide(time.Time, [][]int, []model.Size) []model.Size { return p.targets }
