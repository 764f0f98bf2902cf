package model

// Keys that users set, as an annotation or a label, on a pod, its owners or its namespace.
const (
	KeyMode            = "tare.sh/mode"
	KeyEvictionRanking = "tare.sh/eviction-ranking"
	KeyKeepGuaranteed  = "tare.sh/keep-guaranteed"
)

// KeyOriginalResources is the pod annotation in which Tare records, once, the
// resources that the owner asked for: a JSON object from container name to
// Kubernetes' own {requests, limits}.
const KeyOriginalResources = "tare.sh/original-resources"

// Keys of other projects that change what Tare may do.
const (
	KeyQoSLevel          = "volcano.sh/qos-level"
	KeyPowerProfile      = "joulie.io/power-profile"
	KeyKarpenterPool     = "karpenter.sh/nodepool"
	KeyScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	KeyDoNotDisrupt      = "karpenter.sh/do-not-disrupt"
	KeySafeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// Keys lists the labels and annotations that the inventory always keeps.
func Keys() []string {
	return []string{
		KeyMode, KeyEvictionRanking, KeyKeepGuaranteed,
		KeyQoSLevel, KeyPowerProfile, KeyKarpenterPool, KeyScaleDownDisabled, KeyDoNotDisrupt, KeySafeToEvict,
	}
}

// Meta is the kept labels and annotations of an object.
type Meta struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Lookup finds a key among the annotations, else among the labels.
func (m Meta) Lookup(key string) (string, bool) {
	if v, ok := m.Annotations[key]; ok {
		return v, true
	}
	v, ok := m.Labels[key]
	return v, ok
}

// Mode says how far sizing may go for a pod.
type Mode string

// The modes.
const (
	ModeOff       Mode = "off"
	ModeRecommend Mode = "recommend"
	ModeApply     Mode = "apply"
)

// Valid reports whether m is one of the three modes.
func (m Mode) Valid() bool { return m == ModeOff || m == ModeRecommend || m == ModeApply }
