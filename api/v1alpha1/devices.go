package v1alpha1

// CPUInfo describes the node's CPU packages.
type CPUInfo struct {
	RawModel string `json:"rawModel,omitempty"`
	// Model is the key in the hardware catalogue.
	Model  string `json:"model,omitempty"`
	Vendor string `json:"vendor,omitempty"`
	// +kubebuilder:validation:Minimum=0
	Sockets int `json:"sockets,omitempty"`
	// +kubebuilder:validation:Minimum=0
	TotalCores int `json:"totalCores,omitempty"`
	// +kubebuilder:validation:Minimum=0
	CoresPerSocket int          `json:"coresPerSocket,omitempty"`
	DriverFamily   string       `json:"driverFamily,omitempty"`
	CapRange       *CPUCapRange `json:"capRange,omitempty"`
	Landmarks      *Landmarks   `json:"landmarks,omitempty"`
	// +optional
	ControlAvailable bool `json:"controlAvailable"`
	// +optional
	TelemetryAvailable bool `json:"telemetryAvailable"`
	// +kubebuilder:validation:Enum=exact;heuristic;unavailable
	Quality  string   `json:"quality,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// CPUCapRange is the caps that one package accepts.
type CPUCapRange struct {
	Type string `json:"type,omitempty"`
	// +kubebuilder:validation:Minimum=0
	MinWattsPerSocket float64 `json:"minWattsPerSocket,omitempty"`
	// +kubebuilder:validation:Minimum=0
	MaxWattsPerSocket float64 `json:"maxWattsPerSocket,omitempty"`
}

// Landmarks are the notable frequencies of the CPU.
type Landmarks struct {
	MinFreqMHz             float64 `json:"minFreqMHz,omitempty"`
	NominalFreqMHz         float64 `json:"nominalFreqMHz,omitempty"`
	MaxBoostMHz            float64 `json:"maxBoostMHz,omitempty"`
	LowestNonlinearFreqMHz float64 `json:"lowestNonlinearFreqMHz,omitempty"`
}

// GPUInfo describes the node's GPUs.
type GPUInfo struct {
	Present  bool   `json:"present,omitempty"`
	RawModel string `json:"rawModel,omitempty"`
	// Model is the key in the hardware catalogue.
	Model  string `json:"model,omitempty"`
	Vendor string `json:"vendor,omitempty"`
	// +kubebuilder:validation:Minimum=0
	Count int `json:"count,omitempty"`
	// CapMinWatts repeats capRangePerGpu.minWatts: both spellings have readers.
	// +kubebuilder:validation:Minimum=0
	CapMinWatts float64 `json:"capMinWatts,omitempty"`
	// CapMaxWatts repeats capRangePerGpu.maxWatts.
	// +kubebuilder:validation:Minimum=0
	CapMaxWatts    float64      `json:"capMaxWatts,omitempty"`
	CapRangePerGpu *GPUCapRange `json:"capRangePerGpu,omitempty"`
	// +kubebuilder:validation:Minimum=0
	CurrentCapWatts float64  `json:"currentCapWatts,omitempty"`
	Slicing         *Slicing `json:"slicing,omitempty"`
	// +optional
	ControlAvailable bool `json:"controlAvailable"`
	// +optional
	TelemetryAvailable bool `json:"telemetryAvailable"`
	// +kubebuilder:validation:Enum=exact;heuristic;unavailable
	Quality  string   `json:"quality,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// GPUCapRange is the caps that one GPU accepts.
type GPUCapRange struct {
	// +kubebuilder:validation:Minimum=0
	MinWatts float64 `json:"minWatts,omitempty"`
	// +kubebuilder:validation:Minimum=0
	MaxWatts float64 `json:"maxWatts,omitempty"`
	// +kubebuilder:validation:Minimum=0
	DefaultWatts float64 `json:"defaultWatts,omitempty"`
}

// Slicing says how a GPU can be shared.
type Slicing struct {
	// +optional
	Supported bool     `json:"supported"`
	Modes     []string `json:"modes,omitempty"`
}
