package testenv

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/golang/snappy"
	"google.golang.org/protobuf/encoding/protowire"
)

// Series is one time series. Labels includes __name__.
type Series struct {
	Labels map[string]string
	Points []Point
}

// Point is one sample.
type Point struct {
	Time  time.Time
	Value float64
}

const (
	// writeWindow is how far one series may get ahead of the others. With its usual blocks,
	// Prometheus refuses samples an hour older than its newest.
	writeWindow     = time.Hour
	maxRequestBytes = 4 << 20
)

// Field numbers of Prometheus's remote write protocol, version 1.
const (
	requestSeries protowire.Number = 1
	seriesLabel   protowire.Number = 1
	seriesSample  protowire.Number = 2
	labelName     protowire.Number = 1
	labelValue    protowire.Number = 2
	sampleValue   protowire.Number = 1
	sampleTime    protowire.Number = 2
)

// unsent is what remains to be written of one series.
type unsent struct {
	labels []byte
	points []Point
}

// Write sends series oldest first, and returns once they can be queried. A series that Prometheus
// already has can only be extended forward in time.
func (p *Prom) Write(ctx context.Context, series []Series) error {
	byTime := func(a, b Point) int { return a.Time.Compare(b.Time) }
	queue := make([]unsent, len(series))
	for i, s := range series {
		points := s.Points
		if !slices.IsSortedFunc(points, byTime) {
			points = slices.SortedStableFunc(slices.Values(points), byTime)
		}
		queue[i] = unsent{labels: encodeLabels(s.Labels), points: points}
	}
	for {
		queue = slices.DeleteFunc(queue, func(u unsent) bool { return len(u.points) == 0 })
		if len(queue) == 0 {
			return p.flush(ctx)
		}
		oldest := slices.MinFunc(queue, func(a, b unsent) int { return byTime(a.points[0], b.points[0]) })
		if err := p.writeBefore(ctx, queue, oldest.points[0].Time.Add(writeWindow)); err != nil {
			return err
		}
	}
}

// writeBefore sends the points before end, and removes them from the queue.
func (p *Prom) writeBefore(ctx context.Context, queue []unsent, end time.Time) error {
	var request, message []byte
	for i := range queue {
		u := &queue[i]
		n := sort.Search(len(u.points), func(j int) bool { return !u.points[j].Time.Before(end) })
		if n == 0 {
			continue
		}
		if len(request) > maxRequestBytes {
			if err := p.post(ctx, request); err != nil {
				return err
			}
			request = request[:0]
		}
		message = append(message[:0], u.labels...)
		for _, point := range u.points[:n] {
			message = appendSample(message, point)
		}
		request = appendField(request, requestSeries, message)
		u.points = u.points[n:]
	}
	return p.post(ctx, request)
}

func encodeLabels(labels map[string]string) []byte {
	var out []byte
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		// To Prometheus, an empty label is an absent one.
		if value := labels[name]; value != "" {
			label := appendField(appendField(nil, labelName, []byte(name)), labelValue, []byte(value))
			out = appendField(out, seriesLabel, label)
		}
	}
	return out
}

func appendSample(out []byte, point Point) []byte {
	var buffer [24]byte
	sample := protowire.AppendTag(buffer[:0], sampleValue, protowire.Fixed64Type)
	sample = protowire.AppendFixed64(sample, math.Float64bits(point.Value))
	sample = protowire.AppendTag(sample, sampleTime, protowire.VarintType)
	sample = protowire.AppendVarint(sample, uint64(point.Time.UnixMilli()))
	return appendField(out, seriesSample, sample)
}

func appendField(out []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, field, protowire.BytesType), value)
}

func (p *Prom) post(ctx context.Context, request []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL+"/api/v1/write", bytes.NewReader(snappy.Encode(nil, request)))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-protobuf")
	req.Header.Set("Content-Encoding", "snappy")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf("remote write: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusNoContent {
		reason, _ := io.ReadAll(resp.Body)
		return fmt.Errorf("remote write: %s: %s", resp.Status, bytes.TrimSpace(reason))
	}
	return nil
}
