package config

import (
	"errors"
	"fmt"
	"time"
)

// Suppression configures how the agent holds back pods below QoS level 0.
type Suppression struct {
	Enabled bool
	// HighPercent and LowPercent are shares of the node's CPUs.
	HighPercent, LowPercent int
	Interval, ReleaseAfter  time.Duration
	MinMillicores           int
	// CgroupRoot is the kubelet's setting of that name.
	CgroupRoot string
}

func (s *Suppression) settings() []setting {
	return []setting{
		{"agent.suppression.enabled", "suppress", boolean(&s.Enabled), "false", "hold back the CPU of pods below QoS level 0 while the node is busy"},
		{"agent.suppression.highPercent", "suppress-high-percent", percent(&s.HighPercent), "80", "node CPU above which pods are suppressed; they share what the other pods leave of it"},
		{"agent.suppression.lowPercent", "suppress-low-percent", percent(&s.LowPercent), "60", "node CPU below which suppressed pods are released"},
		{"agent.suppression.releaseAfter", "suppress-release-after", duration(&s.ReleaseAfter, 0, 0), "1m", "how long node CPU must stay below --suppress-low-percent"},
		{"agent.suppression.interval", "suppress-interval", duration(&s.Interval, 200*time.Millisecond, time.Minute), "2s", "how often node CPU is measured and the quotas follow"},
		{"agent.suppression.minMillicores", "suppress-min-millicores", count(&s.MinMillicores), "50", "least quota of a suppressed pod; the kernel's own least is 10"},
		{"agent.suppression.kubeletCgroupRoot", "kubelet-cgroup-root", text(&s.CgroupRoot), "/", "the kubelet's cgroupRoot, such as /kubelet on kind"},
	}
}

// Check tells whether the settings make sense together, for an agent in that mode.
func (s Suppression) Check(mode string) error {
	switch {
	case s.LowPercent >= s.HighPercent:
		return fmt.Errorf("--suppress-low-percent is %d, which is not below --suppress-high-percent, %d", s.LowPercent, s.HighPercent)
	case s.Enabled && mode == AgentPool:
		return errors.New("--suppress needs the node's own cgroups, which a pool doesn't have: use --agent-mode daemonset")
	}
	return nil
}
