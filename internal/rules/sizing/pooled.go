package sizing

import "github.com/tare-k8s/tare/internal/model"

// bounds are the requests that the rules give for the base, for the peak, and for the most that a pool may grant.
type bounds struct{ base, peak, most model.Amount }

// pooled is the demand of a container that shares its node's pool.
func pooled(e *model.Evidence, r model.Resource, current model.Amount, b bounds) Demand {
	d := Demand{
		Base: unrounded(r, baseOrPeak(e, r), b.base), Peak: unrounded(r, Peak(e, r), b.peak), Min: min(b.base, b.peak), Max: max(b.peak, b.most),
		Pooled: true, Current: current, Latest: e.Usage[r].Latest, Swing: e.Usage[r].Swing,
	}
	if b.base >= b.peak {
		// Its request is the same at either end, so it has no spike to make room for.
		d.Base = min(d.Base, d.Peak)
		d.Peak = d.Base
	}
	if d.Latest == model.Missing {
		d.Latest = d.Base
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

// fixed is the demand of a container whose request doesn't follow the hour. It takes no share of the pool, but its usage
// counts there, so that overload is known, and there is a record to calibrate from once pods may be evicted.
func fixed(e *model.Evidence, r model.Resource, request model.Amount) Demand {
	usual := min(baseOrPeak(e, r), request)
	d := pooled(e, r, request, bounds{usual, usual, usual})
	d.Min, d.Max = request, request
	return d
}
