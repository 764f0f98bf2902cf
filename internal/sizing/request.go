package sizing

import "github.com/tare-k8s/tare/internal/model"

var leastRequest = model.PerResource[model.Amount]{
	model.CPU:    model.Millicores(10).Amount(),
	model.Memory: (16 * model.MiB).Amount(),
}

// Finish is the last step to a request: rounded up, and no lower than the floor.
func Finish(r model.Resource, a model.Amount) model.Amount {
	return max(a, leastRequest[r]).RoundUp(r.Step())
}

// Peak is the demand to cover this hour. If no earlier day shows this hour, the
// week's maximum stands in, since a gap is not zero usage.
func Peak(e *model.Evidence, r model.Resource) model.Amount {
	if e.Usage[r].SameHour == model.Missing {
		return e.Usage[r].Week
	}
	return e.Usage[r].Peak
}

// guaranteedCPU is the need, up to what was declared. Whole cores stay whole, or
// the pod would lose the exclusive cores that the kubelet's CPU manager gives it.
func guaranteedCPU(need model.Amount, declared model.Millicores) model.Amount {
	need = Finish(model.CPU, need)
	if declared%model.Core == 0 {
		need = need.RoundUp(model.Core.Amount())
	}
	return min(need, declared.Amount())
}
