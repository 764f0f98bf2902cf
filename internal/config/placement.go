package config

// Placement configures ResourcePolicies and the scheduler extender.
type Placement struct {
	Enabled bool
	// SchedulerName is that of a second scheduler; empty if the cluster's own calls the extender.
	SchedulerName string
	Extender      Extender
}

func (p *Placement) settings() []setting {
	return append([]setting{
		{"placement.enabled", "placement", boolean(&p.Enabled), "false", "place pods by ResourcePolicies, and set their deletion costs"},
		{"placement.schedulerName", "scheduler-name", scalar(&p.SchedulerName, "string", optional(schedulerName)), "", "have the webhook send the pods that need the extender to this scheduler"},
	}, p.Extender.settings()...)
}
