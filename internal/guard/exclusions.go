package guard

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// exclusions are the rules that leave a pod or a resource alone, whatever is
// proposed. They run first, so nothing that they hold takes part in a pool.
var exclusions = []func(*Proposal){badSettings, modeOff, unsupported, notResizable, targetedByHPA}

func modeOff(p *Proposal) {
	if p.Mode() == model.ModeOff {
		p.HoldAll(Skip(model.CodeModeOff, "the mode is off"))
	}
}

func unsupported(p *Proposal) {
	switch {
	case p.Pod.PodLevel != nil:
		p.HoldAll(Skip(model.CodeUnsupported, "the pod has pod-level resources"))
	case p.Pod.Windows:
		p.HoldAll(Skip(model.CodeUnsupported, "Windows pods are not sized"))
	}
}

func notResizable(p *Proposal) {
	switch {
	case p.Stage != InPlace:
	case p.Pod.Static:
		p.HoldAll(Skip(model.CodeUnsupported, "a static pod takes its size from the kubelet's manifest"))
	case p.Pod.Phase != model.Running || p.Pod.Terminating:
		p.HoldAll(Skip(model.CodeNotRunning, "the pod is not running"))
	case p.Pod.ClassWith(p.Sizes()) == model.BestEffort:
		p.HoldAll(Skip(model.CodeBestEffort, "a BestEffort pod can't be given requests in place"))
	}
}

// targetedByHPA keeps Tare and an HPA from chasing each other: a lower request
// is higher utilisation, which adds replicas, which lowers usage again.
func targetedByHPA(p *Proposal) {
	for _, hpa := range p.Namespace.HPAs {
		if !slices.Contains(p.Pod.Owners, hpa.Target) {
			continue
		}
		p.each(func(c *Change, r model.Resource) {
			if r == hpa.Resource && (hpa.Container == "" || hpa.Container == c.Name) {
				c.Hold(Skip(model.CodeHPA, "%s is left alone, as HPA %s targets its utilisation", r, hpa.Name), r)
			}
		})
	}
}
