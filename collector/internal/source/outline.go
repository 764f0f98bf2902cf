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

// Outline is each container's hourly maxima over whole hours, as Prometheus computes them. It stands in
// for the minutes of uneventful hours. The other hours are still read minute by minute.
type Outline struct {
	Span   model.Span
	source *Source
	hours  map[model.SeriesKey][]outlineHour
	// renamed is true if a scrape has renamed the labels of some series.
	renamed bool
	// exceeded has the node of each container that ever read more than that.
	exceeded peaks
}

type outlineHour struct {
	// highest has each value's own maximum, so its demand is an upper bound and its CPU a lower one.
	highest model.Sample
	// odd is true after a start, an end, a gap, a suppression or an invalid value.
	odd bool
	// suspect is true if a reading may be untrue, and so highest too.
	suspect bool
	// decisive is true if the hour may hold a peak that only its minutes can tell.
	decisive bool
}

func (h outlineHour) measured() bool {
	return h.highest.CPU != model.Missing && h.highest.Memory != model.Missing
}

func (h outlineHour) plain() bool { return !h.odd && h.measured() }

// eventful looks at the neighbours too: a gap that shows in the next hour may begin in
// this one's last minutes, and a resource that the hour before lacks may begin in any.
func eventful(hours []outlineHour, i int) bool {
	if !hours[i].odd && hours[i].highest.Empty() {
		return false
	}
	return i == len(hours)-1 || !hours[i].plain() || !hours[i+1].plain() || i > 0 && !hours[i-1].measured()
}

// Outline reads a span of whole hours, at most chunk of it in one query. Each of
// picks chooses hours by their start: over those, each container's highest demand will be exact.
func (s *Source) Outline(ctx context.Context, span model.Span, chunk time.Duration, picks []func(time.Time) bool) (*Outline, error) {
	o := &Outline{Span: span, source: s, hours: map[model.SeriesKey][]outlineHour{}}
	var mu sync.Mutex
	var held prom.Matrix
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
	ask(hourlyCPU, o.setter(func(h *outlineHour, v float64) { setCPU(&h.highest, v) }))
	ask(hourlyMemory, o.setter(func(h *outlineHour, v float64) { setMemory(&h.highest, v) }))
	ask(hourlyPressure, o.setter(func(h *outlineHour, v float64) { setPressure(&h.highest, v) }))
	odd := []query{cpuGaps}
	// One scrape gives both resources, so a short rate vouches for the memory of its block too.
	if s.rateWindow > 5*time.Minute {
		odd = append(odd, memoryGaps)
	}
	for _, q := range odd {
		ask(q, o.setter(func(h *outlineHour, _ float64) { h.odd = true }))
	}
	ask(suspects, o.setter(func(h *outlineHour, _ float64) { h.odd, h.suspect = true, true }))
	ask(hourlySuppressed, func(matrix prom.Matrix) { held = append(held, matrix...) })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	o.markSuppressed(held)
	o.dropZeroHours()
	if err := o.markAboveNodes(ctx); err != nil {
		return nil, err
	}
	for _, pick := range picks {
		o.markDecisive(pick)
	}
	return o, nil
}

// dropZeroHours empties the hours in which every scrape read 0 bytes, since their minutes would all be dropped.
func (o *Outline) dropZeroHours() {
	dropped := 0
	for _, hours := range o.hours {
		for i, h := range hours {
			if h.highest.Memory == 0 {
				hours[i] = outlineHour{highest: model.NoSample}
				dropped += model.MinutesPerHour
			}
		}
	}
	o.source.drop(workingSet, Zero, dropped)
}

func (o *Outline) markAboveNodes(ctx context.Context) (err error) {
	highest := peaks{}
	for key, hours := range o.hours {
		for _, h := range hours {
			highest.add(key, h.highest)
		}
	}
	o.exceeded, err = o.source.exceededNodes(ctx, o.Span, highest)
	for key, node := range o.exceeded {
		for i, h := range o.hours[key] {
			if exceeds(h.highest, node) {
				o.hours[key][i].odd, o.hours[key][i].suspect = true, true
			}
		}
	}
	return err
}

func (o *Outline) length() int { return o.index(o.Span.To) }

func (o *Outline) index(start time.Time) int {
	return int(start.Sub(o.Span.From).Round(time.Hour) / time.Hour)
}

func (o *Outline) start(i int) time.Time { return o.Span.From.Add(time.Duration(i) * time.Hour) }

// each passes on the points of a series, which are stamped with their hours' ends.
func (o *Outline) each(series *prom.SampleStream, hours []outlineHour, set func(*outlineHour, float64)) {
	for _, point := range series.Values {
		switch i, v := o.index(point.Timestamp.Time())-1, float64(point.Value); {
		case i < 0 || i >= len(hours):
		case flaw(v) != "":
			hours[i].odd = true
		default:
			set(&hours[i], v)
		}
	}
}

func (o *Outline) setter(set func(*outlineHour, float64)) func(prom.Matrix) {
	return func(matrix prom.Matrix) {
		for _, series := range matrix {
			if key, ok := containerKey(series); ok {
				if o.hours[key] == nil {
					o.hours[key] = slices.Repeat([]outlineHour{{highest: model.NoSample}}, o.length())
				}
				o.each(series, o.hours[key], set)
			}
		}
	}
}

func (o *Outline) markSuppressed(held prom.Matrix) {
	pods := map[model.SeriesKey]prom.Matrix{}
	for _, series := range held {
		pods[podKey(series)] = append(pods[podKey(series)], series)
	}
	for key, hours := range o.hours {
		for _, series := range pods[model.SeriesKey{Namespace: key.Namespace, Pod: key.Pod}] {
			o.each(series, hours, func(h *outlineHour, _ float64) { h.odd = true })
		}
	}
}

// markDecisive finds the hours that pressure could lift above the highest raw CPU. Prometheus could multiply
// the two for every minute, but that join costs it several times as much as all the rest.
func (o *Outline) markDecisive(peak func(time.Time) bool) {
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
			hours[i].decisive = hours[i].decisive || hours[i].highest.Demand(model.CPU) > reached
		}
	}
}
