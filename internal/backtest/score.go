package backtest

import (
	"time"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

// Score is how a policy did over the scored steps.
type Score struct {
	CPU    Shares `json:"cpu"`
	Memory Shares `json:"memory"`
	// OOMs is steps over the memory limit, per 1,000 workload-days.
	OOMs float64 `json:"ooms"`
	// Churn is resizes per container-day.
	Churn float64 `json:"churn"`
}

// Shares is the score of one resource, in fractions. With no usage at all, Reserved and Unserved are 0.
type Shares struct {
	// Reserved is all requests over all usage.
	Reserved float64 `json:"reserved"`
	// Overload is the share of node-steps in which usage exceeded requests.
	Overload float64 `json:"overload"`
	// Unserved is usage above a node's requests, over all usage.
	Unserved float64 `json:"unserved"`
}

type tally struct {
	// usage is each workload's latest, which stands in for a missing step.
	usage                          []model.PerResource[model.Amount]
	requested, used, unserved      model.PerResource[float64]
	overloaded                     model.PerResource[int]
	steps, nodeSteps, ooms, resize int
}

func newTally(workloads int) *tally {
	return &tally{usage: make([]model.PerResource[model.Amount], workloads)}
}

func (t *tally) see(samples []model.Sample) {
	for i, s := range samples {
		for _, r := range model.AllResources {
			if usage := s.Usage(r); usage != model.Missing {
				t.usage[i][r] = usage
			}
		}
	}
}

func (t *tally) add(nodes [][]int, sizes []model.Size, resizes int) {
	t.steps, t.nodeSteps, t.resize = t.steps+1, t.nodeSteps+len(nodes), t.resize+resizes
	for i, size := range sizes {
		if limit := size.Limits.Memory; limit > 0 && t.usage[i][model.Memory] > limit.Amount() {
			t.ooms++
		}
	}
	for _, node := range nodes {
		for _, r := range model.AllResources {
			var requested, used model.Amount
			for _, w := range node {
				requested, used = requested+sizes[w].Requests.Get(r), used+t.usage[w][r]
			}
			t.requested[r] += float64(requested)
			if t.used[r] += float64(used); used > requested {
				t.overloaded[r]++
				t.unserved[r] += float64(used - requested)
			}
		}
	}
}

func (t *tally) score() Score {
	shares := func(r model.Resource) Shares {
		s := Shares{Overload: float64(t.overloaded[r]) / float64(t.nodeSteps)}
		if t.used[r] > 0 {
			s.Reserved, s.Unserved = t.requested[r]/t.used[r], t.unserved[r]/t.used[r]
		}
		return s
	}
	workloadDays := float64(t.steps*len(t.usage)) * float64(trace.Step) / float64(24*time.Hour)
	return Score{CPU: shares(model.CPU), Memory: shares(model.Memory), OOMs: 1000 * float64(t.ooms) / workloadDays, Churn: float64(t.resize) / workloadDays}
}
