package kubelet

import (
	"strings"
	"testing"

	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
)

func TestWhichDevicesAreGPUs(t *testing.T) {
	for _, c := range []struct{ resource, id, want string }{
		{"nvidia.com/gpu.shared", "GPU-1::0", "GPU-1"},
		{"nvidia.com/mig-1g.10gb", "nvidia0/gi1", "nvidia0"},
		{"nvidia.com/gpu", "odd", "odd"},
		{"nvidia.com/a100", "GPU-1", "GPU-1"},
		{"nvidia.com/small", "MIG-1", "MIG-1"},
		{"nvidia.com/hostdev", "0000:3b:00.2", ""},
		{"nvidia.com/gpudirect_rdma", "0000:3b:00.2", ""},
		{"amd.com/gpu", "0", ""},
	} {
		devices := []*podresources.ContainerDevices{{ResourceName: c.resource, DeviceIds: []string{c.id}}}
		if got := strings.Join(gpusOf(&podresources.ContainerResources{Devices: devices}), " "); got != c.want {
			t.Errorf("%s of %s is the GPU %q, want %q", c.id, c.resource, got, c.want)
		}
	}
}
