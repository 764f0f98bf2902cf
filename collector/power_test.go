package collector_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestTheAgentsWattsComeFirstAndEachDeviceCountsOnce(t *testing.T) {
	h, stopped := last(20*time.Minute), scrapes{ago(20 * time.Minute), ago(2 * time.Minute), 30 * time.Second}
	const watts, joules = "tare_agent_power_watts", "tare_agent_energy_joules_total"
	r := newRig(prometheus(t, h.pod("pod=web", ""), []testenv.Series{
		h.gauge(watts, "node=n1 subsystem=cpu device=0", 100),
		h.gauge(watts, "node=n1 subsystem=cpu device=0 job=again instance=other", 100),
		h.gauge(watts, "node=n1 subsystem=cpu device=1", 90),
		h.gauge(watts, "node=n1 subsystem=gpu device=0", 300),
		h.counter(joules, "node=n1 subsystem=cpu device=0", 999),
		h.gauge("kepler_node_cpu_watts", "node_name=n1 zone=package", 999),
		h.gauge("DCGM_FI_DEV_POWER_USAGE", "node=n1 gpu=0", 999),

		stopped.gauge(watts, "node=n2 subsystem=cpu device=0", 999),
		stopped.counter(joules, "node=n2 subsystem=cpu device=0", 999),
		h.counter("node_rapl_joules_total", "node=n2 rapl_zone=package index=0 path=intel-rapl:0", 60),
		h.counter("node_rapl_joules_total", "node=n2 rapl_zone=package index=1 path=intel-rapl-mmio:0", 60),
		h.counter("node_rapl_joules_total", "node=n2 rapl_zone=psys index=0 path=intel-rapl:1", 999),
		h.counter("node_rapl_joules_total", "node=n2 rapl_zone=dram index=0 path=intel-rapl:0:1", 999),
		h.counter("kepler_node_gpu_joules_total", "node=n2 package=0 mode=idle", 20),
		h.counter("kepler_node_gpu_joules_total", "node=n2 package=0 mode=dynamic", 30),

		h.counter(joules, "node=n3 subsystem=cpu device=0", 45),
		h.gauge("kepler_node_gpu_watts", "node_name=n3 gpu=0 gpu_uuid=a", 70),
		h.gauge("kepler_node_gpu_watts", "node_name=n3 gpu=1 gpu_uuid=b", 10),
	}).URL).once(t)

	all := gather(r.sink, func(b model.Batch) []model.NodeSample { return b.Nodes })
	equal(t, "nodes", slices.DeleteFunc(all, func(n model.NodeSample) bool { return !n.Minute.Equal(end) }), []model.NodeSample{
		{Node: "n1", Minute: end, CPUWatts: new(190.0), CPUSource: "agent", GPUWatts: new(300.0), GPUSource: "agent"},
		{Node: "n2", Minute: end, CPUWatts: new(60.0), CPUSource: "node_exporter", GPUWatts: new(50.0), GPUSource: "kepler"},
		{Node: "n3", Minute: end, CPUWatts: new(45.0), CPUSource: "agent", GPUWatts: new(80.0), GPUSource: "kepler"},
	})
}

func TestAMeterCountsFromItsFirstMinute(t *testing.T) {
	h, late := last(20*time.Minute), scrapes{ago(150 * time.Second), end, 30 * time.Second}
	p := prometheus(t, h.pod("pod=web", ""), []testenv.Series{
		h.gauge("tare_agent_power_watts", "node=n1 subsystem=cpu device=0", 100),
		late.gauge("tare_agent_power_watts", "node=n1 subsystem=gpu device=0", 300),
		late.gauge("kepler_node_cpu_watts", "node_name=n2 zone=package", 40),
	})
	nodes := func(r *rig) []model.NodeSample {
		return slices.DeleteFunc(gather(r.sink, func(b model.Batch) []model.NodeSample { return b.Nodes }),
			func(n model.NodeSample) bool { return n.GPUWatts == nil && n.Node == "n1" })
	}
	r := newRig(p.URL)
	c := r.collector(t)
	for minutes := range 6 {
		must(t, c.Once(t.Context(), ago(time.Duration(5-minutes)*time.Minute)))
	}
	got := nodes(r)
	slices.SortStableFunc(got, func(a, b model.NodeSample) int { return strings.Compare(a.Node, b.Node) })
	equal(t, "minute by minute", got, nodes(newRig(p.URL).once(t)))
	equal(t, "minutes of two nodes", len(got), 6)
}

func TestEveryMinuteHasWattsThatCanBeTrue(t *testing.T) {
	h, seldom := last(20*time.Minute), scrapes{ago(30 * time.Minute), end, 2 * time.Minute}
	const dcgm, noValue = "DCGM_FI_DEV_POWER_USAGE", 1 << 47
	r := newRig(prometheus(t, h.pod("pod=web", ""), []testenv.Series{
		seldom.gauge(dcgm, "node=n1 gpu=0", 300),
		seldom.gauge("kepler_node_cpu_watts", "node_name=n2 zone=package", 40), seldom.gauge("kepler_node_gpu_watts", "node_name=n2 gpu=0", 70),
		h.gauge(dcgm, "node=n3 gpu=0", 100), h.gauge(dcgm, "node=n3 gpu=1", noValue),
	}).URL).once(t)
	mean := map[string]float64{}
	for _, n := range gather(r.sink, func(b model.Batch) []model.NodeSample { return b.Nodes }) {
		if n.Minute.After(ago(10 * time.Minute)) {
			mean[n.Node] += n.Watts() / 10
		}
	}
	equal(t, "mean watts", mean, map[string]float64{"n1": 300, "n2": 110, "n3": 100})
}

// The nodes old and gpu were deleted, and the node new now has the address of old.
func TestABackfillFindsThePowerOfNodesThatAreGone(t *testing.T) {
	h, early, late := last(2*time.Hour), scrapes{ago(2 * time.Hour), ago(80 * time.Minute), 30 * time.Second}, last(time.Hour)
	const watts, minutes = "kepler_node_cpu_watts", 10
	for source, describe := range map[string]func(s scrapes, node, address string) testenv.Series{
		"kube-state-metrics": func(s scrapes, node, address string) testenv.Series {
			return s.gauge("kube_node_info", "job=ksm instance=10.9.9.9:8080 node="+node+" internal_ip="+address, 1)
		},
		"cAdvisor": func(s scrapes, node, address string) testenv.Series {
			return s.gauge("machine_cpu_cores", "job=kubelet node="+node+" instance="+address+":10250", 8)
		},
	} {
		r := newRig(prometheus(t, h.pod("pod=web", ""), []testenv.Series{
			describe(early, "old", "10.0.0.1"), early.gauge(watts, "instance=10.0.0.1:9100 zone=package", 100),
			describe(late, "new", "10.0.0.1"), late.gauge(watts, "instance=10.0.0.1:9100 zone=package", 30),
			describe(early, "gpu.example.com", "10.0.0.2"), early.gauge("DCGM_FI_DEV_POWER_USAGE", "instance=172.16.0.2:9400 Hostname=gpu UUID=a", 300),
			early.gauge("DCGM_FI_DEV_GPU_UTIL", "instance=172.16.0.2:9400 Hostname=gpu UUID=a", 0),
			early.gauge(watts, "instance=172.16.0.3:9100 zone=package", 50), early.gauge("node_uname_info", "instance=172.16.0.3:9100 nodename=gpu", 1),
			describe(h, "n1", "10.0.0.3"), h.gauge("kube_node_status_capacity", "node=n1 resource=cpu", 8), h.gauge(watts, "instance=10.9.9.9:9100 zone=package", 999),
		}).URL)
		r.Collector.Backfill = 2 * time.Hour
		r.once(t)
		got := map[string]float64{}
		for _, n := range gather(r.sink, func(b model.Batch) []model.NodeSample { return b.Nodes }) {
			if since := end.Sub(n.Minute) / time.Minute; since < minutes || since >= 90 && since < 90+minutes {
				got[n.Node] += n.Watts() / minutes
			}
		}
		equal(t, "watts, by "+source, got, map[string]float64{"old": 100, "new": 30, "gpu.example.com": 350})
		equal(t, "the node of the free GPU", gather(r.sink, func(b model.Batch) []model.GPUHour { return b.GPUHours })[0].Node, "gpu.example.com")
	}
}

func (s *sink) node(name string) model.Node {
	return s.inventory.Nodes[slices.IndexFunc(s.inventory.Nodes, func(n model.Node) bool { return n.Name == name })]
}

func TestHardwareAndRolesFromStateMetrics(t *testing.T) {
	h := last(20 * time.Minute)
	r := newRig(prometheus(t, h.pod("pod=web", ""), []testenv.Series{
		h.gauge("kube_node_role", "node=n1 role=worker", 1),
		h.gauge("kube_node_labels", "node=n1 label_joulie_io_hw_cpu_model=AMD-EPYC-9654 label_joulie_io_hw_cpu_sockets=2"+
			" label_nvidia_com_gpu_product=NVIDIA-L40S label_joulie_io_hw_gpu_count=many", 1),
		h.gauge("kube_node_status_capacity", "node=n1 resource=cpu", 192),
		h.gauge("kube_node_status_allocatable", "node=n1 resource=nvidia_com_gpu", 4),
	}).URL)
	r.Keep = new(config.Default()).KeptKeys()
	n := r.once(t).node("n1")
	equal(t, "hardware", n.Hardware, model.Hardware{
		Cores: 192, CPU: model.Devices{RawModel: "AMD-EPYC-9654", Count: 2}, GPU: model.Devices{RawModel: "NVIDIA-L40S", Count: 4},
	})
	_, worker := n.Labels["node-role.kubernetes.io/worker"]
	equal(t, "worker", worker, true)
}

func TestPowerInputsFromKubernetes(t *testing.T) {
	k := testenv.Cluster(t)
	testenv.InstallCRDs(t, k)
	create(t, "{apiVersion: v1, kind: Namespace, metadata: {name: power}}",
		`{apiVersion: v1, kind: Pod, metadata: {namespace: power, name: a}, spec: {containers: [{name: app, image: app}], affinity: {nodeAffinity:
{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: example.com/p, operator: NotIn, values: [eco]}]}]}}}}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: no-hardware},
rules: [{apiGroups: ['', autoscaling, autoscaling.k8s.io], resources: ['*'], verbs: [get, list, watch]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: no-hardware},
roleRef: {kind: ClusterRole, name: no-hardware}, subjects: [{kind: User, name: no-hardware}]}`)
	for node, status := range map[string]string{
		"nested": `{"gpu": {"rawModel": "G", "count": 8, "capRangePerGpu": {"minWatts": 100, "maxWatts": 300}}}`,
		"flat":   `{"gpu": {"rawModel": "G", "count": 8, "capMinWatts": 100, "capMaxWatts": 300}}`,
		"no-gpu": `{"cpu": {"rawModel": "c", "model": "C", "sockets": 2, "totalCores": 64, "capRange": {"maxWattsPerSocket": 250.5}}}`,
	} {
		manifests := []string{
			fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {example.com/p: eco, joulie.io/hw.cpu-model: LC, amd.com/gpu.product: LG}}}", node),
			fmt.Sprintf("{apiVersion: joulie.io/v1alpha1, kind: NodeHardware, metadata: {name: of-%[1]s}, spec: {nodeName: %[1]s}}", node),
		}
		create(t, manifests...)
		// Nodes belong to no namespace, so other tests would see them.
		defer func() { must(t, k.Client.Delete(t.Context(), parse(t, manifests[0]))) }()
		must(t, k.Client.Status().Patch(t.Context(), parse(t, manifests[1]), client.RawPatch("application/merge-patch+json", []byte(`{"status":`+status+`}`))))
	}
	p := prometheus(t, last(time.Hour).usage("namespace=power pod=a", 1, mib))

	r := kubeRig(t, p.URL, "power")
	r.Power = new(config.Default().Power)
	r.Power.ProfileLabel = "example.com/p"
	r.once(t)
	labelled := model.Hardware{CPU: model.Devices{RawModel: "LC"}, GPU: model.Devices{RawModel: "LG"}}
	withGPUs := model.Hardware{CPU: labelled.CPU, GPU: model.Devices{RawModel: "G", Count: 8, MinWatts: 100, MaxWatts: 300}}
	equal(t, "nested", r.node("nested").Hardware, withGPUs)
	equal(t, "flat", r.node("flat").Hardware, withGPUs)
	equal(t, "no-gpu", r.node("no-gpu").Hardware,
		model.Hardware{Cores: 64, CPU: model.Devices{RawModel: "c", Model: "C", Count: 2, MaxWatts: 250.5}, GPU: labelled.GPU})
	equal(t, "profile", r.node("flat").Profile, model.ProfileEco)
	equal(t, "class", r.inventory.Pods[0].PowerClass, model.ClassPerformanceOnly)

	r = kubeRig(t, p.URL, "power")
	r.Kube.Impersonate.UserName = "no-hardware"
	equal(t, "forbidden", r.once(t).node("flat").Hardware, labelled)
	equal(t, "profile by another label", r.node("flat").Profile, "")
	equal(t, "warnings", strings.Count(r.log.String(), "nodehardwares.joulie.io"), 1)
}

func TestOnlyACPUCapThatIsAppliedAndBindsHoldsAPodBack(t *testing.T) {
	k := testenv.Cluster(t)
	testenv.InstallCRDs(t, k)
	create(t, "{apiVersion: v1, kind: Namespace, metadata: {name: capped}}")
	const cpuCap, gpuCap = "cpu: {packagePowerCapPctOfMax: 60}", "gpu: {powerCap: {capPctOfMax: 60}}"
	var series []testenv.Series
	for node, c := range map[string]struct {
		caps, result string
		cores        float64
	}{"busy": {cpuCap, "applied", 6}, "quiet": {cpuCap, "applied", 1}, "locked": {cpuCap, "blocked", 6}, "gpus": {gpuCap, "applied", 6}} {
		manifests := []string{
			fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {joulie.io/power-profile: eco}}, status: {capacity: {cpu: 16}}}", node),
			fmt.Sprintf("{apiVersion: joulie.io/v1alpha1, kind: NodeTwin, metadata: {name: of-%[1]s}, spec: {nodeName: %[1]s, profile: eco, %s}}", node, c.caps),
		}
		create(t, manifests...)
		defer func() { must(t, k.Client.Delete(t.Context(), parse(t, manifests[0]))) }()
		status := fmt.Appendf(nil, `{"status": {"controlStatus": {"cpu": {"result": %[1]q}, "gpu": {"result": %[1]q}}}}`, c.result)
		must(t, k.Client.Status().Patch(t.Context(), parse(t, manifests[1]), client.RawPatch("application/merge-patch+json", status)))
		for pod, size := range map[string][2]float64{node: {c.cores, c.cores}, node + "-idle": {8, 0.1}} {
			create(t, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: capped, name: %s},
spec: {nodeName: %s, containers: [{name: app, image: app, resources: {requests: {cpu: %g}}}]}}`, pod, node, size[0]))
			series = append(series, last(10*time.Minute).usage("namespace=capped pod="+pod, size[1], mib)...)
		}
		series = append(series, last(10*time.Minute).gauge("node_load1", "node="+node, c.cores))
	}
	must(t, k.Client.Patch(t.Context(), parse(t, "{apiVersion: joulie.io/v1alpha1, kind: NodeTwin, metadata: {name: of-quiet}}"),
		client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"metadata": {"annotations": {"tare.sh/cap-blocked": %q}}}`, end.Format(time.RFC3339)))))
	r := kubeRig(t, prometheus(t, series).URL, "capped").once(t)
	for _, pod := range r.inventory.Pods {
		equal(t, pod.Name+" is constrained", r.sample(pod.Name, end).Constrained, pod.Name == "busy")
		equal(t, pod.Node+" is blocked", r.node(pod.Node).Caps.Blocked, pod.Node == "locked" || pod.Node == "quiet")
	}
}
