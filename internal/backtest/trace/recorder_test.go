package trace

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tare-k8s/tare/internal/model"
)

func TestRecorderKeepsTheHighestDemandOfAnyReplica(t *testing.T) {
	start := time.Date(2025, 1, 1, 9, 55, 0, 0, time.UTC)
	web := model.Lineage{Workload: model.Ref{Kind: "Deployment", Name: "web"}}
	r := NewRecorder()
	add := func(pod string, lineage model.Lineage, minute time.Duration, samples ...model.Sample) {
		key := model.SeriesKey{Namespace: "shop", Pod: pod, Container: "app"}
		r.Add(&model.Series{SeriesKey: key, Lineage: lineage, Samples: samples}, start.Add(minute*time.Minute))
	}
	add("web-1", web, 4, model.Sample{CPU: 1e6, Memory: 10}, model.Sample{CPU: 2e6, Memory: 20, CPUWait: model.FullCPUWait / 2})
	// The owner of web-2 is found only later, and that of lost never.
	add("web-2", model.Lineage{}, 0, model.Sample{CPU: 5e5, Memory: 40})
	add("web-2", web, 9, model.Sample{CPU: 2.5e6, Memory: 5}, model.Sample{CPU: 9e6, Memory: model.Missing})
	add("lost", model.Lineage{}, 5, model.Sample{CPU: 1, Memory: 1})

	got, err := r.Trace()
	want := &Trace{Start: start, Steps: 2, Workloads: []Workload{
		{Name: "shop/Deployment/web/app", Cores: []float64{1, 3}, Bytes: []float64{40, 20}},
		{Name: "shop/Pod/lost/app", Cores: []float64{math.NaN(), 1e-6}, Bytes: []float64{math.NaN(), 1}},
	}}
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
