package model

// Codes of the power reconciler. docs/reference/reasons.md explains each.
const (
	CodeFullPower     Code = "full_power"
	CodeDraining      Code = "draining"
	CodeEco           Code = "eco"
	CodeSensitivePods Code = "sensitive_pods"
	CodePodsUnknown   Code = "pods_unknown"
	CodeNotEligible   Code = "not_eligible"
	CodePowerOff      Code = "power_off"
)
