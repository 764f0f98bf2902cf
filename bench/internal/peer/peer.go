// Package peer runs other ways to size pods as backtest policies:
// VPA, KRR, and the week's maximum.
package peer

import (
	"maps"
	"math"
	"time"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

// Peer is a right-sizer with a margin to turn.
type Peer struct {
	Name    string
	Default Margin
	// sizer follows one container of a workload, whose pods have so many.
	sizer func(margin Margin, containers int) sizer
	// due reports whether a running pod is to be resized. advice is parallel to its containers.
	due func(pod *backtest.Pod, advice []advice, at time.Time) bool
	// moves is true if a pod whose raise has waited a step is evicted.
	moves bool
}

// Margin is the fraction that a peer adds to its estimate of each resource. It is above -1.
type Margin = model.PerResource[float64]

type sizer interface {
	// replica gives what takes the samples of one more pod, each with the beginning of its step.
	replica() func(at time.Time, s model.Sample)
	// advise goes by the samples so far, which end at the given time.
	advise(through time.Time) advice
}

// advice is zero while a peer has none.
type advice struct {
	target model.Size
	// lower and upper are the range of requests that VPA finds good enough.
	lower, upper model.Resources
}

func always(*backtest.Pod, []advice, time.Time) bool { return true }

// Policy is the peer at a margin.
func (p Peer) Policy(margin Margin) backtest.NewPolicy {
	return func(setup backtest.Setup) backtest.Policy {
		return &policy{Peer: p, margin: margin, node: setup.Node, sizers: map[container]sizer{}, pods: map[*backtest.Pod]*follower{}}
	}
}

type policy struct {
	Peer
	margin  Margin
	node    model.Resources
	through time.Time
	sizers  map[container]sizer
	pods    map[*backtest.Pod]*follower
	advice  []advice
}

type container struct {
	model.Workload
	name string
}

// follower ties a pod to its workload. The lists are parallel to its containers.
type follower struct {
	sizers  []sizer
	observe []func(time.Time, model.Sample)
	// seen is when the pod was created or last observed.
	seen time.Time
}

func (p *policy) follow(pod *backtest.Pod) *follower {
	f := p.pods[pod]
	if f == nil {
		f = &follower{seen: pod.Created}
		for _, c := range pod.Containers {
			key := container{pod.Workload(), c.Name}
			if p.sizers[key] == nil {
				p.sizers[key] = p.sizer(p.margin, len(pod.Containers))
			}
			f.sizers, f.observe = append(f.sizers, p.sizers[key]), append(f.observe, p.sizers[key].replica())
		}
		p.pods[pod] = f
	}
	return f
}

func (p *policy) Observe(at time.Time, usage []backtest.Usage) {
	for _, u := range usage {
		f := p.follow(u.Pod)
		for i, s := range u.Samples {
			f.observe[i](at, s)
		}
		f.seen = at
	}
	if p.through = at.Add(trace.Step); len(p.pods) > 2*len(usage) {
		maps.DeleteFunc(p.pods, func(_ *backtest.Pod, f *follower) bool { return f.seen.Before(at) })
	}
}

// advise reports false unless there is advice for each container. No request is above the node, as with VPA's maxAllowed.
func (p *policy) advise(pod *backtest.Pod) bool {
	p.advice = p.advice[:0]
	for _, s := range p.follow(pod).sizers {
		a := s.advise(p.through)
		if a == (advice{}) {
			return false
		}
		a.target.Requests, a.lower, a.upper = a.target.Requests.Min(p.node), a.lower.Min(p.node), a.upper.Min(p.node)
		p.advice = append(p.advice, a)
	}
	return true
}

func (p *policy) Decide(at time.Time, nodes []*backtest.Node) (evict []*backtest.Pod) {
	for _, node := range nodes {
		for _, pod := range node.Pods {
			// A raise that waits is in the pod's spec already.
			if !p.advise(pod) || pod.Waited == 0 && !p.due(pod, p.advice, at) {
				continue
			}
			grows := false
			for i, a := range p.advice {
				pod.Target[i], grows = a.target, grows || !a.target.Requests.Within(pod.Containers[i].Current.Requests)
			}
			if p.moves && grows && pod.Waited > 0 {
				evict = append(evict, pod)
			}
		}
	}
	return evict
}

func (p *policy) Admit(pod *backtest.Pod) []model.Size {
	sizes := pod.Sizes()
	if p.advise(pod) {
		for i, a := range p.advice {
			sizes[i] = a.target
		}
	}
	return sizes
}

// withMargin rounds to a whole unit first, which keeps float noise from adding a millicore or a mebibyte.
func withMargin(estimate model.PerResource[float64], margin Margin) (requests model.Resources) {
	for _, r := range model.AllResources {
		requests.Set(r, model.Amount(math.Round(estimate[r]*(1+margin[r]))).RoundUp(r.Step()))
	}
	return requests
}
