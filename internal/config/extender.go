package config

// Extender configures the server that kube-scheduler calls. It is on if Listen is set.
type Extender struct {
	Listen string
}

func defaultExtender() Extender { return Extender{} }

func (e *Extender) settings() []setting {
	return []setting{
		{"placement.extender.listen", "extender-listen", scalar(&e.Listen, "address", hostPort), "serve the scheduler extender on this address"},
	}
}
