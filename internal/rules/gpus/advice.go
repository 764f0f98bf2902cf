package gpus

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	// Under leastHours there is no advice. Confidence is low under mediumHours, and high only from highHours, nearly a week.
	leastHours, mediumHours, highHours = 12, 72, 156
	// longPause outlasts a weekend.
	longPause = 72 * time.Hour
	// goneAfter is how long a workload may be unseen and still count as running.
	goneAfter = 30 * time.Minute
	// memoryMargin is the room above the peak that a smaller device must have.
	memoryMargin = 1.1
	// fullest is the utilisation that a smaller or shared device may reach in the busiest hour.
	fullest = 0.8
	// slowdown is how many times longer the work is taken to last on a smaller model.
	slowdown    = 4
	mostSharers = 4
	nearlyAll   = 0.99
	scaleToZero = "Let it scale to zero, or stop it between uses."
)

// advise takes the first rule that applies.
func (e *evidence) advise() {
	for _, rule := range []func() bool{e.tooLittleData, e.release, e.hardlyUsed, e.fewer, e.slice, e.smaller, e.share, e.oftenIdle, e.keep} {
		if rule() {
			break
		}
	}
	if !e.running {
		e.Reason += " It was last seen at " + e.LastSeen.UTC().Format("2006-01-02 15:04 MST") + "."
	}
}

// give sets the advice, which is no surer than most, or than so many hours of evidence allow.
func (e *evidence) give(advice model.GPUAdvice, target string, most model.Confidence, hours float64, format string, args ...any) bool {
	e.Advice, e.Target, e.Confidence, e.Reason = advice, target, most, fmt.Sprintf(format, args...)
	switch {
	case hours < mediumHours:
		e.Confidence = model.ConfidenceLow
	case hours < highHours && most == model.ConfidenceHigh:
		e.Confidence = model.ConfidenceMedium
	}
	return true
}

func (e *evidence) tooLittleData() bool {
	return e.HistoryHours < leastHours && e.give(model.GPUTooLittleData, "", model.ConfidenceLow, 0,
		"It was measured for %.1f hours, and advice takes %d.", e.HistoryHours, leastHours)
}

func (e *evidence) release() bool {
	return e.running && (e.LastBusy.IsZero() || e.idleFor >= longPause) && e.give(model.GPURelease, "", model.ConfidenceHigh, e.idleFor.Hours(),
		"It did no work in the last %.0f measured hours.", e.idleFor.Hours())
}

func (e *evidence) mostlyAsleep() bool { return e.asleep.Hours() >= e.HistoryHours/2 }

// hardlyUsed keeps a few minutes of work, such as a check of health, from passing for a light load.
func (e *evidence) hardlyUsed() bool {
	return e.mostlyAsleep() && e.IdleHours >= nearlyAll*e.Hours && e.give(model.GPUReleaseWhenIdle, "", model.ConfidenceMedium, e.HistoryHours,
		"Its GPUs worked for %.0f minutes in %.0f hours. %s", model.MinutesPerHour*(e.Hours-e.IdleHours), e.HistoryHours, scaleToZero)
}

// fewer is less sure where the work moves from GPU to GPU, since each may hold a model of its own.
// Only the time in which it had a GPU to spare is evidence, or a workload that has just grown would be told to shrink back.
func (e *evidence) fewer() bool {
	needed, most := math.Ceil(e.mostBusy), model.ConfidenceHigh
	if e.everBusy > needed {
		most = model.ConfidenceLow
	}
	var spare time.Duration
	for _, count := range e.counts {
		if needed+1 <= count {
			spare += time.Minute
		}
	}
	return e.Profile == "" && !e.Shared && needed+1 <= e.GPUs && spare.Hours() >= leastHours && e.give(model.GPUFewer, fmt.Sprint(needed), most, spare.Hours(),
		"At most %.0f of its %.0f GPUs worked in the same minute.", needed, e.GPUs)
}

// resizable is true if each pod has one device to itself, of one kind, and its use of memory is known.
// A pod that is made anew under the same name, on another device, seems to have both for a moment.
func (e *evidence) resizable() bool {
	return !e.Shared && e.severalInPod.Hours() <= (1-nearlyAll)*e.HistoryHours && !e.mixed && e.PeakMemory != model.Missing
}

func (e *evidence) neededMemory() float64 { return memoryMargin * float64(e.PeakMemory) }

func (e *evidence) peaks() string {
	if e.PeakMemory == model.Missing {
		return fmt.Sprintf("Its busiest hour was at %.0f%%, and its memory is not measured", 100*e.BusiestHour)
	}
	return fmt.Sprintf("Its busiest hour was at %.0f%% and its memory peaked at %.1f GiB", 100*e.BusiestHour, float64(e.PeakMemory)/float64(model.GiB))
}

// slice assumes that the work fills the device whenever it runs, and so takes longer in proportion on fewer slices.
func (e *evidence) slice() bool {
	m, now := migOf(e.Model), SliceShare(e.Model, e.Profile)
	for _, p := range m.profiles {
		part := float64(p.slices) / float64(m.slices) / now
		if e.resizable() && part < 1 && p.usable() >= e.neededMemory() && e.BusiestHour/part <= fullest {
			return e.give(model.GPUSlice, p.String(), model.ConfidenceMedium, e.HistoryHours,
				"%s. A %s slice holds that, but each request may take up to %.1f times as long.", e.peaks(), p, 1/part)
		}
	}
	return false
}

// smaller names only a model with at most two thirds of the memory, so never one of the same class.
func (e *evidence) smaller() bool {
	for _, m := range smallModels {
		fits := float64(m.usable) >= e.neededMemory() && 3*m.usable.Amount() <= 2*e.Memory
		if e.resizable() && e.Profile == "" && fits && e.BusiestHour*slowdown <= fullest {
			return e.give(model.GPUSmaller, m.name, model.ConfidenceLow, e.HistoryHours,
				"%s. The %s holds that, but is slower, so try it first.", e.peaks(), m.name)
		}
	}
	return false
}

func (e *evidence) share() bool {
	if !e.resizable() || e.Profile != "" || e.Memory <= 0 {
		return false
	}
	pods := int(min(float64(e.Memory)/e.neededMemory(), fullest/e.BusiestHour, mostSharers))
	return pods > 1 && e.give(model.GPUShare, strconv.Itoa(pods), model.ConfidenceMedium, e.HistoryHours,
		"%s. %d such pods fit on one GPU, but time-slicing isolates neither memory nor faults.", e.peaks(), pods)
}

func (e *evidence) oftenIdle() bool {
	return e.mostlyAsleep() && e.give(model.GPUReleaseWhenIdle, "", model.ConfidenceMedium, e.HistoryHours,
		"It did no work at all in %.0f of %.0f hours. %s", e.asleep.Hours(), e.HistoryHours, scaleToZero)
}

func (e *evidence) keep() bool {
	return e.give(model.GPUKeep, "", model.ConfidenceMedium, e.HistoryHours, "%s. Nothing smaller is known to be enough.", e.peaks())
}
