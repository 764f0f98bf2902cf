// Package memstore stands in for the database when there is none, as in `tare scan`.
// It keeps hourly summaries and the last two hours of samples.
package memstore

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// sampleWindow lets Read serve any time in the watermark's last hour.
const sampleWindow = 2 * time.Hour

// Store holds one cluster. It is safe for concurrent use.
type Store struct {
	mu        sync.RWMutex
	watermark time.Time
	inventory model.Inventory
	ids       map[model.SeriesKey]int32
	series    []series
	samples   map[time.Time]model.Hours
	summaries []hourSummaries
	nodes     []model.NodeSample
	quiet     []model.Span
	kills     []model.OOMKill
	killed    map[killKey]bool
	startups  map[startupKey]model.Startup
	// limitUse has each series' readings by the start of their day.
	limitUse map[int32]map[time.Time]model.LimitUse
	// hpaHours has each hour under its names and start alone.
	hpaHours map[model.HPAHour]model.HPAHour
	gpuHours map[model.GPUHourKey]model.GPUHour
}

type series struct {
	model.Series
	first time.Time
}

type hourSummaries struct {
	start     time.Time
	ids       []int32
	summaries []model.Summary
}

type killKey struct {
	model.SeriesKey
	unixMicro int64
}

// New returns an empty store.
func New() *Store {
	return &Store{
		ids:      map[model.SeriesKey]int32{},
		samples:  map[time.Time]model.Hours{},
		killed:   map[killKey]bool{},
		startups: map[startupKey]model.Startup{},
		limitUse: map[int32]map[time.Time]model.LimitUse{},
		hpaHours: map[model.HPAHour]model.HPAHour{},
		gpuHours: map[model.GPUHourKey]model.GPUHour{},
	}
}

// Watermark is the last minute stored; zero before the first Write.
func (s *Store) Watermark(context.Context) (time.Time, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.watermark, nil
}

// WriteInventory replaces the inventory, unless the stored one is newer.
// The caller must not change its objects afterwards.
func (s *Store) WriteInventory(_ context.Context, inv model.Inventory) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !inv.At.Before(s.inventory.At) {
		s.inventory = inv
	}
	return nil
}

// Write stores a batch, or returns model.ErrWatermarkMoved if it doesn't follow the watermark.
func (s *Store) Write(_ context.Context, b model.Batch) error {
	if err := b.Validate(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !b.After.Equal(s.watermark) {
		return model.ErrWatermarkMoved
	}
	s.watermark = b.Span.To.UTC()
	horizon := s.watermark.Add(-sampleWindow)
	ids := s.register(&b)
	for _, cut := range b.Cuts() {
		first := model.Span{From: b.Span.From, To: cut.Start}.Minutes()
		// The short way, for an hour that is all in this batch and too old for its samples to be kept.
		if first >= 0 && !cut.Start.Add(time.Hour).After(horizon) {
			s.addSummaries(cut.Start, ids, func(i int) model.Summary { return (*model.Hour)(b.Series[i].Samples[first:]).Summary() })
			continue
		}
		if s.samples[cut.Start] == nil {
			s.samples[cut.Start] = model.Hours{}
		}
		hours := s.samples[cut.Start]
		hours.Fill(cut, b.Series, ids)
		if cut.Completes {
			measured := slices.Sorted(maps.Keys(hours))
			s.addSummaries(cut.Start, measured, func(i int) model.Summary { return hours[measured[i]].Summary() })
		}
		// Within the loop, so that a long batch is never held twice.
		maps.DeleteFunc(s.samples, func(start time.Time, _ model.Hours) bool {
			return !start.Add(time.Hour).After(horizon)
		})
	}
	s.quiet = append(s.quiet, b.Quiet...)
	s.addStartups(b.Startups)
	s.addLimitUse(b.LimitUse)
	s.addHPAHours(b.HPAHours)
	s.addGPUHours(b.GPUHours)
	s.nodes = slices.DeleteFunc(append(s.nodes, b.Nodes...), func(n model.NodeSample) bool {
		return !n.Minute.After(horizon)
	})
	for _, kill := range b.OOMKills {
		if key := (killKey{kill.SeriesKey, kill.At.UnixMicro()}); !s.killed[key] {
			s.killed[key] = true
			s.kills = append(s.kills, kill)
		}
	}
	return nil
}

// register returns the id of each of the batch's series. One that was never measured needs none.
func (s *Store) register(b *model.Batch) []int32 {
	ids := make([]int32, len(b.Series))
	for i := range b.Series {
		in := &b.Series[i]
		id, ok := s.ids[in.SeriesKey]
		if !ok {
			first := in.FirstMinute(b.Span)
			if first.IsZero() {
				continue
			}
			id = int32(len(s.series))
			s.ids[in.SeriesKey] = id
			s.series = append(s.series, series{model.Series{SeriesKey: in.SeriesKey}, first})
		}
		if in.Known() {
			s.series[id].Lineage = in.Lineage
		}
		ids[i] = id
	}
	return ids
}

// addSummaries stores one hour. summary gives that of the series with the i-th id.
func (s *Store) addSummaries(start time.Time, ids []int32, summary func(i int) model.Summary) {
	hour := hourSummaries{start, make([]int32, 0, len(ids)), make([]model.Summary, 0, len(ids))}
	for i, id := range ids {
		if each := summary(i); !each.Empty() {
			hour.ids, hour.summaries = append(hour.ids, id), append(hour.summaries, each)
		}
	}
	s.summaries = append(s.summaries, hour)
}
