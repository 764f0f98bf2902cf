package reading

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	week             = 7 * 24 * time.Hour
	podsPerNamespace = 50
	podsPerNode      = 25
)

// The history is a week and a bit up to now, and then the hour that steady operation reads.
var (
	now   = time.Date(2025, 6, 11, 14, 20, 0, 0, time.UTC)
	first = now.Add(-week - 2*time.Hour)
	last  = now.Add(time.Hour)
)

// cluster is Deployments whose pods have one container each.
type cluster struct {
	namespaces []namespace
	nodes      int
}

type namespace struct {
	name        string
	deployments []deployment
}

type deployment struct {
	name         string
	cores, bytes float64
	// pods holds those that a rollout replaced too.
	pods []pod
}

type pod struct {
	name, replicaSet, node string
	seed                   uint64
	from, to               time.Time
	// killed is zero, or the time of an OOM kill and restart.
	killed time.Time
}

func newCluster(namespaces int) cluster {
	random := rand.New(rand.NewPCG(8, 1))
	c := cluster{nodes: namespaces * podsPerNamespace / podsPerNode}
	for i := range namespaces {
		ns := namespace{name: fmt.Sprintf("team-%02d", i)}
		for left := podsPerNamespace; left > 0; {
			replicas := min(1+random.IntN(5), left)
			ns.deployments = append(ns.deployments, c.newDeployment(random, fmt.Sprintf("service-%02d", len(ns.deployments)), replicas))
			left -= replicas
		}
		c.namespaces = append(c.namespaces, ns)
	}
	return c
}

// newDeployment gives half of them a rollout in the week, and one pod in fifty an OOM kill.
func (c cluster) newDeployment(random *rand.Rand, name string, replicas int) deployment {
	between := func(from, to time.Time) time.Time {
		return from.Add(time.Duration(random.Int64N(int64(to.Sub(from))))).Truncate(time.Second)
	}
	d := deployment{name: name, cores: 0.02 + 0.3*random.ExpFloat64(), bytes: (64 + 400*random.ExpFloat64()) * (1 << 20)}
	changes := []time.Time{first.Add(-week), last}
	if random.IntN(2) == 0 {
		changes = []time.Time{changes[0], between(first, last), last}
	}
	for i, from := range changes[:len(changes)-1] {
		set := fmt.Sprintf("%s-%010x", name, random.Uint64N(1<<40))
		for range replicas {
			p := pod{
				name: fmt.Sprintf("%s-%05x", set, random.Uint64N(1<<20)), replicaSet: set, node: nodeName(random.IntN(c.nodes)),
				seed: random.Uint64(), from: from, to: changes[i+1],
			}
			if at := between(first, last); random.IntN(50) == 0 && at.After(p.from) && at.Before(p.to) {
				p.killed = at
			}
			d.pods = append(d.pods, p)
		}
	}
	return d
}

func nodeName(i int) string { return fmt.Sprintf("node-%03d", i) }

func (c cluster) containers() int { return len(c.namespaces) * podsPerNamespace }

func (c cluster) deployments() (n int) {
	for _, ns := range c.namespaces {
		n += len(ns.deployments)
	}
	return n
}
