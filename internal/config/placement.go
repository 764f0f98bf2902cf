package config

import "time"

// Placement configures ResourcePolicies and the scheduler extender.
type Placement struct {
	Enabled bool
	// SchedulerName is that of a second scheduler; empty if the cluster's own calls the extender.
	SchedulerName string
	Extender      Extender
}

// Extender configures the server that kube-scheduler calls. It is on if Listen is set.
type Extender struct {
	Listen string
	// Advertise is where other replicas reach this one; empty to work it out.
	Advertise string
	Auth      string
	CertDir   string
	// BindTimeout is how long a reservation lasts if its pod is never bound.
	BindTimeout time.Duration
}

// The values of Extender.Auth.
const (
	ExtenderAuthAuto = "auto"
	ExtenderAuthTLS  = "mutual-tls"
	ExtenderAuthNone = "none"
)

// Mutual reports whether callers need a certificate, given whether Listen is a loopback address.
func (e *Extender) Mutual(loopback bool) bool {
	if e.Auth == ExtenderAuthAuto {
		return e.CertDir != "" || !loopback
	}
	return e.Auth != ExtenderAuthNone
}

func (p *Placement) settings() []setting {
	e := &p.Extender
	return []setting{
		{"placement.enabled", "placement", boolean(&p.Enabled), "false", "place pods by ResourcePolicies, and set their deletion costs"},
		{"placement.schedulerName", "scheduler-name", scalar(&p.SchedulerName, "string", optional(schedulerName)), "", "have the webhook send the pods that need the extender to this scheduler"},
		{"placement.extender.listen", "extender-listen", scalar(&e.Listen, "address", hostPort), "", "serve the scheduler extender on this address"},
		{"placement.extender.advertise", "extender-advertise", scalar(&e.Advertise, "address", hostPort), "", "where other replicas reach the extender; else the address that leads to the API server"},
		{"placement.extender.auth", "extender-auth", oneOf(&e.Auth, ExtenderAuthAuto, ExtenderAuthTLS, ExtenderAuthNone), "auto", "who may call the extender; auto is mutual TLS, except on loopback with no certificate folder"},
		{"placement.extender.certDir", "extender-cert-dir", filePath(&e.CertDir), "", "folder with the extender's tls.crt, tls.key and ca.crt; else Tare makes and renews its own"},
		{"placement.extender.bindTimeout", "extender-bind-timeout", duration(&e.BindTimeout, time.Second, 0), "11m", "how long a place in a unit is held for a pod that is not bound"},
	}
}
