package energy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

func TestSplit(t *testing.T) {
	const hour, half = 1<<60 - 1, 1<<30 - 1
	cpus := func(containers ...Container) Node {
		return Node{CPUMinutes: hour, CPUKWh: 8, Cores: 4, Containers: containers}
	}
	gpu := func(pod string, minutes uint64, share, watts float64) model.GPUHour {
		return model.GPUHour{GPUHourKey: model.GPUHourKey{Pod: pod}, Minutes: minutes, Share: share, Watts: watts}
	}
	slice := func(pod, device string, share, watts float64) model.GPUHour {
		h := gpu(pod, hour, share, watts)
		h.Device, h.Profile = device, "3g.40gb"
		return h
	}
	gpus := func(held ...model.GPUHour) Node { return Node{GPUMinutes: hour, GPUKWh: 0.4, GPUs: held} }
	for name, c := range map[string]struct {
		node    Node
		partial bool
		want    string
	}{
		"by the cores used":      {cpus(Container{Pod: "a", Minutes: hour, Cores: 1}, Container{Pod: "b", Minutes: half, Cores: 1}), false, "a 2, b 1, idle 5"},
		"more than the node has": {cpus(Container{Pod: "a", Minutes: hour, Cores: 5}), false, "a 8"},
		"a gap is not idle":      {cpus(Container{Pod: "a", Minutes: half, Cores: 1}), false, "a 1, idle 3, unknown 4"},
		"no usage at all":        {cpus(), false, "unknown 8"},
		"only some namespaces":   {cpus(Container{Pod: "a", Minutes: hour, Cores: 1}), true, "a 2, unknown 6"},
		"by each GPU's power":    {gpus(gpu("a", hour, 0.5, 300), gpu("b", hour, 0.5, 300), gpu("", hour, 1, 100)), false, "a 0.15, b 0.15, idle 0.1"},
		"unknown without it":     {gpus(gpu("a", hour, 1, 0), gpu("", hour, 1, 0)), false, "unknown 0.4"},
		"one GPU without it":     {gpus(gpu("a", hour, 1, 400), gpu("b", hour, 1, 0)), false, "a 0.4"},
		"a GPU without readings": {gpus(gpu("a", hour, 1, 100), gpu("", hour, 1, 50)), false, "a 0.1, idle 0.05, unknown 0.25"},
		"meters that disagree":   {gpus(gpu("a", hour, 1, 399)), false, "a 0.4"},
		"slices that leave a seventh": {
			gpus(gpu("a", hour, 1, 120), slice("b", "x/1/3g.40gb", 3.0/7, 280), slice("", "x/2/3g.40gb", 3.0/7, 280)), false, "a 0.12, b 0.14, idle 0.14",
		},
		"the slices of others": {gpus(slice("b", "x/1/3g.40gb", 3.0/7, 280)), true, "b 0.12, unknown 0.28"},
		"a gap of the GPUs":    {gpus(gpu("a", half, 1, 400)), false, "a 0.2, unknown 0.2"},
		"the GPUs of others":   {gpus(gpu("a", hour, 1, 100)), true, "a 0.1, unknown 0.3"},
	} {
		var got []string
		for _, s := range c.node.Split(c.partial) {
			got = append(got, fmt.Sprintf("%s %.4g", strings.Replace(string(s.Part), string(Workload), s.Pod, 1), s.CPUKWh+s.GPUKWh))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}
