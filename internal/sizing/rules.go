package sizing

import "github.com/tare-k8s/tare/internal/model"

var leastRequest = model.PerResource[model.Amount]{
	model.CPU:    model.Millicores(10).Amount(),
	model.Memory: (16 * model.MiB).Amount(),
}

const (
	leastLimit = 128 * model.MiB
	// limitFactor is the room that a memory limit leaves above the most ever needed.
	limitFactor = 2
)

// Finish is the last step to a request: rounded up, and no lower than the floor.
func Finish(r model.Resource, a model.Amount) model.Amount {
	return max(a, leastRequest[r]).RoundUp(r.Step())
}

// Peak is the demand to cover this hour. If no earlier day shows this hour, the
// week's maximum stands in, since a gap is not zero usage.
func Peak(e model.Evidence, r model.Resource) model.Amount {
	if e.Usage[r].SameHour == model.Missing {
		return e.Usage[r].Week
	}
	return e.Usage[r].Peak
}

// limitFor is the memory limit for a container that has needed so much.
func limitFor(needed model.Bytes) model.Bytes {
	return model.Bytes(max(limitFactor*needed, leastLimit).Amount().RoundUp(model.Memory.Step()))
}

// memoryLimit is the limit to replace the present one, which is 0 if there is
// none. Until the history covers it, a limit may only rise.
func memoryLimit(e model.Evidence, present model.Bytes) model.Bytes {
	limit := limitFor(max(model.Bytes(e.Usage[model.Memory].Week), e.OOMMemory))
	switch {
	case e.CoversLimit:
		return limit
	case present == 0:
		return 0
	}
	return max(limit, present)
}

// guaranteedCPU is the week's maximum. Whole cores stay whole, or the pod would
// lose the exclusive cores that the kubelet's CPU manager gives it.
func guaranteedCPU(e model.Evidence, declared model.Millicores) model.Millicores {
	need := Finish(model.CPU, e.Usage[model.CPU].Week)
	if declared%model.Core == 0 {
		need = need.RoundUp(model.Core.Amount())
	}
	return min(need.Millicores(), declared)
}

// guaranteedMemory is the memory limit, above the declared one only after an OOM kill.
func guaranteedMemory(e model.Evidence, present, declared model.Bytes) model.Bytes {
	limit := memoryLimit(e, present)
	if e.OOMMemory > 0 {
		return limit
	}
	if !e.CoversLimit {
		return max(present, min(limit, declared))
	}
	return min(limit, declared)
}
