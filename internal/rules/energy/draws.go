package energy

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// WattsSince gives the mean power of each GPU in the minutes that its hour has gained since the last run, and what the next run needs
// for the same. A stored hour has only its mean, by which a pod that has stopped working would go on taking its neighbours' energy.
func WattsSince(last []model.GPUDraw, hours []model.GPUHour, through time.Time) (watts map[model.GPUHourKey]float64, next []model.GPUDraw) {
	watts, counted := map[model.GPUHourKey]float64{}, make(map[model.GPUHourKey]model.GPUDraw, len(last))
	for _, d := range last {
		counted[d.Key] = d
	}
	for i := range hours {
		h := &hours[i]
		if d, ok := counted[h.GPUHourKey]; ok {
			had, has := model.HoursIn(d.Minutes), model.HoursIn(h.Minutes)
			if added := h.Watts*has - d.Watts*had; has > had && added > 0 {
				watts[h.GPUHourKey] = added / (has - had)
			}
		}
		if h.Watts > 0 && through.Sub(h.Start) < time.Hour {
			next = append(next, model.GPUDraw{Key: h.GPUHourKey, Minutes: h.Minutes, Watts: h.Watts})
		}
	}
	return watts, next
}
