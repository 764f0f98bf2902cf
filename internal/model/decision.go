package model

import "time"

// Decisions is the outcome of one recommender run.
type Decisions struct {
	At time.Time
	// Through is the last minute of usage that the run saw.
	Through   time.Time
	Strategy  string
	Workloads []Recommendation
	Pods      []PodPlan
	Nodes     []NodePlan
}

// Estimate is the usage that a container is sized from. Each amount may be Missing.
type Estimate struct {
	Base Amount
	Peak Amount
	// LastHour, SameHour and Week are the maxima behind the peak and the limit.
	LastHour, SameHour, Week Amount
	// Used is the mean raw usage of the last hour.
	Used Amount
}

// NoEstimate is the Estimate of a container without samples.
var NoEstimate = Estimate{Missing, Missing, Missing, Missing, Missing, Missing}

// Recommendation is the size for one container of a workload.
type Recommendation struct {
	Workload  Workload
	Container string
	Mode      Mode
	// Replicas counts the active pods that have the container.
	Replicas int
	// Labels are the chosen labels of the workload, else of its namespace.
	Labels       map[string]string
	HistoryHours float64
	OOMCount     int
	// OOMMemory is the highest limit at a remembered kill.
	OOMMemory Bytes
	Status    Code
	// Reason explains a status other than ok, and each rule that changed a size; else empty.
	Reason string
	Usage  PerResource[Estimate]
	// Declared is of the newest pod, and Current of the highest replica.
	Declared, Current Size
	// Admission is the size for a pod created this hour.
	Admission Size
	// Static is the requests that hold for the whole week.
	Static Resources
	// Held is true for a resource that Tare leaves as declared.
	Held PerResource[bool]
}

// Ranking orders pods for eviction.
type Ranking string

// The rankings, in the order of eviction.
const (
	RankLow        Ranking = "low"
	RankMedium     Ranking = "medium"
	RankHigh       Ranking = "high"
	RankNoEviction Ranking = "no-eviction"
)

// PodPlan is the size for a pod on the node where it runs.
type PodPlan struct {
	Workload Workload
	Pod      string
	UID      string
	Node     string
	// Mode is ModeApply if the plan is to be carried out; any other makes it a preview.
	Mode    Mode
	Ranking Ranking
	// Evict is true if the node fits only without the pod.
	Evict bool
	// EvictionOrder is the pod's place, from 1, among the candidates of a node that doesn't fit; else 0.
	EvictionOrder int
	Containers    []ContainerPlan
}

// ContainerPlan is the size for one container of a running pod.
type ContainerPlan struct {
	Name   string
	Status Code
	Reason string
	Usage  PerResource[Estimate]
	// Target equals Current where nothing is to change.
	Declared, Current, Target Size
	// Held is true for a resource that Tare leaves as it is.
	Held PerResource[bool]
}

// NodePlan is the plan of one node, with only the pods in apply mode changed.
type NodePlan struct {
	Node        string
	Allocatable Resources
	// Requested is what its pods reserve now, and Planned what they will.
	Requested, Planned Resources
	// Needed is bases, pool and unchanged pods together, before any eviction.
	Needed Resources
	Pool   Resources
	Fits   bool
	// Load is node_load1 over CPU capacity; nil if unknown, or if Tare may be its cause.
	Load *float64
}

// Outcome is how an action ended.
type Outcome string

// The outcomes.
const (
	OutcomeApplied Outcome = "applied"
	OutcomeSkipped Outcome = "skipped"
	OutcomeRefused Outcome = "refused"
	OutcomeFailed  Outcome = "failed"
)

// Action is a change that the applier made, was refused, or chose not to make.
type Action struct {
	At time.Time
	// Type says what was tried: "resize", say.
	Type    string
	Outcome Outcome
	Code    Code
	Reason  string
	// The fields that say what it was about are empty where they don't apply.
	Workload  Workload
	Pod       string
	Container string
	Node      string
	// Before and After are flat, such as {"cpu_request_millicores": 500}; nil where there is none.
	Before, After map[string]int64
}
