package testenv

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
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
	writeWindow       = time.Hour
	samplesPerRequest = 200_000
)

// unsent is what remains to be written of one series.
type unsent struct {
	labels []prompb.Label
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
		queue[i] = unsent{prompb.FromLabels(labels.FromMap(s.Labels).WithoutEmpty(), nil), points}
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
	var request prompb.WriteRequest
	queued := 0
	for i := range queue {
		u := &queue[i]
		samples := make([]prompb.Sample, sort.Search(len(u.points), func(j int) bool { return !u.points[j].Time.Before(end) }))
		if len(samples) == 0 {
			continue
		}
		if queued > samplesPerRequest {
			if err := p.post(ctx, &request); err != nil {
				return err
			}
			request.Timeseries, queued = nil, 0
		}
		for j := range samples {
			samples[j] = prompb.Sample{Timestamp: u.points[j].Time.UnixMilli(), Value: u.points[j].Value}
		}
		request.Timeseries = append(request.Timeseries, prompb.TimeSeries{Labels: u.labels, Samples: samples})
		// A label takes about as much room as two samples.
		u.points, queued = u.points[len(samples):], queued+len(samples)+2*len(u.labels)
	}
	return p.post(ctx, &request)
}

func (p *Prom) post(ctx context.Context, request *prompb.WriteRequest) error {
	body, err := request.Marshal()
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL+"/api/v1/write", bytes.NewReader(snappy.Encode(nil, body)))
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
