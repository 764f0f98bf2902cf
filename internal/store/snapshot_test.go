package store

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/memstore"
)

type usageStore interface {
	Write(context.Context, model.Batch) error
	Read(ctx context.Context, from, at time.Time, use func(model.Snapshot) error) error
}

// contents is a Snapshot without its order.
type contents struct {
	Recent model.Span
	Series map[string]model.Series
	Hours  map[string]model.Summary
	Kills  map[string]model.OOMKill
	Starts map[string]model.Startup
	Load   map[string]model.NodeLoad
	Watts  map[string][]model.NodeSample
}

func newContents(recent model.Span) contents {
	return contents{
		recent, map[string]model.Series{}, map[string]model.Summary{}, map[string]model.OOMKill{},
		map[string]model.Startup{}, map[string]model.NodeLoad{}, map[string][]model.NodeSample{},
	}
}

func read(t *testing.T, s usageStore, from, at time.Time) (c contents) {
	t.Helper()
	must(t, s.Read(t.Context(), from, at, func(snap model.Snapshot) error {
		c = newContents(snap.Recent)
		c.Load, c.Watts = snap.Load, snap.Watts
		for _, series := range snap.Series {
			c.Series[series.Pod] = series
		}
		for _, kill := range snap.OOMKills {
			c.Kills[fmt.Sprint(kill.Pod, kill.At)] = kill
		}
		for _, start := range snap.Startups {
			c.Starts[fmt.Sprint(start.Pod, start.At)] = start
		}
		for h, err := range snap.Hours {
			must(t, err)
			key := fmt.Sprint(snap.Series[h.Series].Pod, h.Start)
			if _, ok := c.Hours[key]; ok {
				t.Errorf("hour %s came twice", key)
			}
			c.Hours[key] = h.Summary
		}
		return nil
	}))
	return c
}

// randomUsage is one batch with short-lived pods, holes, PSI and an outage of (outage.From, outage.To].
func randomUsage(r *rand.Rand) (all model.Batch, outage model.Span) {
	from := r.IntN(3) * r.IntN(60)
	n := 130 + r.IntN(200)
	all = steady(from, from+n, names("pod", 6)...)
	all.After = time.Time{}
	down := 1 + r.IntN(n-101)
	outage = model.Span{From: minute(from + down), To: minute(from + down + r.IntN(100))}
	for p, s := range all.Series {
		born, lives := r.IntN(n)*(p%2), 1+r.IntN(2*n)
		for i := range s.Samples {
			at, sample := all.Span.Minute(i), &s.Samples[i]
			*sample = model.NoSample
			if i < born || i >= born+lives || outage.Contains(at) {
				continue
			}
			if r.IntN(8) > 0 {
				sample.CPU = model.Amount([]int32{0, math.MaxInt32, r.Int32N(4e6), r.Int32N(4e6)}[r.IntN(4)])
				sample.CPUWait, sample.Constrained = r.Int32N(model.FullCPUWait+1)*int32(p/3), r.IntN(5) == 0
			}
			if r.IntN(8) > 0 && p != 2 {
				sample.Memory = model.Amount(r.Int64N(1 << 40))
			}
			if r.IntN(50) == 0 {
				all.OOMKills = append(all.OOMKills, model.OOMKill{SeriesKey: s.SeriesKey, Lineage: s.Lineage, At: at.Add(-time.Second), Limit: model.GiB})
			}
			if r.IntN(15) == 0 && !sample.Empty() {
				// Few rates, so that there are ties.
				all.Startups = append(all.Startups, model.Startup{SeriesKey: s.SeriesKey, At: at, CPU: model.Amount(1+r.IntN(3)) * 1e6})
			}
			if r.IntN(3) == 0 {
				maybe := func() *float64 { return []*float64{nil, new(r.Float64())}[r.IntN(2)] }
				all.Nodes = append(all.Nodes, model.NodeSample{Node: s.Pod, Minute: at, Load1: maybe(), CPUWatts: maybe(), GPUWatts: maybe()})
			}
		}
	}
	return all, outage
}

// writeInPieces writes all but the outage, in batches whose length next gives.
func writeInPieces(t *testing.T, s usageStore, all model.Batch, outage model.Span, next func() int) {
	t.Helper()
	var after time.Time
	for i := 0; i < all.Span.Minutes(); {
		from := all.Span.Minute(i - 1)
		if outage.Contains(all.Span.Minute(i)) {
			i++
			continue
		}
		end := min(i+next(), all.Span.Minutes())
		b := model.Batch{After: after, Span: model.Span{From: from, To: all.Span.Minute(end - 1)}}
		for _, series := range all.Series {
			series.Samples = series.Samples[i:end]
			b.Series = append(b.Series, series)
		}
		for _, n := range all.Nodes {
			if b.Span.Contains(n.Minute) {
				b.Nodes = append(b.Nodes, n)
			}
		}
		for _, start := range all.Startups {
			if b.Span.Contains(start.At) {
				b.Startups = append(b.Startups, start)
			}
		}
		for _, kill := range all.OOMKills {
			if kill.At.Before(b.Span.To) {
				b.OOMKills = append(b.OOMKills, kill)
			}
		}
		must(t, s.Write(t.Context(), b))
		after, i = b.Span.To, end
	}
}

// expected works a reading out minute by minute, without the code that the stores share.
func expected(all model.Batch, from, at time.Time) contents {
	to := at.Truncate(time.Minute)
	if to.After(all.Span.To) {
		to = all.Span.To
	}
	c := newContents(model.Span{From: to.Add(-time.Hour), To: to})
	for _, s := range all.Series {
		hours, recent := map[time.Time]*model.Hour{}, model.NewHour()
		for i, sample := range s.Samples {
			if m := all.Span.Minute(i); !sample.Empty() && !m.After(to) {
				start, index := model.HourOf(m)
				if hours[start] == nil {
					hours[start] = model.NewHour()
				}
				hours[start][index] = sample
				if age := int(to.Sub(m).Minutes()); age < 60 {
					recent[59-age] = sample
				}
			}
		}
		if s.Samples = nil; *recent != *model.NewHour() {
			s.Samples = recent[:]
		}
		for start, h := range hours {
			c.Series[s.Pod] = s
			if !start.Before(from) && !start.Add(time.Hour).After(to) {
				c.Hours[fmt.Sprint(s.Pod, start)] = h.Summary()
			}
		}
	}
	for _, kill := range all.OOMKills {
		if !kill.At.Before(from) && !kill.At.After(at) {
			c.Kills[fmt.Sprint(kill.Pod, kill.At)] = kill
		}
	}
	for _, start := range all.Startups {
		beaten := slices.ContainsFunc(all.Startups, func(o model.Startup) bool {
			return o.Pod == start.Pod && o.At.Hour() == start.At.Hour() && (o.CPU > start.CPU || o.CPU == start.CPU && o.At.Before(start.At))
		})
		if !beaten && !start.At.Before(from) && !start.At.After(to) {
			c.Starts[fmt.Sprint(start.Pod, start.At)] = start
		}
	}
	for _, n := range all.Nodes {
		if n.Load1 != nil && c.Recent.Contains(n.Minute) {
			c.Load[n.Node] = model.NodeLoad{At: n.Minute, Load1: *n.Load1}
		}
		if n.Load1 = nil; n.Watts() > 0 && !n.Minute.After(to) && to.Sub(n.Minute) < model.WattsWindow {
			c.Watts[n.Node] = append(c.Watts[n.Node], n)
		}
	}
	return c
}

func TestBothStoresGiveTheSameSnapshotHoweverBatchesAreCut(t *testing.T) {
	db := migrated(t)
	for seed := range uint64(25) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			all, outage := randomUsage(r)
			s, memory := db.as(t.Name()), memstore.New()
			next := func() int { return 1 + r.IntN([]int{3, 30, 200}[r.IntN(3)]) }
			writeInPieces(t, s, all, outage, next)
			writeInPieces(t, memory, all, outage, next)
			for range 5 {
				from := minute(r.IntN(5) * 30)
				at := all.Span.To.Add(time.Duration(r.IntN(4200)-3600) * time.Second)
				same(t, "database", expected(all, from, at), read(t, s, from, at))
				same(t, "memory", expected(all, from, at), read(t, memory, from, at))
				at = minute(r.IntN(all.Span.Minutes()))
				same(t, "database, long before the watermark", expected(all, from, at), read(t, s, from, at))
			}
		})
	}
}

func TestMinuteByMinuteEqualsOneBackfill(t *testing.T) {
	s := migrated(t)
	all, _ := randomUsage(rand.New(rand.NewPCG(1, 1)))
	must(t, s.as("backfill").Write(t.Context(), all))
	writeInPieces(t, s, all, model.Span{}, func() int { return 1 })

	same(t, "snapshot", read(t, s.as("backfill"), t0, all.Span.To), read(t, s, t0, all.Span.To))
	const usage = `SELECT to_jsonb(u) - 'cluster' FROM tare.usage_hourly u WHERE cluster = '%s' ORDER BY pod, hour`
	same(t, "usage_hourly", query(t, s, fmt.Sprintf(usage, "backfill")), query(t, s, fmt.Sprintf(usage, "a")))
	expect(t, s, `SELECT count(*) FROM tare_private.recent_minutes m, tare_private.clusters c
		WHERE c.id = m.cluster_id AND minute <= date_trunc('hour', watermark)`, "(0)")
}

func TestTheViewSummarisesTheOpenHourAsGoWill(t *testing.T) {
	s := migrated(t)
	all, _ := randomUsage(rand.New(rand.NewPCG(2, 2)))
	must(t, s.Write(t.Context(), all))
	const usage = `SELECT to_jsonb(u) - 'complete' FROM tare.usage_hourly u ORDER BY pod, hour`
	expect(t, s, `SELECT DISTINCT complete FROM tare.usage_hourly ORDER BY 1`, "(f)", "(t)")
	before := query(t, s, usage)

	must(t, s.Write(t.Context(), model.Batch{After: all.Span.To, Span: model.Span{From: all.Span.To, To: all.Span.To.Add(time.Hour)}}))
	expect(t, s, `SELECT DISTINCT complete FROM tare.usage_hourly`, "(t)")
	same(t, "usage_hourly", before, query(t, s, usage))
}
