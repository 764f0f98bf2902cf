package power

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/power"
)

const (
	simulatedStep  = 10 * time.Second
	simulatedSteps = 720
	// settling is how long the first caps take to reach the hardware, where one node can't be capped.
	settling = 6
)

// machine is a node whose devices draw what their work wants, up to their limits.
type machine struct {
	powerNode
	hardware model.Hardware
	// cpu and gpu are the limits of each device. A locked machine keeps its factory's.
	cpu, gpu          float64
	locked, sensitive bool
	load              float64
	// silentUntil is the step at which its agent is back.
	silentUntil int
}

func (m *machine) watts() float64 {
	cpu, gpu := m.hardware.CPU, m.hardware.GPU
	return float64(cpu.Count)*min(m.load*cpu.MaxWatts, m.cpu) + float64(gpu.Count)*min(m.load*gpu.MaxWatts, m.gpu)
}

// enforce is the agent.
func (m *machine) enforce() {
	twin, result := m.twin(), &v1alpha1.Control{Result: "blocked"}
	if twin == nil {
		return
	}
	if cpu, gpu := kube.AskedCaps(&twin.Spec); !m.locked {
		m.cpu, m.gpu, result.Result = shareOf(cpu, &m.hardware.CPU)*m.hardware.CPU.MaxWatts, shareOf(gpu, &m.hardware.GPU)*m.hardware.GPU.MaxWatts, "applied"
	}
	twin.Status.ControlStatus = &v1alpha1.ControlStatus{CPU: result, GPU: result, ObservedGeneration: twin.Generation}
}

// write is the API server.
func (m *machine) write(spec *v1alpha1.NodeTwinSpec) {
	if m.twin() == nil {
		m.twins = append(m.twins, &v1alpha1.NodeTwin{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{keyManaged: "true"}}})
	}
	if twin := m.twin(); !equality.Semantic.DeepEqual(&twin.Spec, spec) {
		twin.Spec, twin.Generation = *spec, twin.Generation+1
	}
}

func recommend(machines []*machine, cfg *config.Power, now time.Time) *plans.Snapshot {
	in := power.Input{At: now, Config: cfg}
	for _, m := range machines {
		in.Nodes = append(in.Nodes, model.Node{
			Name: m.name, Meta: model.Meta{Labels: m.node.Labels}, Unschedulable: m.node.Spec.Unschedulable, Hardware: m.hardware, Caps: new(kube.Caps(m.twin(), now)),
		})
		if m.sensitive {
			in.Pods = append(in.Pods, model.Pod{Node: m.name, PowerClass: model.ClassPerformanceOnly})
		}
	}
	var d model.Decisions
	d.Power, _ = power.Partition(in)
	d.Allotments, _ = power.PlanBudgets(in, d.Power)
	return plans.NewSnapshot(1, &d)
}

// simulate runs two hours in which work moves, nodes are cordoned, agents answer late or fall silent, writes fail, and the
// recommender and the applier are each lost for a while. It returns the peak draw. Without a budget, nothing is managed.
func simulate(t *testing.T, seed uint64, budget float64) (peak float64) {
	work, faults, c := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2)), capsWith(t, false, "")
	c.Enabled, c.Budgets = true, []config.Budget{{Watts: budget}}
	var machines []*machine
	var nodes []*powerNode
	for i := range 12 {
		m := &machine{hardware: []model.Hardware{cpuNode, gpuNode}[i%2], cpu: 360, gpu: 400, locked: i == 0, load: 1}
		m.name, m.node = fmt.Sprint("n", i), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"node-role.kubernetes.io/worker": ""}}}
		machines, nodes = append(machines, m), append(nodes, &m.powerNode)
	}
	var plan *plans.Snapshot
	for step := range simulatedSteps {
		now, watts := time.Unix(1e9, 0).Add(time.Duration(step)*simulatedStep), 0.0
		for _, m := range machines {
			if work.IntN(30) == 0 {
				m.load, m.sensitive, m.node.Spec.Unschedulable = min(0.6+work.Float64(), 1), work.IntN(3) == 0, work.IntN(10) == 0
			}
			if step > settling && faults.IntN(400) == 0 {
				m.silentUntil = step + 60
			}
			if step >= m.silentUntil && (step < settling || faults.IntN(2) == 0) {
				m.enforce()
			}
			watts += m.watts()
		}
		if step >= settling {
			peak = max(peak, watts)
		}
		switch {
		case budget == 0, step >= 200 && step < 260:
			continue
		case step >= 400 && step < 500:
			// The applier has restarted, and the database is down.
			plan = &plans.Snapshot{}
		case step%10 == 0:
			plan = recommend(machines, c.Power, now)
		}
		shareBudgets(nodes, plan, c.Power, now)
		for _, m := range machines {
			planned := plan.Power[m.name]
			if planned == nil {
				planned = m.budgetOnly("it has no plan")
			}
			if step < settling || faults.IntN(5) > 0 {
				m.write(within(c.spec(planned, planned.Profile), m.budget))
			}
		}
	}
	return peak
}

func TestNoStepExceedsABudgetAFifthBelowTheUnmanagedPeak(t *testing.T) {
	for seed := range uint64(10) {
		budget := 0.8 * simulate(t, seed, 0)
		// The lower bound shows that watts which one node gives up reach another.
		if peak := simulate(t, seed, budget); peak > budget || peak < 0.95*budget {
			t.Errorf("seed %d: the peak is %.0f W under a budget of %.0f W", seed, peak, budget)
		}
	}
}

func TestTheOthersMakeRoomForANodeThatJoins(t *testing.T) {
	c, now := capsWith(t, false, ""), time.Unix(1e9, 0)
	c.Enabled, c.Budgets = true, []config.Budget{{Label: "rack", Watts: 1200}}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"node-role.kubernetes.io/worker": "", "rack": "a"}}}
	old := &machine{powerNode: powerNode{name: "old", node: node}, hardware: cpuNode}
	plan := recommend([]*machine{old}, c.Power, now)
	shareBudgets([]*powerNode{&old.powerNode, {name: "new", node: node}}, plan, c.Power, now)
	if planned, got := plan.Allotments["old"].CPU.Watts, old.budget.CPU.Watts; planned != 360 || got != 240 {
		t.Errorf("a socket has %g W in the plan and %g W beside the new node, want 360 and 240", planned, got)
	}
}

func TestGPUsThatAppearAfterThePlanCount(t *testing.T) {
	c, now := capsWith(t, false, ""), time.Unix(1e9, 0)
	c.Enabled, c.Budgets = true, []config.Budget{{Watts: 4000}}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"node-role.kubernetes.io/worker": ""}}}
	old := &machine{powerNode: powerNode{name: "old", node: node}, hardware: gpuNode}
	// The run saw the new node before its driver and device plugin were up.
	joined := &machine{powerNode: powerNode{name: "new", node: node.DeepCopy()}}
	plan := recommend([]*machine{old, joined}, c.Power, now)
	joined.node.Status.Allocatable = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("4")}
	shareBudgets([]*powerNode{&old.powerNode, &joined.powerNode}, plan, c.Power, now)
	cpu, gpu := old.budget.CPU.Watts, old.budget.GPU.Watts
	if sum := 2*cpu + 4*gpu + tdp(&gpuNode.CPU) + tdp(&gpuNode.GPU); sum > 4000 {
		t.Errorf("the nodes can draw %g W under a budget of 4000 W", sum)
	}
}

func TestTheOthersMakeRoomForANodeThatRebootsWithoutItsAgent(t *testing.T) {
	const budget = 1200
	c, now := capsWith(t, false, ""), time.Unix(1e9, 0)
	c.Enabled, c.Budgets = true, []config.Budget{{Watts: budget}}
	var machines []*machine
	for _, name := range []string{"a", "b"} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"node-role.kubernetes.io/worker": ""}}}
		machines = append(machines, &machine{powerNode: powerNode{name: name, node: node}, hardware: cpuNode, cpu: 360, load: 1})
	}
	a, b := machines[0], machines[1]
	expect := func(when string, wantA, wantB float64, agents ...*machine) {
		t.Helper()
		for range 12 {
			now = now.Add(simulatedStep)
			plan := recommend(machines, c.Power, now)
			shareBudgets([]*powerNode{&a.powerNode, &b.powerNode}, plan, c.Power, now)
			for _, m := range machines {
				m.write(within(c.spec(plan.Power[m.name], model.ProfilePerformance), m.budget))
			}
			for _, m := range agents {
				m.enforce()
			}
		}
		if a.watts() != wantA || b.watts() != wantB {
			t.Errorf("%s, the nodes draw %g W and %g W, want %g and %g", when, a.watts(), b.watts(), wantA, wantB)
		}
	}
	expect("at first", 720, 480, a, b)
	b.node.Status.NodeInfo.BootID, b.cpu = "second", 360
	expect("after the reboot", 480, 720, a)
	expect("once the agent is back", 720, 480, a, b)
}
