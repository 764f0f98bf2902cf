package decide

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// billWorld has no nodes yet. The type "m" has 8 cores and 32 GiB, and costs 730 a month, or 219 as spot. "g" has a GPU too, and costs 2,190.
func billWorld() *world {
	w := defaultWorld()
	w.nodes, w.prices = nil, &pricefile.List{Prices: config.Default().Prices, Types: map[string]*pricefile.Type{
		"m": {Name: "m", Hourly: map[string]float64{model.OnDemand: 1, model.Spot: 0.3}},
		"g": {Name: "g", Hourly: map[string]float64{model.OnDemand: 3}},
	}}
	return w
}

// pool adds nodes named for it, as in "a0". The manifest adds to each, and may hold the node's number.
func (w *world) pool(name string, nodes int, manifest string) {
	for i := range nodes {
		object := corev1.Node{}
		object.Labels = map[string]string{"eks.amazonaws.com/nodegroup": name, corev1.LabelInstanceTypeStable: "m", corev1.LabelTopologyZone: fmt.Sprint("z", i%3)}
		if err := yaml.Unmarshal([]byte(manifest), &object); err != nil {
			panic(err)
		}
		w.node(fmt.Sprint(name, len(w.nodes)), size(8000, 32*gi))
		node := &w.nodes[len(w.nodes)-1]
		node.Scheduling, node.Hardware.GPU.Count = fit.DescribeNode(&object), int(fit.AmountsOf(object.Status.Allocatable).GPUs())
	}
}

// spread adds replicas that declare 4 cores and 4 GiB, to the nodes in turn from one on.
func (w *world) spread(workload string, replicas, firstNode, nodes int, u usage, spec string) (pods []*testPod) {
	object := corev1.Pod{}
	object.Namespace, object.Labels = "ns", map[string]string{"app": workload}
	if err := yaml.UnmarshalStrict([]byte(spec), &object.Spec); err != nil {
		panic(err)
	}
	for i := range replicas {
		p := w.pod(workload, u)
		p.Node, p.Scheduling = w.nodes[firstNode+i%nodes].Name, fit.DescribePod(&object, map[string]bool{"app": true}, "")
		pods = append(pods, p)
	}
	return pods
}

func (d decisions) pools() (lines []string) {
	for _, p := range d.Bill.Pools {
		lines = append(lines, fmt.Sprintf("%s %s %d→%d %.0f→%.0f %s", p.Pool.Name, p.Pool.CapacityType, p.NodesNow, p.NodesAfter, p.MonthlyNow, p.MonthlyAfter, p.Bound))
	}
	return lines
}

func daily(from, length time.Duration, u usage) usage {
	return func(ago time.Duration) model.Sample {
		if into := noon.Add(-ago).Sub(noon.Truncate(day).Add(from-30*day)) % day; into > 0 && into <= length {
			return u(ago)
		}
		return model.NoSample
	}
}

// nightlyJob adds a CronJob's runs of 75 minutes, the last of which is still listed.
func (w *world) nightlyJob(declared model.Resources, u usage) {
	for run := range time.Duration(8) {
		p := w.pod("report", daily(2*time.Hour, 75*time.Minute, u).between((run+1)*day, run*day)).of("Job", "CronJob").sized(declared, model.Resources{})
		p.Node, p.Phase, p.gone = w.nodes[0].Name, model.Finished, run > 0
	}
}

// job adds a one-off's pod, which has ended unless it runs until now.
func (w *world) job(node int, from, until time.Duration, spec string) {
	p := w.spread(fmt.Sprint("job", len(w.pods)), 1, node, 1, flat(4000, gi).between(from, until), spec)[0].of("Job")
	if p.Created, p.ReadySince = w.at.Add(-from), w.at.Add(-from); until > 0 {
		p.Phase = model.Finished
	}
}

const (
	gpuNode = `{metadata: {labels: {node.kubernetes.io/instance-type: g}}, status: {allocatable: {nvidia.com/gpu: 1}}}`
	gpuPod  = `containers: [{resources: {requests: {nvidia.com/gpu: 1}}}]`
	apart   = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}`
	nearDB  = `affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: db}}}]}}`
	byZone  = `topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]`
)

func TestTheBillOfClustersWhoseAnswerIsKnown(t *testing.T) {
	light, heavy := flat(1000, gi), flat(4000, gi)
	// sixNodes has 12 replicas that declare half a node, and use an eighth.
	sixNodes := func(w *world, node, pod string) []*testPod {
		w.pool("a", 6, node)
		return w.spread("web", 12, 0, 6, light, pod)
	}
	hpaWith := func(w *world, pod string) {
		w.pool("a", 4, "")
		w.spread("web", 2, 0, 1, heavy, pod)
		for _, p := range w.spread("web", 6, 1, 3, daily(0, 6*time.Hour, heavy), pod) {
			p.gone = true
		}
		w.namespace.HPAs = []model.HPA{{Name: "web", Target: model.Ref{Kind: "Deployment", Name: "web"}, Utilisation: 100, Min: 1, Max: 10, Replicas: 2}}
	}
	hpa := func(w *world) { hpaWith(w, "") }
	for name, c := range map[string]struct {
		build  func(*world)
		pools  []string
		shares map[string]float64
	}{
		"oversized pods": {func(w *world) { sixNodes(w, "", "") }, []string{"a on-demand 6→2 4380→1460 {cpu }"}, map[string]float64{"web": 2920}},
		"GPU nodes that can't go": {func(w *world) {
			sixNodes(w, "", "")
			w.pool("gpu", 3, gpuNode)
			w.spread("train", 3, 6, 3, light, gpuPod)
			w.spread("guest", 3, 6, 3, light, "")
		}, []string{"gpu on-demand 3→3 6570→6570 {gpu }", "a on-demand 6→2 4380→1460 {cpu }"}, map[string]float64{"web": 2920, "train": 0, "guest": 0}},
		"an init container": {func(w *world) {
			w.pool("a", 6, "")
			w.spread("web", 8, 0, 4, light, "")
			for _, p := range w.spread("migrates", 4, 4, 2, light, "") {
				p.Init = []model.Container{{Name: "init", Current: model.Size{Requests: size(4000, gi)}}}
			}
		}, []string{"a on-demand 6→3 4380→2190 {cpu }"}, map[string]float64{"web": 2190, "migrates": 0}},
		"a daily CronJob keeps a node that no autoscaler removes": {func(w *world) {
			sixNodes(w, "", "")
			w.nightlyJob(size(8000, gi), flat(8000, gi))
		}, []string{"a on-demand 6→3 4380→2190 {cpu }"}, map[string]float64{"report": 0}},
		// Its node runs for 1.25 × 730 ÷ 24 = 38 hours.
		"a daily CronJob under an autoscaler": {func(w *world) {
			w.config.NodeAutoscaler = config.AutoscalerPresent
			w.pool("a", 1, "")
			w.spread("web", 1, 0, 1, heavy, "")
			w.nightlyJob(size(8000, gi), light)
		}, []string{"a on-demand 1→1 768→730 {cpu }"}, map[string]float64{"report": 38, "web": 0}},
		"replicas that follow an HPA, on nodes that stay": {hpa, []string{"a on-demand 4→4 2920→2920 {cpu }"}, map[string]float64{"web": 0}},
		// 1 node for 18 hours a day, and 4 for 6.
		"and on nodes that follow them": {func(w *world) {
			hpa(w)
			w.nodes, w.config.NodeAutoscaler = w.nodes[:1], config.AutoscalerPresent
		}, []string{"a on-demand 1→1 1278→1278 {cpu }"}, map[string]float64{"web": 0}},
		"anti-affinity": {func(w *world) {
			w.pool("a", 6, "")
			w.spread("web", 5, 0, 6, light, apart)
			w.spread("api", 6, 0, 6, light, "")
		}, []string{"a on-demand 6→5 4380→3650 {anti_affinity ns/web}"}, nil},
		"a spread over zones": {func(w *world) { sixNodes(w, "", byZone) }, []string{"a on-demand 6→3 4380→2190 {topology_spread ns/web}"}, nil},
		"volumes in their zones": {func(w *world) { sixNodes(w, "", "volumes: [{persistentVolumeClaim: {claimName: data}}]") },
			[]string{"a on-demand 6→3 4380→2190 {affinity ns/web}"}, nil},
		// The DaemonSet takes one of each node's 4 places.
		"a limit on pods": {func(w *world) {
			sixNodes(w, "status: {allocatable: {pods: 4}}", "")
			for _, p := range w.spread("agent", 6, 0, 6, flat(10, 16*mi), "") {
				p.of("DaemonSet").sized(size(0, 16*mi), model.Resources{})
			}
		}, []string{"a on-demand 6→4 4380→2920 {pod_count }"}, nil},
		"spot beside on-demand": {func(w *world) {
			sixNodes(w, "", "")
			w.pool("a", 4, "metadata: {labels: {eks.amazonaws.com/capacityType: SPOT}}")
			w.spread("batch", 8, 6, 4, light, "")
		}, []string{"a on-demand 6→2 4380→1460 {cpu }", "a spot 4→1 876→219 {cpu }"}, map[string]float64{"web": 2920, "batch": 657}},
		"memory binds, so CPU frees nothing": {func(w *world) {
			w.pool("a", 4, "")
			for _, p := range w.spread("cache", 4, 0, 2, flat(1000, 16*gi), "") {
				p.sized(size(2000, 16*gi), model.Resources{})
			}
			for _, p := range w.spread("web", 4, 2, 2, flat(1000, 8*gi), "") {
				p.sized(size(1000, 16*gi), model.Resources{})
			}
		}, []string{"a on-demand 4→3 2920→2190 {memory }"}, map[string]float64{"cache": 0, "web": 730}},
		"a disruption budget": {func(w *world) {
			for _, p := range sixNodes(w, "", "")[:4] {
				p.Budget = "strict"
			}
		}, []string{"a on-demand 6→4 4380→2920 {disruption_budget ns/strict}"}, nil},
		"pods that may not move": {func(w *world) {
			for _, p := range sixNodes(w, "", "")[3:6] {
				p.with(model.KeyDoNotDisrupt, "true")
			}
		}, []string{"a on-demand 6→3 4380→2190 {pinned_pod ns/web-3}"}, nil},
		"a dedicated node keeps its pod": {func(w *world) {
			sixNodes(w, "", "")
			w.pool("a", 1, "spec: {taints: [{key: db, effect: NoSchedule}]}")
			w.spread("db", 1, 6, 1, light, "")
		}, []string{"a on-demand 7→3 5110→2190 {cpu }"}, map[string]float64{"db": 0}},
		"pods that need more": {func(w *world) {
			w.pool("a", 1, "")
			for _, p := range w.spread("web", 4, 0, 1, heavy, "") {
				p.sized(size(1000, gi), model.Resources{})
			}
		}, []string{"a on-demand 1→2 730→1460 {cpu }"}, map[string]float64{"web": -730}},
		"pods without requests still take room": {func(w *world) {
			w.config.Mode = model.ModeOff
			w.pool("a", 3, "")
			for _, p := range w.spread("web", 6, 0, 3, heavy, "") {
				p.sized(model.Resources{}, model.Resources{})
			}
		}, []string{"a on-demand 3→3 2190→2190 {cpu }"}, nil},
		// The same 2 replicas ran all week, and 6 more for its last 48 hours, on nodes as old as they are.
		"nodes that came with their pods two days ago are no saving": {func(w *world) {
			w.config.NodeAutoscaler = config.AutoscalerPresent
			w.pool("a", 1, "")
			w.pool("a", 3, `metadata: {creationTimestamp: "2026-03-08T12:00:00Z"}`)
			w.spread("web", 2, 0, 1, heavy, "")
			w.spread("web", 6, 1, 3, heavy.since(48*time.Hour+30*time.Minute), "")
			w.namespace.HPAs = []model.HPA{{Name: "web", Target: model.Ref{Kind: "Deployment", Name: "web"}, Utilisation: 100, Min: 1, Max: 10, Replicas: 8}}
		}, []string{"a on-demand 4→4 1356→1356 {cpu }"}, nil},
		"an HPA's burst of a quarter of an hour, on nodes that stay": {func(w *world) {
			hpa(w)
			for _, p := range w.pods[2:] {
				p.usage[0] = daily(0, 15*time.Minute, heavy)
			}
		}, []string{"a on-demand 4→4 2920→2920 {cpu }"}, nil},
		"the newest pod already has its raise": {func(w *world) {
			w.pool("a", 3, "")
			pods := w.spread("web", 6, 0, 3, heavy, "")
			for _, p := range pods {
				p.sized(size(1000, gi), model.Resources{})
			}
			pods[0].Created, pods[0].Containers[0].Current.Requests = noon.Add(-10*day), size(4000, gi)
		}, []string{"a on-demand 3→3 2190→2190 {cpu }"}, nil},
		"pods that seek one in another pool need room of their own": {func(w *world) {
			w.pool("a", 4, "")
			w.pool("db", 1, "")
			w.spread("web", 2, 0, 1, heavy, nearDB)
			w.spread("api", 5, 1, 3, heavy, "")
			w.spread("db", 1, 4, 1, heavy, "")
		}, []string{"a on-demand 4→4 2920→2920 {cpu }", "db on-demand 1→1 730→730 {cpu }"}, nil},
		"and so do their replicas at the peak": {func(w *world) {
			hpaWith(w, nearDB)
			w.pool("db", 1, "")
			w.spread("db", 1, 4, 1, heavy, "")
		}, []string{"a on-demand 4→4 2920→2920 {cpu }", "db on-demand 1→1 730→730 {cpu }"}, nil},
		"nodes that are there for a DaemonSet": {func(w *world) {
			w.pool("ingress", 3, "")
			for _, p := range w.spread("proxy", 3, 0, 3, light, "") {
				p.of("DaemonSet").sized(size(7000, gi), model.Resources{})
			}
		}, []string{"ingress on-demand 3→3 2190→2190 {pinned_pod ns/proxy-2}"}, map[string]float64{"proxy": 0}},
		"Fargate and virtual nodes are known by their taints": {func(w *world) {
			w.pool("a", 2, "spec: {taints: [{key: eks.amazonaws.com/compute-type, value: fargate, effect: NoSchedule}]}")
			w.pool("virtual", 1, "spec: {taints: [{key: virtual-kubelet.io/provider, value: azure, effect: NoSchedule}]}")
			w.spread("web", 3, 0, 3, light, "")
		}, []string{"a on-demand 2→2 1460→1460 {pinned_node a1}"}, nil},
		"a CronJob known from kube-state-metrics keeps its tainted GPU node": {func(w *world) {
			w.pool("gpu", 2, `{spec: {taints: [{key: gpu, effect: NoSchedule}]}, status: {allocatable: {nvidia.com/gpu: 1}}}`)
			w.nightlyJob(size(1000, gi), light)
			last := w.pods[0]
			last.Node, last.Scheduling = "", `{"requests":{"nvidia_com_gpu":1000}}`
			last.gone, w.templates = true, []model.Pod{last.Pod}
		}, []string{"gpu on-demand 2→1 1460→730 {gpu }"}, nil},
		"a fixed pool holds the one-offs that ran at once, though none runs now": {func(w *world) {
			w.pool("ci", 4, "")
			for i := range 6 {
				w.job(i/2, 5*time.Hour, 4*time.Hour, "")
			}
			// These follow each other.
			for i := range time.Duration(20) {
				w.job(0, 2*time.Hour-i*time.Minute, 2*time.Hour-(i+1)*time.Minute, "")
			}
		}, []string{"ci on-demand 4→3 2920→2190 {cpu }"}, nil},
		"a Job that has run for two days keeps its node": {func(w *world) {
			w.config.NodeAutoscaler = config.AutoscalerPresent
			w.pool("a", 1, "")
			w.pool("gpu", 1, gpuNode)
			w.spread("web", 1, 0, 1, heavy, "")
			w.job(1, 2*day, 0, gpuPod)
		}, []string{"gpu on-demand 1→1 2190→2190 {gpu }", "a on-demand 1→1 730→730 {cpu }"}, nil},
		"empty nodes are nobody's saving": {func(w *world) {
			w.pool("a", 3, "")
			w.spread("web", 2, 0, 2, light, "")
		}, []string{"a on-demand 3→1 2190→730 {cpu }"}, map[string]float64{"web": 0}},
	} {
		t.Run(name, func(t *testing.T) {
			w := billWorld()
			c.build(w)
			d := w.decide(t)
			if got := d.pools(); !slices.Equal(got, c.pools) {
				t.Errorf("got %q, want %q", got, c.pools)
			}
			for workload, want := range c.shares {
				if got := d.workload(t, workload).MonthlySaving; math.Abs(got-want) > 0.5 {
					t.Errorf("%s saves %.1f, want %.0f", workload, got, want)
				}
			}
			total, shares, hourly, prices := d.Bill.Total(), d.Bill.Unneeded, 0.0, 0.0
			for _, row := range d.Workloads {
				shares += row.MonthlySaving
			}
			for _, r := range d.Rates {
				hourly += r.Requested + r.Idle
			}
			for _, p := range d.Bill.Pools {
				prices += p.Price * float64(p.NodesNow)
			}
			if saving := total.MonthlyNow - total.MonthlyAfter; math.Abs(shares-saving) > 0.01 || math.Abs(hourly-prices) > 1e-9 {
				t.Errorf("the shares come to %.2f of a saving of %.2f, and the costs to %v of %v an hour", shares, saving, hourly, prices)
			}
		})
	}
}

func TestEachFurtherSavingIsWhatItsSettingThenSaves(t *testing.T) {
	for step, c := range map[string]struct {
		build  func(*world)
		unlock func(*world)
	}{
		model.StepEvict: {func(w *world) {
			w.spread("web", 12, 0, 6, func(ago time.Duration) model.Sample {
				if busy := daily(0, 2*time.Hour, flat(4000, gi))(ago); !busy.Empty() {
					return busy
				}
				return flat(500, gi)(ago)
			}, "")
		}, func(w *world) { w.config.Evict = true }},
		model.StepBurstable: {func(w *world) {
			for _, p := range w.spread("web", 12, 0, 6, flat(1000, gi), "") {
				p.sized(size(4000, 4*gi), size(4000, 4*gi)).QoS = model.Guaranteed
			}
		}, func(w *world) { w.config.KeepGuaranteed = false }},
		model.StepDecouple: {func(w *world) {
			w.spread("web", 12, 0, 6, flat(1000, gi), "")
			w.namespace.HPAs = []model.HPA{{Name: "web", Target: model.Ref{Kind: "Deployment", Name: "web"}, Utilisation: 25, Min: 2, Max: 30, Replicas: 12}}
		}, func(w *world) {
			w.config.HPA, w.namespace.HPAs[0].Decoupled, w.namespace.HPAs[0].AverageValue = model.HPADecouple, true, model.Core.Amount()
		}},
	} {
		t.Run(step, func(t *testing.T) {
			w := billWorld()
			w.config.NodeAutoscaler = config.AutoscalerPresent
			w.pool("a", 6, "")
			c.build(w)
			before := w.decide(t).Bill
			w.state = model.State{}
			c.unlock(w)
			after := w.decide(t).Bill
			saved := before.Total().MonthlyAfter - after.Total().MonthlyAfter
			if len(before.Steps) != 1 || before.Steps[0].Setting != step || saved < 730 || math.Abs(before.Steps[0].Saving-saved) > 1 || len(after.Steps) > 0 {
				t.Errorf("it saved %.0f; the steps before were %+v, and after %+v", saved, before.Steps, after.Steps)
			}
		})
	}
}

func TestWhatWasSavedCountsNodesThatWentAndSurvivesAPatch(t *testing.T) {
	w := billWorld()
	w.pool("a", 6, "")
	pods := w.spread("web", 12, 0, 6, flat(1000, gi), "")
	expect := func(when string, want float64) {
		t.Helper()
		if d := w.decide(t); math.Abs(d.Bill.Pools[0].Saved-want) > 1e-9 || math.Abs(d.Rates[0].Saved-want) > 1e-9 {
			t.Errorf("%s: the pool saved %v an hour and the workload %v, want %v", when, d.Bill.Pools[0].Saved, d.Rates[0].Saved, want)
		}
	}
	expect("at first", 0)
	for _, p := range pods {
		p.Containers[0].Current.Requests = size(1000, gi)
	}
	expect("with smaller pods on the same nodes", 0)
	w.nodes = w.nodes[:2]
	for i, p := range pods {
		p.Node = w.nodes[i%2].Name
	}
	expect("once 4 nodes have gone", 4)
	for _, p := range pods {
		p.sized(size(1000, gi), model.Resources{})
	}
	expect("with the sizes in the manifest", 4)
	expect("and a run later", 4)
}

func TestACheaperTypeHoldsTheSamePods(t *testing.T) {
	w := billWorld()
	add := func(name, arch string, cores model.Millicores, memory model.Bytes, price float64) {
		w.prices.Types[name] = &pricefile.Type{Name: name, Arch: arch, Capacity: size(cores, memory), Hourly: map[string]float64{model.OnDemand: price}}
	}
	add("c", "", 8000, 16*gi, 0.8)
	add("starved", "", 8000, 2*gi, 0.5)
	add("arm", "arm64", 8000, 16*gi, 0.1)
	for _, arm := range []string{"m6g.2xlarge", "im4gn.2xlarge", "t2a-standard-8", "Standard_D8ps_v5"} {
		add(arm, "", 8000, 32*gi, 0.3)
	}
	add("t3.2xlarge", "", 8000, 32*gi, 0.2)
	add("huge", "", 64000, 256*gi, 1)
	w.pool("a", 6, "")
	w.spread("web", 12, 0, 6, flat(2000, 2*gi), "")
	if got := w.decide(t).Bill.Pools[0].Cheaper; got.InstanceType != "c" || got.Nodes != 3 || math.Abs(got.Saving-438) > 0.01 {
		t.Errorf("got %+v, want 3 of c, which save 3 × 0.2 × 730", got)
	}
}

func TestWhereAPriceComesFrom(t *testing.T) {
	w := billWorld()
	w.pool("file", 1, "")
	w.pool("opencost", 1, "metadata: {labels: {node.kubernetes.io/instance-type: x}}")
	w.pool("flat", 1, "metadata: {labels: {node.kubernetes.io/instance-type: x}}")
	w.pool("gpu", 1, gpuNode)
	w.nodes[0].Price, w.nodes[1].Price = 5, 5
	w.nodes[3].Scheduling = fit.DescribeNode(&corev1.Node{Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}}})
	w.prices.Hourly = model.PerResource[float64]{0.05, 0.01}
	w.spread("web", 1, 0, 1, flat(1000, gi), "")
	var got []string
	for _, p := range w.decide(t).Bill.Pools {
		got = append(got, fmt.Sprintf("%s %.2f %s", p.Pool.Name, p.Price, p.Source))
	}
	if want := []string{"opencost 5.00 opencost", "8cpu-32gib-1gpu 1.67 placeholder", "file 1.00 file", "flat 0.72 flat"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAClaimCostsTheGPUsThatItsPodHoldsNow(t *testing.T) {
	w := billWorld()
	w.prices.Hourly, w.prices.GPU = model.PerResource[float64]{}, 2
	w.pool("dra", 1, "metadata: {labels: {node.kubernetes.io/instance-type: x}}")
	pod := w.spread("train", 1, 0, 1, flat(1000, gi), "resourceClaims: [{name: gpu}]")[0]
	start, minute := model.HourOf(w.at)
	on := func(device, holder string, minutes uint64) model.GPUHour {
		return model.GPUHour{
			GPUHourKey: model.GPUHourKey{Start: start, Namespace: "ns", Pod: holder, Device: device, Sharers: 1}, Node: pod.Node, Share: 1, Minutes: minutes,
		}
	}
	w.gpuHours = []model.GPUHour{on("a", pod.Name, 1<<minute), on("b", pod.Name, 1<<minute-1), on("b", "", 1<<minute)}
	if d := w.decide(t); len(d.Rates) != 2 || d.Rates[0].Requested != 2 || d.Rates[1].Idle != 2 {
		t.Errorf("got %+v, want one GPU for the pod and one idle, at 2 each", d.Rates)
	}
}

func TestAnEarlierCollectorsGPUNodesStay(t *testing.T) {
	w := billWorld()
	w.pool("gpu", 3, gpuNode)
	w.spread("train", 3, 0, 3, flat(1000, gi), "")
	for i := range w.nodes {
		w.nodes[i].Scheduling = ""
	}
	if bill := w.decide(t).Bill; bill.Total().NodesAfter != 3 || bill.Unread == "" {
		t.Errorf("got %+v, want 3 nodes after, and a note of what is unknown", bill)
	}
}

func TestACheaperTypeHasTheSameDevices(t *testing.T) {
	for device, want := range map[string]string{"nvidia.com/gpu": "same", "aws.amazon.com/neuron": ""} {
		w := billWorld()
		add := func(name string, gpuMemory model.Bytes, price float64) {
			w.prices.Types[name] = &pricefile.Type{Name: name, Capacity: size(8000, 32*gi), Hourly: map[string]float64{model.OnDemand: price}}
			if t := w.prices.Types[name]; want != "" {
				t.GPUs, t.GPUModel, t.GPUMemory = 1, "a100", gpuMemory
			}
		}
		add("m", 80*gi, 1)
		add("same", 80*gi, 0.9)
		add("smaller", 40*gi, 0.5)
		w.pool("a", 3, fmt.Sprintf("status: {allocatable: {%s: 1}}", device))
		w.spread("serve", 3, 0, 3, flat(4000, gi), fmt.Sprintf("containers: [{resources: {requests: {%s: 1}}}]", device))
		w.spread("web", 3, 0, 3, flat(4000, gi), "")
		equal(t, "the cheaper type for "+device, w.decide(t).Bill.Pools[0].Cheaper.InstanceType, want)
	}
}
