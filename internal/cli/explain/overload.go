package explain

import (
	"fmt"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/store/row"
)

// promise sets a resource's risk beside its overload, in one sentence.
func promise(o row.Overload, strategy string, static bool) string {
	observed := "nothing observed yet"
	if o.Observed != nil {
		observed = fmt.Sprintf("observed %.3g%% over %.0f node-hours", 100**o.Observed, o.ObservedNodeHours)
	}
	promised := fmt.Sprintf("promised %.3g%%, %s; ", 100*o.Promised, observed)
	switch {
	case strategy != config.StrategyCalibrated:
		return fmt.Sprintf("%s; %s promises nothing", observed, strategy)
	case static:
		return promised + "without --evict, requests cover the whole history instead"
	case o.Calibrated:
		return promised + fmt.Sprintf("pools reserve their centre + %.2f × their scale", *o.Multiplier)
	case o.EvidenceNodeHours < o.NeededNodeHours:
		return promised + fmt.Sprintf("peak stands in, with %.0f of the %.0f node-hours of evidence needed", o.EvidenceNodeHours, o.NeededNodeHours)
	}
	return promised + "peak stands in until the evidence spans as long as a shrink needs"
}
