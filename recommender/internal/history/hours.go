package history

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// compact is an amount in 16 bits, rounded up by at most 0.4%, since a run holds every hour of every workload. 0 is Missing.
type compact uint16

// compactShift drops the low bits of a float32. Its sign is always 0.
const compactShift = 15

func encode(a model.Amount) compact {
	if a == model.Missing {
		return 0
	}
	return compact(max((math.Float32bits(float32(a))+1<<compactShift-1)>>compactShift, 1))
}

func (c compact) amount() model.Amount {
	if c == 0 {
		return model.Missing
	}
	return model.Amount(math.Float32frombits(uint32(c) << compactShift))
}

// busiest is the highest mean and maximum among a workload's replicas in one hour.
type busiest struct{ mean, max model.PerResource[compact] }

// forecast is an outlook, kept with the aim that it was made for.
type forecast struct {
	aim     sizing.Aim
	outlook sizing.Outlook
	made    bool
}

func (g *group) addEnded(ago int, s *model.Summary) {
	if ago >= len(g.hours) {
		g.hours = append(g.hours, make([]busiest, ago+1-len(g.hours))...)
	}
	if g.scaled {
		g.addTotal(ago, s)
	}
	b := &g.hours[ago]
	for _, r := range model.AllResources {
		b.mean[r], b.max[r], g.forecasts[r].made = max(b.mean[r], encode(s.Mean[r])), max(b.max[r], encode(s.Max[r])), false
	}
}

// clock is the hour of the day in the configured zone.
func (h *History) clock(ago int) int {
	for len(h.clocks) <= ago {
		h.clocks = append(h.clocks, int(clockHourOf(h.calendar.start(len(h.clocks)), h.config.Zone)%24))
	}
	return h.clocks[ago]
}

// Hours is a key's usage in each hour that has ended, from the first in which any container was measured.
func (h *History) Hours(key Key, r model.Resource) []sizing.Hour {
	g, hours := h.groups[key], make([]sizing.Hour, max(len(h.collected)-1, 0))
	for i := range hours {
		hours[i] = h.hour(g, r, len(hours)-i)
	}
	return hours
}

// hour takes a group that may be nil.
func (h *History) hour(g *group, r model.Resource, ago int) sizing.Hour {
	var b busiest
	if g != nil && ago < len(g.hours) {
		b = g.hours[ago]
	}
	return sizing.Hour{Clock: h.clock(ago), Mean: b.mean[r].amount(), Max: b.max[r].amount()}
}

// Outlooks has the forecast for each key, which must have a history. Those that are due are made on all cores.
func (h *History) Outlooks(keys []Key, aim sizing.Aim) []sizing.Outlook {
	outlooks, due := make([]sizing.Outlook, len(keys)), []int(nil)
	for i, key := range keys {
		if kept := &h.groups[key].forecasts[aim.Resource]; kept.made && kept.aim == aim {
			outlooks[i] = kept.outlook
		} else {
			due = append(due, i)
		}
	}
	// The workers only read the clock hours.
	h.clock(len(h.collected))
	var workers sync.WaitGroup
	for part := range slices.Chunk(due, 1+len(due)/runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for _, i := range part {
				outlooks[i] = h.forecast(h.groups[keys[i]], aim)
			}
		})
	}
	workers.Wait()
	return outlooks
}

func (h *History) forecast(g *group, aim sizing.Aim) sizing.Outlook {
	f := sizing.NewForecast(aim)
	for ago := len(g.hours) - 1; ago > 0; ago-- {
		f.Add(h.hour(g, aim.Resource, ago))
	}
	g.forecasts[aim.Resource] = forecast{aim: aim, outlook: f.Outlook(h.clock(0)), made: true}
	return g.forecasts[aim.Resource].outlook
}

// ForgetHours frees those of a key, if only its forecasts need them. Hours and Outlooks may not be asked for it again.
func (h *History) ForgetHours(key Key) {
	if g := h.groups[key]; g != nil && !g.scaled {
		g.hours = nil
	}
}

// Foreseeable reports whether a forecast may size a key. A job's can't: its pods are gone before they could be resized.
func (h *History) Foreseeable(key Key, evict bool) bool {
	g := h.groups[key]
	return g != nil && !g.batch && (evict || h.accountsFor(g, g.all, sizing.CycleHours*time.Hour))
}
