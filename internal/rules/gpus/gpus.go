// Package gpus finds idle and oversized GPUs, from each pod's hours on each device.
// It is pure. The function advise reads as the rules.
package gpus

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/cost"
)

// IdleBelow is the mean utilisation under which a minute is idle.
const IdleBelow = 0.01

// Input is a cluster's GPUs.
type Input struct {
	// Through is the last minute that was collected, and At the time to advise for.
	Through, At time.Time
	// Hours are in the order of their starts.
	Hours  []model.GPUHour
	Prices cost.GPUPrices
}

// Review sums up the model.GPUWindow that ends at Through, and advises each workload.
func Review(in Input) model.GPUUse {
	use, window := model.GPUUse{Currency: in.Prices.Currency}, model.Span{From: in.Through.Add(-model.GPUWindow), To: in.Through}
	priceOf, byWorkload := pricing(in), map[model.Workload][]model.GPUHour{}
	for _, h := range in.Hours {
		mask := window.Mask(h.Start)
		switch h.Minutes, h.Busy = h.Minutes&mask, h.Busy&mask; {
		case h.Minutes == 0:
		case h.Pod == "":
			use.FreeHours += h.Share * model.HoursIn(h.Minutes)
			use.FreeCost += h.Share * model.HoursIn(h.Minutes) * priceOf(&h).Hourly
		default:
			w := cmp.Or(h.Workload, model.Ref{Kind: model.KindPod, Name: h.Pod}).In(h.Namespace)
			byWorkload[w] = append(byWorkload[w], h)
		}
	}
	for w, held := range byWorkload {
		e := gather(held, priceOf)
		e.Workload, e.running = w, in.At.Sub(e.LastSeen) <= goneAfter
		e.advise()
		use.Workloads = append(use.Workloads, e.GPUPlan)
	}
	slices.SortFunc(use.Workloads, func(a, b model.GPUPlan) int {
		return cmp.Or(cmp.Compare(b.IdleCost, a.IdleCost), cmp.Compare(b.IdleHours, a.IdleHours), cmp.Compare(a.Workload.Namespace, b.Workload.Namespace),
			cmp.Compare(a.Workload.Name, b.Workload.Name), cmp.Compare(a.Workload.Ref().GroupKind(), b.Workload.Ref().GroupKind()))
	})
	return use
}

// pricing gives a GPU whose node is gone the price of the latest one of its model whose node is not.
func pricing(in Input) func(*model.GPUHour) cost.GPUPrice {
	ofModel := map[string]cost.GPUPrice{}
	for i := range in.Hours {
		if price, ok := in.Prices.Nodes[in.Hours[i].Node]; ok {
			ofModel[in.Hours[i].Model] = price
		}
	}
	return func(h *model.GPUHour) cost.GPUPrice {
		return cmp.Or(in.Prices.Nodes[h.Node], ofModel[h.Model], in.Prices.Flat)
	}
}

// evidence is what a workload's hours say. Only measured minutes count, so a gap is neither work nor idleness.
type evidence struct {
	model.GPUPlan
	running bool
	// idleFor is the measured time since it last worked, and asleep that of the clock hours in which it never did.
	idleFor, asleep time.Duration
	// mostBusy is the most GPUs that worked in one minute, and everBusy those of its last hour that ever worked.
	mostBusy, everBusy float64
	// counts has how many GPUs it held in each minute that was measured.
	counts []float64
	// severalInPod is the time in which a pod held more than one device.
	severalInPod time.Duration
	// mixed is true if its devices were of several models or profiles.
	mixed bool
}

func gather(held []model.GPUHour, priceOf func(*model.GPUHour) cost.GPUPrice) *evidence {
	last := held[len(held)-1]
	e := &evidence{GPUPlan: model.GPUPlan{Model: last.Model, Profile: last.Profile, PeakMemory: model.Missing, Memory: model.Missing}}
	var shared float64
	worked := map[string]bool{}
	for i := range held {
		h := &held[i]
		price, all, idle := priceOf(h), h.Share*model.HoursIn(h.Minutes), h.Share*model.HoursIn(h.Minutes&^h.Busy)
		e.Hours, e.IdleHours, e.IdleCost = e.Hours+all, e.IdleHours+idle, e.IdleCost+idle*price.Hourly
		e.Source, e.KWh = cost.LessExact(e.Source, price.Source), e.KWh+all*h.Watts/1000
		e.Utilisation += all * h.Utilisation
		e.PeakMemory, worked[h.Device] = max(e.PeakMemory, h.PeakMemory), worked[h.Device] || h.Busy != 0
		if h.Model == e.Model && h.Profile == e.Profile {
			e.Memory = max(e.Memory, h.Memory)
		} else {
			e.mixed = true
		}
		if h.Sharers > 1 {
			shared += all
		}
	}
	e.Utilisation, e.Shared = e.Utilisation/e.Hours, shared > e.Hours/2
	// Pods that run for only minutes at a time fill no hour.
	e.BusiestHour = e.Utilisation

	for rest := held; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Start.Equal(rest[0].Start) {
			n++
		}
		e.BusiestHour = max(e.BusiestHour, busiest(rest[:n]))
		e.counts, rest = append(e.counts, e.addHour(rest[:n])...), rest[n:]
	}
	// The median leaves out the minutes in which a rollout doubles the pods.
	lately := slices.Sorted(slices.Values(e.counts[max(len(e.counts)-model.MinutesPerHour, 0):]))
	e.GPUs, e.HistoryHours = lately[len(lately)/2], float64(len(e.counts))/model.MinutesPerHour
	for i := len(held) - 1; i >= 0 && held[i].Start.Equal(last.Start); i-- {
		if worked[held[i].Device] {
			e.everBusy, worked[held[i].Device] = e.everBusy+held[i].Share, false
		}
	}
	return e
}

// busiest is the most work that one device did in an hour, as a share of the whole hour. So a burst counts
// the same while the hour is open as when it has ended. Pods that follow each other, as in a rollout, add up.
func busiest(held []model.GPUHour) (most float64) {
	var work, measured float64
	var minutes uint64
	for i := range held {
		h := &held[i]
		own := h.Utilisation * model.HoursIn(h.Minutes)
		most, work, measured, minutes = max(most, own), work+own, measured+model.HoursIn(h.Minutes), minutes|h.Minutes
	}
	return max(most, work/measured*model.HoursIn(minutes))
}

// addHour takes the devices of one hour, and returns how many GPUs were held in each minute that was measured.
func (e *evidence) addHour(held []model.GPUHour) (counts []float64) {
	var all, busy [model.MinutesPerHour]float64
	var working, several uint64
	ofPod := map[string]uint64{}
	for i := range held {
		h := &held[i]
		several |= ofPod[h.Pod] & h.Minutes
		ofPod[h.Pod], working = ofPod[h.Pod]|h.Minutes, working|h.Busy
		for m := range all {
			all[m] += h.Share * float64(h.Minutes>>m&1)
			busy[m] += h.Share * float64(h.Busy>>m&1)
		}
	}
	for m := range all {
		if all[m] == 0 {
			continue
		}
		counts, e.mostBusy, e.LastSeen = append(counts, all[m]), max(e.mostBusy, busy[m]), model.Span{From: held[0].Start}.Minute(m)
		if e.idleFor += time.Minute; busy[m] > 0 {
			e.idleFor, e.LastBusy = 0, e.LastSeen
		}
	}
	e.severalInPod += time.Duration(bits.OnesCount64(several)) * time.Minute
	if working == 0 {
		e.asleep += time.Duration(len(counts)) * time.Minute
	}
	return counts
}
