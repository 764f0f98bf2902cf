// Package savings works out what one recommender run adds to the daily savings:
// the totals of each workload, and the hours for which they count.
package savings

import (
	"maps"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	// LongestCounted is how much of an outage before it a run counts for, since it knows only the present.
	LongestCounted = time.Hour
	firstCounted   = time.Minute
)

// DayShare is the hours that a run counts for within one UTC day.
type DayShare struct {
	Day   time.Time
	Hours float64
}

// Days splits at midnight the time since the last run, up to the longest. For a cluster's first run, last is nil.
func Days(last *time.Time, at time.Time, longest time.Duration) []DayShare {
	length := firstCounted
	if last != nil {
		length = min(at.Sub(*last), longest)
	}
	var shares []DayShare
	for left := length; left > 0; {
		from := at.Add(-left)
		day := model.DayOf(from)
		part := min(left, day.AddDate(0, 0, 1).Sub(from))
		shares = append(shares, DayShare{day, part.Hours()})
		left -= part
	}
	return shares
}

// Total sums the pods of one workload.
type Total struct {
	// Mode is ModeApply if that of any pod is.
	Mode model.Mode
	// Labels are those that all the workloads that it sums have in common.
	Labels    map[string]string
	Replicas  int
	Resources model.PerResource[Amounts]
}

// Amounts sums the requests for one resource, and its usage.
type Amounts struct {
	Baseline, Declared, Current, Recommended model.Amount
	// Excluded is the part of Declared that Tare leaves as it is.
	Excluded model.Amount
	// Used counts only if Measured.
	Used     model.Amount
	Measured bool
}

// ByWorkload sums a run's pods, except for those that may be gone. as gives the workload that each counts for.
func ByWorkload(d *model.Decisions, as func(model.Workload) model.Workload) map[model.Workload]*Total {
	type container struct {
		model.Workload
		name string
	}
	totals, baselines := map[model.Workload]*Total{}, map[container]model.Resources{}
	labels := map[model.Workload]map[string]string{}
	for i := range d.Workloads {
		r := &d.Workloads[i]
		if len(r.Labels) > 0 {
			labels[r.Workload] = r.Labels
		}
		if r.Baseline != r.Declared.Requests {
			baselines[container{r.Workload, r.Container}] = r.Baseline
		}
	}
	for i := range d.Pods {
		pod := &d.Pods[i]
		if pod.Unseen {
			continue
		}
		total := totals[as(pod.Workload)]
		if total == nil {
			total = &Total{Mode: pod.Mode, Labels: labels[pod.Workload]}
			totals[as(pod.Workload)] = total
		}
		if own := labels[pod.Workload]; !maps.Equal(total.Labels, own) {
			total.Labels = maps.Clone(total.Labels)
			maps.DeleteFunc(total.Labels, func(key, value string) bool { return own[key] != value })
		}
		if pod.Mode == model.ModeApply {
			total.Mode = model.ModeApply
		}
		total.Replicas++
		for j := range pod.Containers {
			c := &pod.Containers[j]
			baseline := baselines[container{pod.Workload, c.Name}].Max(c.Declared.Requests)
			for _, r := range model.AllResources {
				total.Resources[r].Baseline += baseline.Get(r)
				total.Resources[r].add(c, r)
			}
		}
	}
	return totals
}

func (a *Amounts) add(c *model.ContainerPlan, r model.Resource) {
	a.Declared += c.Declared.Requests.Get(r)
	a.Current += c.Current.Requests.Get(r)
	a.Recommended += c.Target.Requests.Get(r)
	if c.Excluded[r] {
		a.Excluded += c.Declared.Requests.Get(r)
	}
	if used := c.Usage[r].Used; used != model.Missing {
		a.Used += used
		a.Measured = true
	}
}
