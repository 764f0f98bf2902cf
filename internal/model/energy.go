package model

// EnergyTerms are what a run needs, beyond the stored minutes, to divide and price the nodes' energy.
type EnergyTerms struct {
	// Price is that of a kWh, in Currency, and Carbon its grams of CO2.
	Price, Carbon float64
	Currency      string
	// Placeholders is true if either is at its default.
	Placeholders bool
	// Partial is true if the usage of some namespaces is not known.
	Partial bool
	// Cores has the capacity of each node, and Capped those that are under an eco cap.
	Cores  map[string]float64
	Capped map[string]bool
	// GPUWatts has the mean power since the last run, for each GPUHour of which that run has counted a part.
	GPUWatts map[GPUHourKey]float64
}

// GPUDraw is the power of a GPUHour, as far as a run saw it.
type GPUDraw struct {
	Key     GPUHourKey
	Minutes uint64
	Watts   float64
}
