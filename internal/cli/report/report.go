// Package report writes recommendations for people and for programs, with a file for each format.
// Every format has the rows of the view workload_recommendations, largest waste first.
package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/row"
)

// Report is the recommendations of one cluster at one time.
type Report struct {
	cluster         string
	at              time.Time
	recommendations []model.Recommendation
	hpas            []model.HPAPlan
	bill            *model.Bill
	gpus            *model.GPUUse
	// All is true for a table that leaves nothing out. The other formats never do.
	All bool
	// Namespaces are those that the rows were narrowed to; empty for all.
	Namespaces []string
}

// New orders a run's recommendations by waste.
func New(cluster string, d *model.Decisions) Report {
	recommendations := slices.Clone(row.Listed(d))
	slices.SortStableFunc(recommendations, func(a, b model.Recommendation) int { return cmp.Compare(waste(&b), waste(&a)) })
	return Report{cluster: cluster, at: d.At, recommendations: recommendations, hpas: d.HPAs, bill: &d.Bill, gpus: &d.GPUs}
}

// gibPerCore weighs memory against CPU: about what a core costs at the large clouds.
const gibPerCore = 8

// waste is what all replicas reserve above the static size, in cores.
func waste(r *model.Recommendation) float64 {
	now := r.Current.Requests
	return float64(r.Replicas) * (cores(now.CPU-r.Static.CPU) + gib(now.Memory-r.Static.Memory)/gibPerCore)
}

func cores(m model.Millicores) float64 { return float64(m) / float64(model.Core) }
func gib(b model.Bytes) float64        { return float64(b) / float64(model.GiB) }

func (r Report) rows() []row.Workload {
	rows := make([]row.Workload, len(r.recommendations))
	for i := range rows {
		rows[i] = row.FromRecommendation(r.cluster, r.at, &r.recommendations[i], r.bill)
	}
	return rows
}
