package reading

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/test/testenv"
)

const (
	scrapeInterval = 30 * time.Second
	// stateInterval is for series that never change. It keeps loading short.
	stateInterval = 2 * time.Minute
)

// stateFrom is where the series begin that every side reads only at the present.
var stateFrom = now.Add(-3 * time.Hour)

func (c cluster) load(ctx context.Context, prom *testenv.Prom) error {
	// A new Prometheus refuses what is older than its first sample's block, so the nodes go ahead.
	if err := prom.Write(ctx, c.nodeSeries()); err != nil {
		return err
	}
	// One Deployment is generated while another is written.
	var writing sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(2)
	for _, ns := range c.namespaces {
		for _, d := range ns.deployments {
			g.Go(func() error {
				var all []testenv.Series
				for _, p := range d.pods {
					all = slices.Concat(all, d.usageSeries(ns.name, p), d.stateSeries(ns.name, p))
				}
				writing.Lock()
				defer writing.Unlock()
				return prom.WriteAtOnce(ctx, all)
			})
		}
	}
	return g.Wait()
}

// series takes its labels as names and values in turn.
func series(metric string, points []testenv.Point, labels ...[]string) testenv.Series {
	s := testenv.Series{Labels: map[string]string{"__name__": metric}, Points: points}
	for pair := range slices.Chunk(slices.Concat(labels...), 2) {
		s.Labels[pair[0]] = pair[1]
	}
	return s
}

func with(pairs ...string) []string { return pairs }

func scraped(from, to time.Time, every time.Duration, value func(time.Time) float64) []testenv.Point {
	points := make([]testenv.Point, 0, max(to.Sub(later(from, first))/every, 0)+1)
	for t := later(from, first).Add(7 * time.Second); t.Before(to); t = t.Add(every) {
		points = append(points, testenv.Point{Time: t, Value: value(t)})
	}
	return points
}

func constant(from, to time.Time, v float64) []testenv.Point {
	return scraped(from, to, stateInterval, func(time.Time) float64 { return v })
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// usageSeries gives each run of the container its own series, with cAdvisor's labels.
func (d deployment) usageSeries(namespace string, p pod) (all []testenv.Series) {
	random, runs := rand.New(rand.NewPCG(p.seed, 2)), []time.Time{p.from, p.to}
	if !p.killed.IsZero() {
		runs = []time.Time{p.from, p.killed, p.to}
	}
	for i, from := range runs[:len(runs)-1] {
		id := fmt.Sprintf("%016x%016x%016x%016x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
		labels := with("job", "kubelet", "metrics_path", "/metrics/cadvisor", "instance", p.node+":10250", "node", p.node,
			"namespace", namespace, "pod", p.name, "container", "app", "image", "example.com/"+d.name+":1", "name", id,
			"id", fmt.Sprintf("/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod%032x.slice/cri-containerd-%s.scope", p.seed, id))
		cpu, waiting, memory := d.run(random, from, runs[i+1])
		all = append(all,
			series("container_cpu_usage_seconds_total", cpu, labels, with("cpu", "total")),
			series("container_pressure_cpu_waiting_seconds_total", waiting, labels),
			series("container_memory_working_set_bytes", memory, labels),
			series("container_start_time_seconds", constant(from, runs[i+1], float64(from.Unix())), labels))
	}
	return all
}

// run has a daily cycle, a drift, noise at each scrape, rare bursts, and a busy first minute.
func (d deployment) run(random *rand.Rand, from, to time.Time) (cpu, waiting, memory []testenv.Point) {
	used, waited, drift, burst := 0.0, 0.0, 0.0, 0
	if from.Before(first) {
		used = d.cores * first.Sub(from).Seconds()
	}
	cpu = scraped(from, to, scrapeInterval, func(t time.Time) float64 {
		drift, burst = 0.99*drift+0.02*random.NormFloat64(), burst-1
		if random.IntN(1000) == 0 {
			burst = 2 + random.IntN(20)
		}
		load := (1 + 0.5*math.Sin(float64(t.Unix()%86400)*math.Pi/43200)) * math.Exp(drift+0.2*random.NormFloat64())
		if burst > 0 || t.Sub(from) < time.Minute {
			load *= 3
		}
		used += d.cores * load * scrapeInterval.Seconds()
		waited += min(0.03*load*random.ExpFloat64(), 1) * scrapeInterval.Seconds()
		pages := math.Round(d.bytes * (0.9 + 0.2*drift + 0.05*load) / 4096)
		waiting = append(waiting, testenv.Point{Time: t, Value: math.Round(waited*1e6) / 1e6})
		memory = append(memory, testenv.Point{Time: t, Value: pages * 4096})
		return math.Round(used*1e6) / 1e6
	})
	return cpu, waiting, memory
}
