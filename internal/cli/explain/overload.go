package explain

import (
	"fmt"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/internal/store/row"
)

// promise sets a resource's risk beside the saturation seen, in one sentence.
func promise(o row.Overload, strategy string, evict bool) string {
	observed := "nothing observed yet"
	if o.Observed != nil {
		observed = fmt.Sprintf("observed %.3g%% over %.0f node-hours", 100**o.Observed, o.ObservedNodeHours)
	}
	promised := fmt.Sprintf("promised %.3g%%, %s; ", 100*o.Promised, observed)
	switch {
	case strategy != config.StrategyCalibrated:
		return fmt.Sprintf("%s; %s promises nothing", observed, strategy)
	case o.Calibrated:
		return promised + fmt.Sprintf("level %.0f of %d would have kept it over %.0f packed node-hours", *o.Multiplier, sizing.Levels-1, o.EvidenceNodeHours)
	}
	standIn := "the most in the history"
	if evict {
		standIn = "the peak of the hours ahead"
	}
	return promised + fmt.Sprintf("%s stands in, with %.0f of the %.0f node-hours of evidence needed", standIn, o.EvidenceNodeHours, o.NeededNodeHours)
}
