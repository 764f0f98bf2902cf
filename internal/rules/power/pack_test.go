package power_test

import (
	"testing"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// The nodes have 80 cores and 100 GiB. The cluster's GPU pods, if it has any, ask for 6 cores a GPU.
func TestPack(t *testing.T) {
	cpuPod, gpuPod := power.Demand{Cores: 4, Gibibytes: 10}, power.Demand{Cores: 4, GPUs: 1}
	for name, tc := range map[string]struct {
		pod       power.Demand
		gpus      float64
		load      power.Load
		label     model.Profile
		noGPUPods bool
		want      int64
	}{
		"draining":                        {pod: cpuPod, load: power.Load{Pods: 1}, label: model.ProfileDraining, want: 0},
		"would keep idle GPUs":            {pod: cpuPod, gpus: 4, load: power.Load{Pods: 9, Cores: 40}, want: 1},
		"would keep an empty GPU node":    {pod: cpuPod, gpus: 4, noGPUPods: true, want: 1},
		"leaves 3 GPUs 17 cores":          {pod: cpuPod, gpus: 4, load: power.Load{Pods: 1, Cores: 59, GPUs: 1}, want: 1},
		"past 80% of the cores":           {pod: cpuPod, load: power.Load{Pods: 1, Cores: 61}, want: 2},
		"beside one busy GPU":             {pod: cpuPod, gpus: 4, load: power.Load{Pods: 1, Cores: 4, GPUs: 1}, want: 4},
		"leaves 3 GPUs 18 cores":          {pod: cpuPod, gpus: 4, load: power.Load{Pods: 1, Cores: 58, GPUs: 1}, want: 5},
		"beside four busy GPUs":           {pod: cpuPod, gpus: 4, load: power.Load{Pods: 1, Cores: 60, GPUs: 4}, want: 6},
		"no GPUs and only DaemonSet pods": {pod: cpuPod, load: power.Load{Cores: 2}, want: 7},
		"no GPUs and one small pod":       {pod: cpuPod, load: power.Load{Pods: 1, Cores: 1}, want: 8},
		"80% of the cores":                {pod: cpuPod, load: power.Load{Pods: 1, Cores: 60}, want: 10},
		"full of memory":                  {pod: cpuPod, load: power.Load{Pods: 1, Gibibytes: 90}, want: 10},
		"empty, with no GPU pod anywhere": {pod: cpuPod, noGPUPods: true, want: 3},
		"half full, with none anywhere":   {pod: cpuPod, load: power.Load{Pods: 1, Cores: 28}, noGPUPods: true, want: 7},
		"a GPU pod on an empty node":      {pod: gpuPod, gpus: 4, want: 3},
		"the last GPU":                    {pod: gpuPod, gpus: 4, load: power.Load{Pods: 1, Cores: 12, GPUs: 3}, want: 8},
		"the last GPU and cores":          {pod: gpuPod, gpus: 4, load: power.Load{Pods: 1, Cores: 70, GPUs: 3}, want: 10},
	} {
		node, all := &power.Candidate{Label: tc.label, Cores: 80, Gibibytes: 100, GPUs: tc.gpus, Load: tc.load}, &power.Load{GPUs: 10, GPUCores: 60}
		if tc.noGPUPods {
			all = &power.Load{}
		}
		equal(t, name, power.Pack(tc.pod, node, all, 10), tc.want)
	}
}
