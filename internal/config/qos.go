package config

// QoS configures the levels that pods get by the time of day.
type QoS struct {
	Enabled bool
}

func defaultQoS() QoS { return QoS{} }

func (q *QoS) settings() []setting {
	return []setting{
		{"qos.enabled", "qos", boolean(&q.Enabled), "set pods' QoS levels by the policies in a ConfigMap"},
	}
}
