package store

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	oneDay = 24 * time.Hour
	// A run knows only the present, so it vouches for no more than this of an outage before it.
	longestAccounted = time.Hour
	firstAccounted   = time.Minute
)

// dayShare is the hours that a run accounts for within one UTC day.
type dayShare struct {
	day   time.Time
	hours float64
}

// accountedDays splits the time since the last run at midnight.
func accountedDays(last *time.Time, at time.Time) []dayShare {
	length := firstAccounted
	if last != nil {
		length = min(at.Sub(*last), longestAccounted)
	}
	var shares []dayShare
	for left := length; left > 0; {
		from := at.Add(-left).UTC()
		day := from.Truncate(oneDay)
		part := min(left, day.Add(oneDay).Sub(from))
		shares = append(shares, dayShare{day, part.Hours()})
		left -= part
	}
	return shares
}

// workloadTotal sums the pods of one workload.
type workloadTotal struct {
	mode      model.Mode
	replicas  int
	resources model.PerResource[resourceTotal]
}

type resourceTotal struct {
	declared, current, recommended, used, held model.Amount
	measured                                   bool
}

func totalByWorkload(pods []model.PodPlan) map[model.Workload]*workloadTotal {
	totals := map[model.Workload]*workloadTotal{}
	for i := range pods {
		pod := &pods[i]
		if pod.Unseen {
			continue
		}
		total := totals[pod.Workload]
		if total == nil {
			total = &workloadTotal{mode: pod.Mode}
			totals[pod.Workload] = total
		}
		if pod.Mode == model.ModeApply {
			total.mode = model.ModeApply
		}
		total.replicas++
		for j := range pod.Containers {
			for _, r := range model.AllResources {
				total.resources[r].add(&pod.Containers[j], r)
			}
		}
	}
	return totals
}

func (t *resourceTotal) add(c *model.ContainerPlan, r model.Resource) {
	t.declared += c.Declared.Requests.Get(r)
	t.current += c.Current.Requests.Get(r)
	t.recommended += c.Target.Requests.Get(r)
	if c.Held[r] {
		t.held += c.Declared.Requests.Get(r)
	}
	if used := c.Usage[r].Used; used != model.Missing {
		t.used += used
		t.measured = true
	}
}
