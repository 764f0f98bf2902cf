package model

import (
	"slices"
	"strings"
	"time"
)

// QoSClass is a pod's Kubernetes quality-of-service class.
type QoSClass string

// The classes.
const (
	Guaranteed QoSClass = "Guaranteed"
	Burstable  QoSClass = "Burstable"
	BestEffort QoSClass = "BestEffort"
)

// Phase is a pod's Kubernetes phase, with the two ways to finish taken as one.
type Phase string

// The phases.
const (
	Pending  Phase = "Pending"
	Running  Phase = "Running"
	Finished Phase = "Finished"
)

// Pod is what sizing needs to know of a pod.
type Pod struct {
	Namespace string
	Name      string
	UID       string
	Node      string
	Meta
	// Owners is the chain of controllers, nearest first; empty for ownerless and static pods.
	Owners []Ref
	// WorkloadName, if set, replaces the name that the owners give its workload.
	WorkloadName string
	Static       bool
	Phase        Phase
	Terminating  bool
	QoS          QoSClass
	Created      time.Time
	// ReadySince is zero while the pod is not Ready.
	ReadySince time.Time
	// ResizedByHand is when anyone but Tare last resized the running pod; zero if nobody has.
	ResizedByHand time.Time
	// Containers are those that keep running: the main ones and native sidecars.
	Containers []Container
	// Init are the plain init containers, which Tare never changes.
	Init     []Container
	Overhead Resources
	// PodLevel is spec.resources, if set.
	PodLevel *Size
	Windows  bool
	// PowerClass is what its node selector and required affinity say of power profiles.
	PowerClass PowerClass
	// ZeroLimit is true if a limit is set to 0. A Size takes that for none, but the API server for a ceiling.
	ZeroLimit bool
	// NoResize is true if the pod's status shows that its node can't resize in place.
	NoResize bool
	// Scheduling is its constraints: see fit.DescribePod. Replicas share the text.
	Scheduling string
	// Budget names the PodDisruptionBudget that lets none of its pods go; else it is empty.
	Budget string
}

// UnknownCeiling is a MemoryCeiling that is set where Tare can't read it, as in a ConfigMap.
const UnknownCeiling Bytes = 1 << 50

// Container is what sizing needs to know of a container.
type Container struct {
	Name    string
	Image   string
	Sidecar bool
	// Current is the size in the pod's spec, and Declared the one before Tare changed it.
	Current  Size
	Declared Size
	// RestartsOnResize is true where resizePolicy says RestartContainer.
	RestartsOnResize PerResource[bool]
	// ReadsLimit is true where the process sizes itself from that limit: a resourceFieldRef, or signs of a runtime that does.
	ReadsLimit PerResource[bool]
	// ReadsRequest is true where a resourceFieldRef gives the process that request.
	ReadsRequest PerResource[bool]
	// MemoryCeiling is the memory that the process was told it may use, as by GOMEMLIMIT; 0 if none was found.
	MemoryCeiling Bytes
	// Others names the requests and limits that are set besides CPU and memory, such as "limits.ephemeral-storage".
	Others []string
	// Restarted is true if it has ended and been started again in this pod.
	Restarted bool
	// Incidents are those that the applier recorded on this pod.
	Incidents Incidents
	// SidecarsBefore counts the native sidecars that already run while this init container does.
	SidecarsBefore int
}

var underscores = strings.NewReplacer(".", "_", "/", "_", "-", "_")

// Sets reports whether a name is among Others. kube-state-metrics spells a container's resources with underscores, and a LimitRange's as they are.
func (c *Container) Sets(name string) bool {
	return slices.ContainsFunc(c.Others, func(other string) bool {
		return other == name || underscores.Replace(other) == underscores.Replace(name)
	})
}

// OwnedBy reports whether an object is among the pod's owners. The API group is
// not compared: not every source gives it, and to leave a pod alone is the safe error.
func (p *Pod) OwnedBy(owner Ref) bool {
	return slices.ContainsFunc(p.Owners, func(o Ref) bool { return o.Kind == owner.Kind && o.Name == owner.Name })
}

// OwnerSpeaks reports whether the i-th owner's settings count. A Deployment copies its
// annotations to its ReplicaSet and never removes them, so there they outlive what the user meant.
func (p *Pod) OwnerSpeaks(i int) bool {
	return p.Owners[i].Kind != KindReplicaSet || i == len(p.Owners)-1
}

// Active reports whether the pod runs or is about to, and is not on its way out.
func (p *Pod) Active() bool { return p.Phase != Finished && !p.Terminating }

// Suppressible reports whether the pod's QoS level is below 0, so that its CPU may be held back.
func (p *Pod) Suppressible() bool {
	level, _ := ParseQoSLevel(p.Annotations[KeyQoSLevel])
	return level < 0
}

// Sizes lists the current size of each of Containers.
func (p *Pod) Sizes() []Size {
	sizes := make([]Size, len(p.Containers))
	for i, c := range p.Containers {
		sizes[i] = c.Current
	}
	return sizes
}

// Container is the one of Containers with a name; else nil.
func (p *Pod) Container(name string) *Container {
	for i := range p.Containers {
		if p.Containers[i].Name == name {
			return &p.Containers[i]
		}
	}
	return nil
}

// Total sums the pod's requests and limits as LimitRanges do, if Containers had
// the given sizes: the running containers together, or the costliest init step.
func (p *Pod) Total(sizes []Size) Size {
	add := func(a, b Size) Size { return Size{a.Requests.Add(b.Requests), a.Limits.Add(b.Limits)} }
	var total, sidecars Size
	firstSidecars := []Size{{}}
	for i, c := range p.Containers {
		total = add(total, sizes[i])
		if c.Sidecar {
			sidecars = add(sidecars, sizes[i])
			firstSidecars = append(firstSidecars, sidecars)
		}
	}
	for _, c := range p.Init {
		step := add(c.Current, firstSidecars[min(c.SidecarsBefore, len(firstSidecars)-1)])
		total = Size{total.Requests.Max(step.Requests), total.Limits.Max(step.Limits)}
	}
	return total
}

// Footprint is what the scheduler reserves for the pod if Containers had the given sizes.
func (p *Pod) Footprint(sizes []Size) Resources {
	requests := p.Total(sizes).Requests
	if p.PodLevel != nil {
		requests = requests.Max(p.PodLevel.Requests)
	}
	return requests.Add(p.Overhead)
}

// ClassWith is the QoS class that the pod would have if Containers had the given sizes.
func (p *Pod) ClassWith(sizes []Size) QoSClass {
	empty, guaranteed := true, true
	note := func(s Size) {
		empty = empty && s == Size{}
		guaranteed = guaranteed && s.Limits.CPU > 0 && s.Limits.Memory > 0 && s.Requests == s.Limits
	}
	for _, s := range sizes {
		note(s)
	}
	for _, c := range p.Init {
		note(c.Current)
	}
	switch {
	case empty:
		return BestEffort
	case guaranteed:
		return Guaranteed
	}
	return Burstable
}
