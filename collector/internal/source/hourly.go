package source

import (
	"context"
	"slices"
	"sync"
	"time"

	prom "github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/internal/model"
)

// Hourly is each container's hourly maxima, as Prometheus computes them. They are enough
// to summarise most hours. The others are still read minute by minute.
type Hourly struct {
	// Span is the whole hours that can be summarised. The maxima reach one hour further.
	Span   model.Span
	source *Source
	hours  map[model.SeriesKey][]hourMaxima
	// renamed is true if a scrape has renamed the labels of some series.
	renamed bool
	// exceeded has the node of each container that ever read more than that.
	exceeded peaks
}

type hourMaxima struct {
	// highest has each value's own maximum, so its demand is an upper bound and its CPU a lower one.
	highest model.Sample
	// interrupted is true after a start, an end, a gap, a suppression or an invalid value.
	interrupted bool
	// suspect is true if a reading may be untrue, and so highest too.
	suspect bool
	// mayHoldPeak is true if CPU pressure may lift the hour's demand above every other's.
	mayHoldPeak bool
}

func (h hourMaxima) measured() bool {
	return h.highest.CPU != model.Missing && h.highest.Memory != model.Missing
}

func (h hourMaxima) complete() bool { return !h.interrupted && h.measured() }

// needsMinutes looks at the neighbours too: a gap that shows in the next hour may begin in
// this one's last minutes, and a resource that the hour before lacks may begin in any.
func needsMinutes(hours []hourMaxima, i int) bool {
	if !hours[i].interrupted && hours[i].highest.Empty() {
		return false
	}
	return !hours[i].complete() || !hours[i+1].complete() || i > 0 && !hours[i-1].measured()
}

// Hourly reads a span of whole hours and the hour after it, at most chunk in one query. Each of
// picks chooses hours by their start: over those, each container's highest demand will be exact.
func (s *Source) Hourly(ctx context.Context, span model.Span, chunk time.Duration, picks []func(time.Time) bool) (*Hourly, error) {
	o := &Hourly{Span: span, source: s, hours: map[model.SeriesKey][]hourMaxima{}}
	span.To = span.To.Add(time.Hour)
	var mu sync.Mutex
	var suppressions prom.Matrix
	g, reading := errgroup.WithContext(ctx)
	ask := func(q query, use func(prom.Matrix)) {
		for from := span.From; from.Before(span.To); from = from.Add(chunk) {
			in := s.over(model.Span{From: from, To: from.Add(min(chunk, span.To.Sub(from)))})
			in.step = time.Hour
			g.Go(func() error {
				matrix, err := s.read(reading, q, in)
				mu.Lock()
				defer mu.Unlock()
				o.renamed = o.renamed || renamed(matrix)
				use(matrix)
				return err
			})
		}
	}
	ask(hourlyCPU, o.setter(func(h *hourMaxima, v float64) { setCPU(&h.highest, v) }))
	ask(hourlyMemory, o.setter(func(h *hourMaxima, v float64) { setMemory(&h.highest, v) }))
	ask(hourlyPressure, o.setter(func(h *hourMaxima, v float64) { setPressure(&h.highest, v) }))
	gaps := []query{cpuGaps}
	// One scrape gives both resources, so a short rate vouches for the memory of its block too.
	if s.rateWindow > 5*time.Minute {
		gaps = append(gaps, memoryGaps)
	}
	for _, q := range gaps {
		ask(q, o.setter(func(h *hourMaxima, _ float64) { h.interrupted = true }))
	}
	ask(suspects, o.setter(func(h *hourMaxima, _ float64) { h.interrupted, h.suspect = true, true }))
	ask(hourlySuppressed, func(matrix prom.Matrix) { suppressions = append(suppressions, matrix...) })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	o.markSuppressed(suppressions)
	o.dropZeroHours()
	if err := o.markAboveNodes(ctx, span); err != nil {
		return nil, err
	}
	for _, pick := range picks {
		o.markPossiblePeaks(pick)
	}
	return o, nil
}

// dropZeroHours empties the hours in which every scrape read 0 bytes, since their minutes would all be dropped.
func (o *Hourly) dropZeroHours() {
	dropped := 0
	for _, hours := range o.hours {
		for i, h := range hours {
			if h.highest.Memory == 0 {
				hours[i] = hourMaxima{highest: model.NoSample}
				dropped += model.MinutesPerHour
			}
		}
	}
	o.source.drop(workingSet, Zero, dropped)
}

func (o *Hourly) markAboveNodes(ctx context.Context, span model.Span) (err error) {
	highest := peaks{}
	for key, hours := range o.hours {
		for _, h := range hours {
			highest.add(key, h.highest)
		}
	}
	o.exceeded, err = o.source.exceededNodes(ctx, span, highest)
	for key, node := range o.exceeded {
		for i, h := range o.hours[key] {
			if exceeds(h.highest, node) {
				o.hours[key][i].interrupted, o.hours[key][i].suspect = true, true
			}
		}
	}
	return err
}

func (o *Hourly) length() int { return o.index(o.Span.To) + 1 }

func (o *Hourly) index(start time.Time) int {
	return int(start.Sub(o.Span.From).Round(time.Hour) / time.Hour)
}

func (o *Hourly) start(i int) time.Time { return o.Span.From.Add(time.Duration(i) * time.Hour) }

// each passes on the points of a series, which are stamped with their hours' ends.
func (o *Hourly) each(series *prom.SampleStream, hours []hourMaxima, set func(*hourMaxima, float64)) {
	for _, point := range series.Values {
		switch i, v := o.index(point.Timestamp.Time())-1, float64(point.Value); {
		case i < 0 || i >= len(hours):
		case whyInvalid(v) != "":
			hours[i].interrupted = true
		default:
			set(&hours[i], v)
		}
	}
}

func (o *Hourly) setter(set func(*hourMaxima, float64)) func(prom.Matrix) {
	return func(matrix prom.Matrix) {
		for _, series := range matrix {
			if key, ok := containerKey(series); ok {
				if o.hours[key] == nil {
					o.hours[key] = slices.Repeat([]hourMaxima{{highest: model.NoSample}}, o.length())
				}
				o.each(series, o.hours[key], set)
			}
		}
	}
}

func (o *Hourly) markSuppressed(suppressions prom.Matrix) {
	pods := map[model.SeriesKey]prom.Matrix{}
	for _, series := range suppressions {
		pods[podKey(series)] = append(pods[podKey(series)], series)
	}
	for key, hours := range o.hours {
		for _, series := range pods[model.SeriesKey{Namespace: key.Namespace, Pod: key.Pod}] {
			o.each(series, hours, func(h *hourMaxima, _ float64) { h.interrupted = true })
		}
	}
}

// markPossiblePeaks finds the hours that pressure could lift above the highest raw CPU. Prometheus could multiply
// the two for every minute, but that join costs it several times as much as all the rest.
func (o *Hourly) markPossiblePeaks(peak func(time.Time) bool) {
	var picked []int
	for i := range o.length() {
		if peak(o.start(i)) {
			picked = append(picked, i)
		}
	}
	for _, hours := range o.hours {
		reached := model.Missing
		for _, i := range picked {
			// A counter that jumps at the end of an hour shows it only by its return in the next.
			if i+1 < len(hours) && !hours[i].suspect && !hours[i+1].suspect {
				reached = max(reached, hours[i].highest.CPU)
			}
		}
		for _, i := range picked {
			hours[i].mayHoldPeak = hours[i].mayHoldPeak || hours[i].highest.Demand(model.CPU) > reached
		}
	}
}
