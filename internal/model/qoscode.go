package model

// Codes of time-based QoS. docs/reference/reasons.md explains each.
const (
	CodeQoSActive  Code = "qos_active"
	CodeQoSExpired Code = "qos_expired"
	CodeQoSInvalid Code = "qos_invalid"
	CodeQoSOff     Code = "qos_off"
)
