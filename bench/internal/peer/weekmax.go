package peer

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

const week = 7 * 24 * time.Hour

// WeekMax requests the most that any replica has used in the last 7 days, and evicts nothing.
func WeekMax() Peer {
	return Peer{Name: "week-max", due: always, sizer: func(margin Margin, _ int) sizer { return &weekSizer{margin: margin} }}
}

type weekSizer struct {
	margin Margin
	// records has the samples that no later one has reached, so the oldest is the highest.
	records model.PerResource[[]record]
}

type record struct {
	unix  int64
	usage model.Amount
}

func (w *weekSizer) replica() func(time.Time, model.Sample) { return w.observe }

func (w *weekSizer) observe(at time.Time, s model.Sample) {
	for _, r := range model.AllResources {
		records := w.records[r]
		for len(records) > 0 && records[len(records)-1].usage <= s.Usage(r) {
			records = records[:len(records)-1]
		}
		w.records[r] = append(records, record{at.Unix(), s.Usage(r)})
	}
}

func (w *weekSizer) advise(through time.Time) (a advice) {
	var highest model.PerResource[float64]
	for _, r := range model.AllResources {
		for len(w.records[r]) > 0 && w.records[r][0].unix < through.Add(-week).Unix() {
			w.records[r] = w.records[r][1:]
		}
		if len(w.records[r]) == 0 {
			return a
		}
		highest[r] = float64(w.records[r][0].usage)
	}
	requests := withMargin(highest, w.margin)
	for _, r := range model.AllResources {
		a.target.Requests.Set(r, sizing.RoundRequest(r, requests.Get(r)))
	}
	return a
}
