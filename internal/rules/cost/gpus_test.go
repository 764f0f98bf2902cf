package cost

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// gpuNode has one node with 10 free cores, whose GPUs cost 84 each at flat prices. Each pod is a workload, named a, b and so on.
func gpuNode(t *testing.T, counted int, allocatable string, pods ...string) *Input {
	t.Helper()
	var object corev1.Node
	if err := yaml.UnmarshalStrict([]byte(`{metadata: {labels: {node.kubernetes.io/instance-type: big}}, status: {allocatable: {`+allocatable+`}}}`), &object); err != nil {
		t.Fatal(err)
	}
	in := &Input{At: time.Unix(1e9, 0), Prices: &pricefile.List{Prices: config.Prices{GPU: 84}}, Autoscaled: func(*model.Node) bool { return false }}
	in.Nodes = []*model.Node{{
		Name: "n", Allocatable: model.Resources{CPU: 10 * model.Core, Memory: 10 * model.GiB}, Scheduling: fit.DescribeNode(&object),
		Hardware: model.Hardware{GPU: model.Devices{Count: counted}},
	}}
	for i, spec := range pods {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte(spec), &pod.Spec); err != nil {
			t.Fatal(err)
		}
		name := string(rune('a' + i))
		in.Workloads = append(in.Workloads, Workload{Workload: model.Workload{Namespace: "ml", Name: name}, Pods: []Pod{{
			Pod:      &model.Pod{Namespace: "ml", Name: name, Node: "n", Scheduling: fit.DescribePod(&pod, nil, "")},
			Requests: model.Resources{CPU: model.Core}, Sizes: &Sizes{},
		}}})
	}
	return in
}

func asks(resource string) string {
	return "containers: [{resources: {requests: {nvidia.com/" + resource + ": 1}}}]"
}

const claims = "{schedulerName: volcano, resourceClaims: [{name: gpu}]}"

func TestEachPodPaysForItsPartOfTheGPUs(t *testing.T) {
	reading := func(pod, device string, share float64) model.GPUHour {
		return model.GPUHour{GPUHourKey: model.GPUHourKey{Namespace: "ml", Pod: pod, Device: device}, Node: "n", Share: share}
	}
	for name, c := range map[string]struct {
		in       *Input
		listed   int
		readings []model.GPUHour
		want     string
	}{
		"whole GPUs":                 {in: gpuNode(t, 2, "nvidia.com/gpu: 2", asks("gpu"), ""), want: "a 84, idle 84"},
		"slices":                     {in: gpuNode(t, 1, "nvidia.com/mig-1g.10gb: 4, nvidia.com/mig-3g.40gb: 1", asks("mig-1g.10gb"), asks("mig-3g.40gb")), want: "a 12, b 36, idle 36"},
		"slices beside a whole GPU":  {in: gpuNode(t, 2, "nvidia.com/gpu: 1, nvidia.com/mig-3g.40gb: 2", asks("gpu"), asks("mig-3g.40gb")), want: "a 84, b 42, idle 42"},
		"slices that nothing counts": {in: gpuNode(t, 1, "nvidia.com/gpu: 1, nvidia.com/mig-1g.10gb: 14", asks("gpu"), asks("mig-1g.10gb")), want: "a 84, b 12, idle 156"},
		"shared slices":              {in: gpuNode(t, 1, "nvidia.com/mig-1g.5gb.shared: 14", asks("mig-1g.5gb.shared")), want: "a 6, idle 78"},
		"shares":                     {in: gpuNode(t, 2, "nvidia.com/gpu.shared: 8", asks("gpu.shared")), want: "a 21, idle 147"},
		"shares beside slices":       {in: gpuNode(t, 3, "nvidia.com/gpu.shared: 8, nvidia.com/mig-1g.5gb: 7", asks("gpu.shared"), asks("mig-1g.5gb")), want: "a 21, b 12, idle 219"},
		"shares, by the price file":  {in: gpuNode(t, 0, "nvidia.com/gpu.shared: 8", asks("gpu.shared")), listed: 4, want: "a 42, idle 294"},
		"shares under the same name": {in: gpuNode(t, 8, "nvidia.com/gpu: 8", asks("gpu")), listed: 2, want: "a 21, idle 147"},
		"claims that are measured": {
			in: gpuNode(t, 0, "", claims, claims), want: "a 168, b 42, idle 42",
			readings: []model.GPUHour{reading("a", "0", 1), reading("a", "1", 1), reading("b", "2/1/2g.12gb", 0.5), reading("", "2/2/2g.12gb", 0.5)},
		},
		"claims that are not": {in: gpuNode(t, 2, "", claims, ""), want: "(unknown) 168"},
		"claims that the exporter doesn't name": {
			in: gpuNode(t, 2, "", claims, claims), readings: []model.GPUHour{reading("a", "0", 1), reading("", "1", 1)}, want: "a 84, (unknown) 84",
		},
		"a device plugin that restarts": {in: gpuNode(t, 2, "", asks("gpu")), readings: []model.GPUHour{reading("a", "0", 1)}, want: "a 84, idle 84"},
		"no claims":                     {in: gpuNode(t, 2, "", ""), want: "idle 168"},
		"a claim beside its GPU":        {in: gpuNode(t, 2, "nvidia.com/gpu: 2", "{resourceClaims: [{name: nic}], "+asks("gpu")+"}"), want: "a 84, idle 84"},
	} {
		c.in.GPUs, c.in.Prices.Types = c.readings, map[string]*pricefile.Type{"big": {Name: "big", GPUs: c.listed}}
		result := Estimate(c.in)
		var got []string
		for i, r := range result.Rates {
			if r.Requested > noise {
				got = append(got, fmt.Sprintf("%s %.4g", r.Workload.Name, r.Requested))
			}
			if r.Idle > noise {
				got = append(got, fmt.Sprintf("idle %.4g", r.Idle))
			}
			if i < len(result.Shares) && math.Abs(r.Used-r.Requested)+math.Abs(result.Shares[i].Cost-model.MonthHours*r.Requested) > 1e-6 {
				t.Errorf("%s: %s requests %v an hour, uses %v, and costs %v a month", name, r.Workload.Name, r.Requested, r.Used, result.Shares[i].Cost)
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

func TestASliceCountsForTheHoursThatItsPodRan(t *testing.T) {
	for _, phase := range []model.Phase{model.Running, model.Finished} {
		in := gpuNode(t, 1, "nvidia.com/mig-1g.10gb: 7", asks("mig-1g.10gb"))
		w := &in.Workloads[0]
		w.Pods[0].Phase = phase
		for hour := range in.Observed {
			in.Observed[hour] = 1<<model.BlocksPerHour - 1
			w.Week = append(w.Week, model.Replicas{Count: hour % 2, Most: hour % 2, Blocks: in.Observed[hour]})
		}
		if got, want := Estimate(in).Shares[0].Cost, 12.0*model.MonthHours/2; math.Abs(got-want) > 1e-6 {
			t.Errorf("%v: it costs %v a month, want %v", phase, got, want)
		}
	}
}

func TestPodsWithClaimsAreOfferedNoOtherType(t *testing.T) {
	for pod, want := range map[string]string{"": "plain", claims: ""} {
		in := gpuNode(t, 0, "", pod)
		in.Prices.Types = map[string]*pricefile.Type{
			"big":   {Name: "big", Hourly: map[string]float64{model.OnDemand: 10}},
			"plain": {Name: "plain", Capacity: in.Nodes[0].Allocatable, Hourly: map[string]float64{model.OnDemand: 1}},
		}
		if got := Estimate(in).Bill.Pools[0].Cheaper.InstanceType; got != want {
			t.Errorf("a pod with %q is offered %q, want %q", pod, got, want)
		}
	}
}
