package live

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// Abilities is what the API server can do in place.
type Abilities struct {
	Resize bool
	// OldResize is true if it can't add or lower a memory limit.
	OldResize bool
}

// Discover asks the API server for its abilities.
func Discover(server discovery.DiscoveryInterface) (Abilities, error) {
	version, err := server.ServerVersion()
	if err != nil {
		return Abilities{}, fmt.Errorf("ask the API server for its version: %w", err)
	}
	core, err := server.ServerResourcesForGroupVersion("v1")
	if err != nil {
		return Abilities{}, fmt.Errorf("ask the API server what it serves: %w", err)
	}
	return Abilities{
		Resize:    slices.ContainsFunc(core.APIResources, func(r metav1.APIResource) bool { return r.Name == "pods/resize" }),
		OldResize: kube.OldResize(version.GitVersion),
	}, nil
}

func (c *Cluster) discover() error {
	abilities, err := Discover(c.discovery)
	if err == nil {
		c.abilities.Store(&abilities)
	}
	return err
}

// Restrict adds to a subject what the API server and the pod's node allow.
func (a Abilities) Restrict(s *guard.Subject, node *corev1.Node) {
	s.MaxRequests = kube.Resources(node.Status.Allocatable)
	s.OldResize = a.OldResize || kube.OldResize(node.Status.NodeInfo.KubeletVersion)
	s.Pod.NoResize = s.Pod.NoResize || !a.Resize
}
