package power

import (
	"math"

	"github.com/tare-k8s/tare/internal/model"
)

// Load is what the pods on a node, or in a cluster, ask for.
type Load struct {
	Cores, Gibibytes, GPUs float64
	// GPUCores is the part of Cores that pods with GPUs ask for.
	GPUCores float64
	// Pods leaves out those that every node has, which keep no node from going.
	Pods int
}

// Add takes in a pod with a sign of 1, and takes it out with -1.
func (l *Load) Add(pod Demand, onEveryNode bool, sign int) {
	by := float64(sign)
	l.Cores, l.Gibibytes, l.GPUs = l.Cores+by*pod.Cores, l.Gibibytes+by*pod.Gibibytes, l.GPUs+by*pod.GPUs
	if pod.GPUs > 0 {
		l.GPUCores += by * pod.Cores
	}
	if !onEveryNode {
		l.Pods += sign
	}
}

// The scores of Pack, from the worst node for a pod up.
const (
	scoreDraining = iota
	scoreWastesGPUs
	scoreCrowded
	// scoreOpen is the lowest for a node that nothing speaks against.
	scoreOpen
)

// efficientLoad is the share of its cores up to which a node is packed. A server does the most work
// for a watt below full load, since its last cores cost more than those of another server.
const efficientLoad = 0.8

// Pack scores a node from 0 to most, the fullest highest, so that other nodes empty. Nodes with GPUs cost
// the most to keep, so a pod that needs none goes there only once the other nodes are full.
func Pack(pod Demand, n *Candidate, cluster *Load, most int64) int64 {
	after := n.Load
	after.Add(pod, false, 1)
	lowest, middle := int64(scoreOpen), (scoreOpen+most)/2
	switch {
	case n.Profile() == model.ProfileDraining:
		return scoreDraining
	case pod.GPUs > 0:
	case wastesGPUs(n, after, cluster):
		return scoreWastesGPUs
	case n.Load.Pods > 0 && after.Cores > efficientLoad*n.Cores:
		return scoreCrowded
	case n.GPUs > 0:
		return scaled(fullness(n, after), scoreOpen, middle)
	case cluster.GPUs > 0:
		lowest = middle + 1
	}
	if n.Load.Pods == 0 {
		return lowest
	}
	return scaled(fullness(n, after), lowest+1, most)
}

func scaled(share float64, lowest, highest int64) int64 {
	return lowest + int64(math.Round(share*float64(highest-lowest)))
}

// fullness is from 0 to 1. A node empties only once its pods with GPUs and those without have all ended, so both count.
func fullness(n *Candidate, load Load) float64 {
	host := max(filled(load.Cores, efficientLoad*n.Cores), filled(load.Gibibytes, n.Gibibytes))
	if n.GPUs == 0 {
		return host
	}
	return (host + filled(load.GPUs, n.GPUs)) / 2
}

// wastesGPUs tells whether a load would keep a node whose GPUs are all free, or leave its free GPUs
// fewer cores than the cluster's GPU pods ask for on average.
func wastesGPUs(n *Candidate, after Load, cluster *Load) bool {
	free := n.GPUs - after.GPUs
	return free > 0 && (after.GPUs == 0 || n.Cores-after.Cores < free*cluster.GPUCores/cluster.GPUs)
}

func filled(asked, has float64) float64 {
	if has <= 0 {
		return 0
	}
	return min(asked/has, 1)
}
