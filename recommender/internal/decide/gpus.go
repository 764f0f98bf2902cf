package decide

import (
	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/cost"
	"github.com/tare-k8s/tare/internal/rules/gpus"
)

// gpuUse is zero for a cluster without readings of GPUs.
func (c *cluster) gpuUse(snapshot *model.Snapshot, prices *pricefile.List) model.GPUUse {
	if len(snapshot.GPUHours) == 0 {
		return model.GPUUse{}
	}
	use := gpus.Review(gpus.Input{Through: snapshot.Recent.To, At: c.at, Hours: snapshot.GPUHours, Prices: cost.PriceGPUs(prices, c.nodes, latestGPUs(snapshot))})
	for i := range use.Workloads {
		plan := &use.Workloads[i]
		// A workload that is gone still has its namespace's labels.
		pod := &model.Pod{Namespace: plan.Workload.Namespace}
		if pods := c.podsOfWorkload[plan.Workload]; len(pods) > 0 {
			pod = pods[0]
		}
		plan.Labels = c.chosenLabels(c.subject(pod))
	}
	return use
}

// latestGPUs has the devices that were measured in the last minute collected.
func latestGPUs(snapshot *model.Snapshot) (latest []model.GPUHour) {
	start, minute := model.HourOf(snapshot.Recent.To)
	for i := range snapshot.GPUHours {
		if h := &snapshot.GPUHours[i]; h.Start.Equal(start) && h.Minutes>>minute&1 == 1 {
			latest = append(latest, *h)
		}
	}
	return latest
}
