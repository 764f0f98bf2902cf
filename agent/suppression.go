package agent

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tare-k8s/tare/agent/internal/suppress"
)

var (
	busyDesc  = prometheus.NewDesc("tare_agent_cpu_busy_ratio", "Share of the node's CPUs in use, as suppression sees it.", []string{"node"}, nil)
	onDesc    = prometheus.NewDesc("tare_agent_suppression_active", "1 while the node is busy enough to suppress pods below QoS level 0.", []string{"node"}, nil)
	limitDesc = prometheus.NewDesc("tare_agent_suppressed_pod_limit_cores", "CPU that a suppressed pod may use.", []string{"node", "namespace", "pod"}, nil)
)

// suppression is the loop that holds back pods. It runs apart from that of the caps, which waits on the API server.
type suppression struct {
	opts       Options
	suppressor *suppress.Suppressor
	// pods is nil with the switch off.
	pods     *podWatch
	failures failureLog
	state    atomic.Pointer[suppress.State]
	unready  atomic.Pointer[error]
}

func newSuppression(opts Options) (s *suppression, err error) {
	s = &suppression{opts: opts, suppressor: suppress.New(opts.Config, procRoot(opts.Config)), failures: failureLog{log: opts.Log}}
	s.state.Store(&suppress.State{})
	s.unready.Store(new(error))
	if opts.Config.Suppression.Enabled {
		s.unready.Store(new(errors.New("the node's CPU has not been measured yet")))
		opts.Metrics.MustRegister(s)
		s.pods, err = newPodWatch(opts, suppress.Eligible)
	}
	return s, err
}

// run begins with a release, of what a killed agent left, and ends with one.
func (s *suppression) run(ctx context.Context) {
	release := func() {
		s.failures.note(context.WithoutCancel(ctx), "suppressed pods were not released", s.suppressor.Release())
	}
	release()
	if s.pods == nil {
		return
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	readers.Go(func() { s.pods.run(ctx) })
	readers.Go(func() { s.every(ctx, s.pods.refresh) })
	s.every(ctx, s.step)
	release()
}

func (s *suppression) every(ctx context.Context, do func(context.Context)) {
	for {
		do(ctx)
		// Not a ticker: after a slow step, that would leave too short an interval to measure.
		select {
		case <-s.opts.Clock.After(s.opts.Config.Suppression.Interval):
		case <-ctx.Done():
			return
		}
	}
}

func (s *suppression) step(ctx context.Context) {
	pods, readErr := s.pods.unpaused()
	s.failures.note(ctx, "pods' levels were not read", readErr)
	state, err := s.suppressor.Step(s.opts.Clock.Now(), pods)
	s.failures.note(ctx, "suppression failed", err)
	if !s.pods.informer.HasSynced() && readErr == nil {
		readErr = errors.New("the node's pods have not been read yet")
	}
	s.unready.Store(new(errors.Join(readErr, err)))

	before := s.state.Swap(&state)
	log := s.opts.Log.With("nodeCPUPercent", int(100*state.Busy), "simulated", s.opts.Config.SimulateOnly)
	for pod := range state.Limits {
		if _, was := before.Limits[pod]; !was {
			log.Info("suppressed a pod", "pod", pod.String())
		}
	}
	for pod := range before.Limits {
		if _, is := state.Limits[pod]; !is && err == nil {
			log.Info("released a pod", "pod", pod.String())
		}
	}
}

func (s *suppression) Describe(out chan<- *prometheus.Desc) {
	out <- busyDesc
	out <- onDesc
	out <- limitDesc
}

func (s *suppression) Collect(out chan<- prometheus.Metric) {
	state, node := s.state.Load(), s.opts.Config.Node
	var on float64
	if state.On {
		on = 1
	}
	out <- prometheus.MustNewConstMetric(busyDesc, prometheus.GaugeValue, state.Busy, node)
	out <- prometheus.MustNewConstMetric(onDesc, prometheus.GaugeValue, on, node)
	// The collector takes this series to mean that the pod was really held back.
	if !s.opts.Config.SimulateOnly {
		for pod, limit := range state.Limits {
			out <- prometheus.MustNewConstMetric(limitDesc, prometheus.GaugeValue, float64(limit)/1000, node, pod.Namespace, pod.Name)
		}
	}
}
