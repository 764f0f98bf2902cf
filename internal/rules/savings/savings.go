// Package savings works out what one recommender run adds to the daily savings:
// the totals of each workload, and the hours for which they count.
package savings

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	// A run knows only the present, so it counts for no more than this of an outage before it.
	longestCounted = time.Hour
	firstCounted   = time.Minute
)

// DayShare is the hours that a run counts for within one UTC day.
type DayShare struct {
	Day   time.Time
	Hours float64
}

// Days splits the time since the last run at midnight. For a cluster's first run, last is nil.
func Days(last *time.Time, at time.Time) []DayShare {
	length := firstCounted
	if last != nil {
		length = min(at.Sub(*last), longestCounted)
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
	Mode      model.Mode
	Replicas  int
	Resources model.PerResource[Amounts]
}

// Amounts sums the requests for one resource, and its usage.
type Amounts struct {
	Declared, Current, Recommended model.Amount
	// Excluded is the part of Declared that Tare leaves as it is.
	Excluded model.Amount
	// Used counts only if Measured.
	Used     model.Amount
	Measured bool
}

// ByWorkload sums the pods, except for those that may be gone.
func ByWorkload(pods []model.PodPlan) map[model.Workload]*Total {
	totals := map[model.Workload]*Total{}
	for i := range pods {
		pod := &pods[i]
		if pod.Unseen {
			continue
		}
		total := totals[pod.Workload]
		if total == nil {
			total = &Total{Mode: pod.Mode}
			totals[pod.Workload] = total
		}
		if pod.Mode == model.ModeApply {
			total.Mode = model.ModeApply
		}
		total.Replicas++
		for j := range pod.Containers {
			for _, r := range model.AllResources {
				total.Resources[r].add(&pod.Containers[j], r)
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
