package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// Shape gives the size and the proportions of a random Fleet. The same Shape always gives the same Fleet.
type Shape struct {
	// Containers is exactly how many run. They are spread evenly over the nodes and the namespaces.
	Containers, Nodes, Namespaces int
	DaemonSets                    int
	// Replicas holds equally likely sizes of a Deployment.
	Replicas []int
	// These are shares of the workloads. A Guaranteed one has no HPA.
	StatefulSets, Sidecars, Guaranteed, HPAs, OOMKills float64
	// PSI is the share of the nodes that report it, and Applied that of the namespaces in apply mode.
	PSI, Applied float64
	// The first pods start at From, a whole hour. Rollouts and OOM kills end before To.
	From, To time.Time
	// PodLife is the mean time between two rollouts of a Deployment.
	PodLife time.Duration
}

// TeamLabel is on every namespace of a random Fleet.
const TeamLabel = "team"

// Fleet draws one.
func (s Shape) Fleet() *Fleet {
	r, f := rand.New(rand.NewPCG(1, uint64(s.Containers))), &Fleet{Start: s.From}
	for i := range s.Nodes {
		// Names are stored with each minute, so their length counts.
		node := Node{Name: fmt.Sprintf("ip-10-20-%d-%d.eu-central-1.compute.internal", i/200, i%200), Allocatable: Resources("32", "128Gi")}
		if float64(i) < s.PSI*float64(s.Nodes) {
			node.PSI = PSIReal
		}
		f.Nodes = append(f.Nodes, node)
	}
	running := 0
	for i := range s.Namespaces {
		labels := map[string]string{TeamLabel: fmt.Sprint("team-", i/3)}
		if float64(i) < s.Applied*float64(s.Namespaces) {
			labels[model.KeyMode] = string(model.ModeApply)
		}
		namespace := model.Namespace{Name: fmt.Sprintf("product-%03d", i), Meta: model.Meta{Labels: labels}}
		f.Namespaces = append(f.Namespaces, namespace)
		for full := s.Containers * (i + 1) / s.Namespaces; running < full; {
			w := s.workload(r, len(f.Workloads), full-running)
			w.Namespace = namespace.Name
			f.Workloads, running = append(f.Workloads, w), running+w.pods(s.Nodes)*(1+len(w.Sidecars))
		}
	}
	return f
}

// workload draws the nth. Unless it is a DaemonSet, it has at most so many containers.
func (s Shape) workload(r *rand.Rand, nth, atMost int) Workload {
	guaranteed := r.Float64() < s.Guaranteed
	app := randomContainer(r, containerName, guaranteed)
	w := Workload{Name: fmt.Sprint("checkout-service-", nth), Kind: DaemonSet, Resources: app.Resources, Usage: app.Usage}
	if nth < s.DaemonSets {
		return w
	}
	if r.Float64() < s.Sidecars && atMost > 1 {
		w.Sidecars = []Container{randomContainer(r, "istio-proxy", guaranteed)}
	}
	replicas := 3
	if w.Kind = StatefulSet; r.Float64() >= s.StatefulSets {
		w.Kind, replicas = Deployment, s.Replicas[r.IntN(len(s.Replicas))]
		w.HPA, w.Rollouts = !guaranteed && r.Float64() < s.HPAs, s.rollouts(r)
	}
	w.Replicas = int32(min(replicas, atMost/(1+len(w.Sidecars))))
	if r.Float64() < s.OOMKills {
		w.OOMKill = s.From.Add(time.Duration(r.Int64N(int64(s.To.Sub(s.From))))).Truncate(time.Hour)
	}
	return w
}

func (s Shape) rollouts(r *rand.Rand) (times []time.Time) {
	for at := s.From; ; {
		at = at.Add(time.Hour + time.Duration(r.ExpFloat64()*float64(s.PodLife))).Truncate(time.Hour)
		if !at.Before(s.To) {
			return times
		}
		times = append(times, at)
	}
}

// randomContainer requests 1.5 to 4.5 times its usual usage. Most are small, and a few are large.
func randomContainer(r *rand.Rand, name string, guaranteed bool) Container {
	cores, mebibytes := min(0.07*math.Exp(1.2*r.NormFloat64()), 2), min(300*math.Exp(0.9*r.NormFloat64()), 6000)
	spare := 1.5 + 3*r.Float64()
	cpu, memory := fmt.Sprintf("%.0fm", 50*math.Ceil(20*cores*spare)), 64*math.Ceil(mebibytes*spare/64)
	resources := burstable(cpu, fmt.Sprintf("%.0fMi", memory), fmt.Sprintf("%.0fMi", 2*memory))
	if guaranteed {
		resources.Limits = resources.Requests
	}
	return Container{Name: name, Resources: resources, Usage: randomUsage(r, cores, mebibytes*mebibyte)}
}

// randomUsage has a daily wave, a drift, noise at each reading, and rare bursts. Its replicas differ a little.
func randomUsage(r *rand.Rand, cores, bytes float64) Usage {
	const pageSize = 4096
	seed, swing, phase, noise := r.Uint64(), 0.6*r.Float64(), r.NormFloat64(), 0.05+0.3*r.Float64()
	return func(t time.Time, replica int) (Sample, bool) {
		second := t.Unix()
		wave := swing * math.Sin(phase+2*math.Pi*float64(second%86400)/86400)
		own, drift, jitter := random(seed, replica, 0), random(seed, replica, second/300), random(seed, replica, second)
		load := (0.8 + 0.4*own) * (1 + wave) * math.Exp(3*noise*(drift+jitter-1))
		if drift > 0.995 {
			load *= 2
		}
		memory := bytes * (0.9 + 0.2*own) * (1 + wave/6) * (1 + noise*(drift+jitter)/6)
		return Sample{Cores: cores * load, Bytes: pageSize * math.Ceil(memory/pageSize), CPUWait: 0.04 * jitter}, true
	}
}
