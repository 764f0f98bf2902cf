// Package energy divides the energy that a node was measured to use among its pods, its idle room and what is not known.
// It is pure, and the parts always add up to the whole.
package energy

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// Part says whose a Share is.
type Part string

// The parts. Unknown is energy of minutes or devices whose use was not measured.
const (
	Workload Part = "workload"
	Idle     Part = "idle"
	Unknown  Part = "unknown"
)

// Share is a part of a node's energy. Namespace, Pod and Owner are set only for a Workload's.
type Share struct {
	Part           Part
	Namespace, Pod string
	Owner          model.Ref
	Amounts
}

// Amounts are energy, and the work that was done with it.
type Amounts struct{ CPUKWh, GPUKWh, CoreHours, BusyGPUHours float64 }

// Add sums.
func (a *Amounts) Add(b Amounts) {
	*a = Amounts{a.CPUKWh + b.CPUKWh, a.GPUKWh + b.GPUKWh, a.CoreHours + b.CoreHours, a.BusyGPUHours + b.BusyGPUHours}
}

// Container is the mean CPU use of one, in some minutes.
type Container struct {
	Namespace, Pod string
	Owner          model.Ref
	Minutes        uint64
	Cores          float64
}

// Node is what was measured in some minutes of one hour. Bit i of a set of minutes stands for minute i.
type Node struct {
	CPUMinutes, GPUMinutes uint64
	CPUKWh, GPUKWh         float64
	// Cores is 0 if it is unknown.
	Cores      float64
	Containers []Container
	GPUs       []model.GPUHour
}

// Split divides the node's energy. If it is partial, pods that are not listed may have used what the listed ones didn't.
func (n *Node) Split(partial bool) []Share {
	shares := append(n.splitCPU(partial), n.splitGPU(partial)...)
	return slices.DeleteFunc(shares, func(s Share) bool { return s.Amounts == Amounts{} })
}

// splitCPU gives each container the part that it used of the node's cores. The cores that none used are idle.
func (n *Node) splitCPU(partial bool) (shares []Share) {
	var used float64
	var seen uint64
	for _, c := range n.Containers {
		coreHours := c.Cores * model.HoursIn(c.Minutes&n.CPUMinutes)
		used, seen = used+coreHours, seen|c.Minutes&n.CPUMinutes
		shares = append(shares, Share{Workload, c.Namespace, c.Pod, c.Owner, Amounts{CoreHours: coreHours}})
	}
	room := max(n.Cores*model.HoursIn(seen), used)
	if room == 0 {
		return []Share{{Part: Unknown, Amounts: Amounts{CPUKWh: n.CPUKWh}}}
	}
	known := n.CPUKWh * (model.HoursIn(seen) / model.HoursIn(n.CPUMinutes))
	for i := range shares {
		shares[i].CPUKWh = known * shares[i].CoreHours / room
	}
	rest := Share{Part: Idle, Amounts: Amounts{CPUKWh: known * (1 - used/room)}}
	if partial {
		rest.Part = Unknown
	}
	return append(shares, rest, Share{Part: Unknown, Amounts: Amounts{CPUKWh: n.CPUKWh - known}})
}

// meterError is how far the GPUs' own power may fall short of their node's, and still be all of it.
const meterError = 0.01

// splitGPU gives each pod what its GPUs drew while it held them, whether or not they worked. GPUs that no pod held are idle.
// What the node drew beyond that is unknown, since not all of its GPUs may have readings.
func (n *Node) splitGPU(partial bool) (shares []Share) {
	var drawn float64
	sliced := n.slicedParts()
	for i := range n.GPUs {
		h := &n.GPUs[i]
		s := Share{Part: Idle}
		if h.Pod != "" {
			s = Share{Workload, h.Namespace, h.Pod, h.Workload, Amounts{BusyGPUHours: h.Share * model.HoursIn(h.Busy&n.GPUMinutes)}}
		}
		// Slices may leave a seventh over, and have all of their GPU's energy nonetheless.
		if s.GPUKWh = h.Share * model.HoursIn(h.Minutes&n.GPUMinutes) * h.Watts / 1000; s.GPUKWh > 0 && h.Profile != "" && !partial {
			s.GPUKWh /= sliced[h.GPU()]
		}
		shares, drawn = append(shares, s), drawn+s.GPUKWh
	}
	if drawn == 0 || drawn < (1-meterError)*n.GPUKWh {
		return append(shares, Share{Part: Unknown, Amounts: Amounts{GPUKWh: n.GPUKWh - drawn}})
	}
	for i := range shares {
		shares[i].GPUKWh *= n.GPUKWh / drawn
	}
	return shares
}

// slicedParts has the part of each GPU that its MIG slices come to, while it has any.
func (n *Node) slicedParts() map[string]float64 {
	parts, minutes := map[string]float64{}, map[string]uint64{}
	for i := range n.GPUs {
		if h := &n.GPUs[i]; h.Profile != "" && h.Minutes&n.GPUMinutes != 0 {
			parts[h.GPU()] += h.Share * model.HoursIn(h.Minutes&n.GPUMinutes)
			minutes[h.GPU()] |= h.Minutes & n.GPUMinutes
		}
	}
	for gpu := range parts {
		parts[gpu] /= model.HoursIn(minutes[gpu])
	}
	return parts
}
