package energy

import "github.com/tare-k8s/tare/internal/model"

// place returns the node that the extender would rank first, or nil if the job must wait.
func place(nodes []*node, j *job) (best *node) {
	var pressure, count float64
	for _, n := range nodes {
		if n.label == model.ProfilePerformance {
			pressure, count = pressure+100-n.headroom(0), count+1
		}
	}
	pressure /= max(count, 1)

	var highest float64
	for _, n := range nodes {
		fits := n.cores+j.cores <= n.Server.Cores && n.gpus+j.gpus <= n.GPUs
		if !fits || j.performance && n.label != model.ProfilePerformance {
			continue
		}
		if s := n.score(j, pressure); best == nil || s > highest {
			best, highest = n, s
		}
	}
	return best
}

// score is Joulie's, without its term for the trend, and with draining nodes below all others.
func (n *node) score(j *job, pressure float64) float64 {
	cooling := min(100, 100*n.measured()/n.budget(n.Server.SocketWatts, n.gpuMaxWatts()))
	score := 0.7*n.headroom(n.estimate(j)) + 0.15*(100-cooling)
	switch {
	case j.performance:
	case n.label == model.ProfileEco:
		score += 10
	default:
		score -= 0.3 * pressure
	}
	if score = min(max(score, 0), 100); n.label == model.ProfileDraining {
		return score - 101
	}
	return score
}

// estimate is the extender's guess at the watts that a job adds.
func (n *node) estimate(j *job) float64 {
	gpuShare := 0.65
	if j.performance {
		gpuShare = 0.85
	}
	return n.budget(n.Server.SocketWatts, 0)*0.7*float64(j.cores)/float64(n.Server.Cores) + float64(j.gpus)*n.gpuMaxWatts()*gpuShare
}

// headroom is the percentage of the node's capped power that is left with some watts more.
func (n *node) headroom(more float64) float64 {
	return 100 * (1 - (n.measured()+more)/n.budget(n.caps.SocketWatts, n.caps.GPUWatts))
}

// measured is what an agent would see: packages and GPUs.
func (n *node) measured() float64 { return n.reading.PackageWatts + n.reading.GPUWatts }

func (n *node) budget(perSocket, perGPU float64) float64 {
	return float64(n.Server.Sockets)*perSocket + float64(n.GPUs)*perGPU
}

func (n *node) gpuMaxWatts() float64 {
	if n.GPUs == 0 {
		return 0
	}
	return n.GPU.MaxWatts
}
