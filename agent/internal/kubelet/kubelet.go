// Package kubelet asks the kubelet's pod-resources API
// which containers have been given NVIDIA GPUs.
package kubelet

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/types"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
)

const (
	timeout        = 5 * time.Second
	mostBytes      = 16 << 20
	resourcePrefix = "nvidia.com/"
	draDriver      = "gpu.nvidia.com"
)

// NVIDIA's network operator lists its cards under nvidia.com too. So a GPU is told by its resource, or if that was renamed, by its UUID.
var (
	gpuResource = regexp.MustCompile(`^nvidia\.com/(gpu$|gpu\.|mig-)`)
	gpuUUID     = regexp.MustCompile(`^(GPU|MIG)-`)
)

// Holder is a container with a GPU.
type Holder struct {
	Pod       types.NamespacedName
	Container string
}

// Holders lists the containers by the name of their device, without the suffix that tells the shares of one device apart.
// It connects anew each time, so a restart of the kubelet is no special case.
func Holders(ctx context.Context, socket string) (map[string][]Holder, error) {
	conn, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, fmt.Errorf("--pod-resources-socket %s: %w", socket, err)
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := podresources.NewPodResourcesListerClient(conn).List(ctx, &podresources.ListPodResourcesRequest{}, grpc.MaxCallRecvMsgSize(mostBytes))
	if err != nil {
		return nil, fmt.Errorf("ask the kubelet at %s for its pods' devices: %w: is its folder pod-resources mounted there?", socket, err)
	}
	holders := map[string][]Holder{}
	for _, pod := range reply.GetPodResources() {
		for _, c := range pod.GetContainers() {
			for _, name := range gpusOf(c) {
				holders[name] = append(holders[name], Holder{types.NamespacedName{Namespace: pod.GetNamespace(), Name: pod.GetName()}, c.GetName()})
			}
		}
	}
	return holders, nil
}

func gpusOf(c *podresources.ContainerResources) (names []string) {
	for _, devices := range c.GetDevices() {
		resource := devices.GetResourceName()
		for _, id := range devices.GetDeviceIds() {
			if !strings.HasPrefix(resource, resourcePrefix) || !gpuResource.MatchString(resource) && !gpuUUID.MatchString(id) {
				continue
			}
			// NVIDIA's plugin names a share GPU-uuid::1, and GKE's nvidia0/vgpu1.
			id, _, _ = strings.Cut(id, "::")
			id, _, _ = strings.Cut(id, "/")
			names = append(names, id)
		}
	}
	for _, claim := range c.GetDynamicResources() {
		for _, device := range claim.GetClaimResources() {
			if device.GetDriverName() == draDriver {
				names = append(names, draDriver+"/"+device.GetDeviceName())
			}
		}
	}
	return names
}
