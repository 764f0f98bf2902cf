package guard

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// The exclusions leave a pod or a resource alone, whatever is proposed. They run
// first, so nothing that they hold takes part in a pool.
var (
	exclusions        = []func(*Proposal){badSettings, modeOff, unreadOwner, excludedByUser, unsupported, managedByVPA, targetedByHPA, bestEffortUnderQuota}
	inPlaceExclusions = []func(*Proposal){notResizable, wouldRestart}
)

func modeOff(p *Proposal) {
	if p.Mode() == model.ModeOff {
		p.ExcludeAll(Skip(model.CodeModeOff, "the mode is off"))
	}
}

// unreadOwner holds a pod whose workload may have opted out unseen, unless something nearer opts in.
func unreadOwner(p *Proposal) {
	sets := func(m model.Meta) bool { _, ok := m.Lookup(model.KeyMode); return ok }
	if p.Unread != "" && !sets(p.Pod.Meta) && !slices.ContainsFunc(p.Owners, sets) {
		p.ExcludeAll(Skip(model.CodeOwnerUnread, "Tare may not read the pod's %s, whose settings may rule out a change: grant it get, list and watch", p.Unread))
	}
}

func unsupported(p *Proposal) {
	switch {
	case p.Pod.PodLevel != nil:
		p.ExcludeAll(Skip(model.CodeUnsupported, "the pod has pod-level resources"))
	case p.Pod.ZeroLimit:
		p.ExcludeAll(Skip(model.CodeUnsupported, "a limit is set to 0, which allows no request"))
	case p.Pod.Windows:
		p.ExcludeAll(Skip(model.CodeUnsupported, "Windows pods are not sized"))
	}
}

func notResizable(p *Proposal) {
	switch {
	case p.Pod.Static:
		p.ExcludeAll(Skip(model.CodeUnsupported, "a static pod takes its size from the kubelet's manifest"))
	case !p.Pod.Active() || p.Pod.Phase == model.Pending && p.Moment == InPlace:
		p.ExcludeAll(Skip(model.CodeNotRunning, "the pod is not running"))
	case p.Pod.NoResize:
		p.ExcludeAll(Skip(model.CodeNoResize, "this cluster or node can't resize a running pod, which needs Kubernetes 1.33"))
	case p.Pod.ClassWith(p.Sizes()) == model.BestEffort:
		p.ExcludeAll(Skip(model.CodeBestEffort, "a BestEffort pod can't be given requests in place"))
	}
}

// excludedByUser reads each container's bounds. With one that can't be read, no size is known to be wanted.
func excludedByUser(p *Proposal) {
	for i := range p.Containers {
		c := &p.Containers[i]
		var err error
		if c.bounds, err = p.bounds(c.Container); err != nil {
			c.Exclude(Skip(model.CodeBadSetting, "%v", err), model.CPU, model.Memory)
		} else if c.bounds.Exclude {
			c.Exclude(Skip(model.CodeExcluded, "an annotation or a rule excludes the container"), model.CPU, model.Memory)
		}
	}
}

func wouldRestart(p *Proposal) {
	for c, r := range p.All {
		if c.RestartsOnResize[r] && !p.allowsRestart() {
			c.Exclude(Skip(model.CodeWouldRestart, "resizing %s would restart the container; %s=true allows that", r, model.KeyAllowRestart), r)
		}
	}
}

// Resizable reports whether a resource of the running pod could be raised in place.
func (s Subject) Resizable(r model.Resource) bool {
	restarts := slices.ContainsFunc(s.Pod.Containers, func(c model.Container) bool { return c.RestartsOnResize[r] })
	return !s.Pod.NoResize && (!restarts || s.allowsRestart())
}

func managedByVPA(p *Proposal) {
	for _, vpa := range p.Namespace.VPAs {
		if p.Pod.OwnedBy(vpa.Target) {
			p.ExcludeAll(Skip(model.CodeVPA, "VPA %s manages the pod", vpa.Name))
		}
	}
}
