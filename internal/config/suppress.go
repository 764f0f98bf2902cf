package config

// Suppression configures how the agent holds back pods below QoS level 0.
type Suppression struct {
	Enabled bool
}

func defaultSuppression() Suppression { return Suppression{} }

func (s *Suppression) settings() []setting {
	return []setting{
		{"agent.suppression.enabled", "suppress", boolean(&s.Enabled), "hold back the CPU of pods below QoS level 0 while the node is busy"},
	}
}
