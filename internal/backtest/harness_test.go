package backtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

// cores has a GiB for each core, as the nodes do, so that both resources score alike.
func cores(n float64) model.Size {
	return model.Size{Requests: model.Resources{CPU: model.Millicores(n*1000 + 0.5), Memory: model.Bytes(n*1024) * model.MiB}}
}

// life is a pod that declares so many cores, and uses those listed from a step on. The last of them repeats.
type life struct {
	name     string
	declares float64
	from, to int
	uses     []float64
}

func (l life) pod(steps int) trace.Pod {
	workload, replica, _ := strings.Cut(l.name, "-")
	pod := trace.Pod{Workload: workload, Replica: len(replica), Name: l.name, From: l.from, To: steps, Template: &model.Pod{
		Owners: []model.Ref{{Kind: model.KindDeployment, Name: workload}}, Containers: []model.Container{{Name: "app", Declared: cores(l.declares)}},
	}}
	if l.to > 0 {
		pod.To = l.to
	}
	for step := range pod.To - pod.From {
		var used float64
		if len(l.uses) > 0 {
			used = l.uses[min(step, len(l.uses)-1)]
		}
		pod.Usage = append(pod.Usage, model.Sample{CPU: model.Microcores(used), Memory: model.Amount(used * float64(model.GiB))})
	}
	return pod
}

// clusterOf has nodes of 10 cores.
func clusterOf(steps int, lives ...life) *trace.Cluster {
	c := &trace.Cluster{Start: time.Unix(0, 0), Steps: steps, Node: cores(10).Requests}
	for _, l := range lives {
		c.Pods = append(c.Pods, l.pod(steps))
	}
	return c
}

// order is what a script wants of a pod from a step on.
type order struct {
	step  int
	pod   string
	size  model.Size
	evict bool
	// onlyAdmitted leaves the running pod alone.
	onlyAdmitted bool
}

// script is a policy that follows orders. It notes the usage of the first pod that it had seen at each decision.
type script struct {
	orders []order
	step   int
	seen   []model.Amount
	known  []int
}

func (s *script) Observe(_ time.Time, usage []Usage) {
	if len(usage) > 0 {
		s.seen = append(s.seen, usage[0].Samples[0].CPU)
	}
}

func (s *script) latest(pod *Pod) (latest order) {
	for _, o := range s.orders {
		if o.pod == pod.replica.Name && o.step <= s.step {
			latest = o
		}
	}
	return latest
}

func (s *script) Decide(at time.Time, nodes []*Node) (evict []*Pod) {
	s.step, s.known = int(at.Unix()/300), append(s.known, len(s.seen))
	for _, node := range nodes {
		for _, pod := range node.Pods {
			o := s.latest(pod)
			if o.pod != "" && !o.onlyAdmitted {
				pod.Target[0] = o.size
			}
			if o.evict && o.step == s.step {
				evict = append(evict, pod)
			}
		}
	}
	return evict
}

func (s *script) Admit(pod *Pod) []model.Size {
	if o := s.latest(pod); o.pod != "" {
		return []model.Size{o.size}
	}
	return pod.Sizes()
}

// play gives the score, and a line for each step in which something changed, such as "3: a 2@0, b 4@1" for cores and nodes.
func play(t *testing.T, c *trace.Cluster, change func(*Options), orders ...order) (score Score, changes []string) {
	t.Helper()
	o, last := DefaultOptions(), ""
	if o.WarmUp = 0; change != nil {
		change(&o)
	}
	o.Scored = func(s Step) error {
		var pods []string
		for _, pod := range s.Pods {
			pods = append(pods, fmt.Sprintf("%s %v@%d", pod.Workload, float64(pod.Requests.CPU)/1000, pod.Node))
		}
		if line := strings.Join(pods, ", "); line != last {
			last, changes = line, append(changes, fmt.Sprintf("%d: %s", s.At.Unix()/300, line))
		}
		return nil
	}
	score, err := Run(t.Context(), c, func(Setup) Policy { return &script{orders: orders} }, o)
	if err != nil {
		t.Fatal(err)
	}
	return score, changes
}
