package sizing

import "github.com/tare-k8s/tare/internal/model"

// pooled is the demand of a container that shares its node's pool, from the requests that the rules give for its base and its peak.
func pooled(e *model.Evidence, r model.Resource, atBase, atPeak model.Amount) Demand {
	d := Demand{Base: unrounded(r, baseOrPeak(e, r), atBase), Peak: unrounded(r, Peak(e, r), atPeak), Min: min(atBase, atPeak), Max: atPeak}
	if atBase >= atPeak {
		// Its request is the same at either end, so it has no spike to make room for.
		d.Base = min(d.Base, d.Peak)
		d.Peak = d.Base
	}
	return d
}

// unrounded is the measured value if no rule moved it, since rounding comes last; else the guarded one.
func unrounded(r model.Resource, measured, guarded model.Amount) model.Amount {
	if RoundRequest(r, measured) == guarded {
		return measured
	}
	return guarded
}

// settled is the demand of a container under `calibrated`, from the request that the rules give. It needs all of one that a rule has moved.
func settled(e *model.Evidence, r model.Resource, request model.Amount) Demand {
	d, u := Pinned(request), &e.Usage[r]
	d.Base, d.Expected = min(baseOrPeak(e, r), request), min(max(baseOrPeak(e, r), u.Expected), request)
	if u.Request > 0 && request == RoundRequest(r, u.Request) {
		d.Need = u.Need
	}
	return d
}
