package fit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"github.com/tare-k8s/tare/internal/model"
)

// Pod is a pod that is to be placed, with what the scheduler looks up for it.
type Pod struct {
	*corev1.Pod
	// Volumes are those that its Claims are bound to.
	Volumes []*corev1.PersistentVolume
	// Drivers holds the storage drivers of each node, by its name. Only Volumes need them.
	Drivers map[string][]storagev1.CSINodeDriver
}

// Finished reports whether a pod has ended, and so takes no room.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// ControlledBy reports whether a pod's controller is of one of the kinds.
func ControlledBy(pod *corev1.Pod, kinds ...string) bool {
	controller := metav1.GetControllerOfNoCopy(pod)
	return controller != nil && slices.Contains(kinds, controller.Kind)
}

// Rules is a pod as the scheduler's filters read it. Replicas may share one, and differ in their requests of CPU and memory.
type Rules struct {
	pod                 Pod
	requests            model.Resources
	others              Amounts
	gpus                float64
	ports               []corev1.ContainerPort
	claims              []string
	seeks, antiAffinity []term
	choosy              bool
}

// rulesOf compiles a pod's constraints.
func rulesOf(pod Pod) *Rules {
	r := &Rules{pod: pod, ports: hostPorts(pod.Pod), claims: Claims(pod.Pod), seeks: seeks(pod.Pod), antiAffinity: antiAffinity(pod.Pod)}
	r.requests, r.others = split(Requests(pod.Pod))
	r.gpus = r.others.GPUs()
	selects := len(pod.Spec.NodeSelector) > 0 || pod.Spec.Affinity != nil && pod.Spec.Affinity.NodeAffinity != nil
	r.choosy = selects || len(r.antiAffinity)+len(r.ports)+len(pod.Spec.TopologySpreadConstraints) > 0
	return r
}

// GPUs is how many the pod requests.
func (r *Rules) GPUs() float64 { return r.gpus }

// Requested is how much the pod requests of a resource other than CPU and memory.
func (r *Rules) Requested(name corev1.ResourceName) float64 { return float64(r.others[name]) / 1000 }

// NeedsOtherDevice reports whether the pod requests what only some types of node have, other than whole GPUs.
func (r *Rules) NeedsOtherDevice() bool {
	for name := range r.others {
		spelt := underscores.Replace(string(name))
		if (Amounts{name: 1}).GPUs() == 0 && spelt != "ephemeral_storage" && !strings.HasPrefix(spelt, "hugepages_") {
			return true
		}
	}
	return false
}

// Tolerates reports whether the pod may have a node with those taints.
func (r *Rules) Tolerates(node *corev1.Node) bool {
	hard := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	_, untolerated := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, r.pod.Spec.Tolerations, hard, true)
	return !untolerated
}

// Choosy reports whether the pod can't take just any node that has room, for its neighbours or for the node's labels.
func (r *Rules) Choosy() bool { return r.choosy }

// Seeks reports whether the pod must be near another, which then has to be placed first.
func (r *Rules) Seeks() bool { return len(r.seeks) > 0 }

// stockSchedulers are the names under which kube-scheduler runs with its usual filters.
var stockSchedulers = []string{"", corev1.DefaultSchedulerName, "gke.io/optimize-utilization-scheduler"}

// Unchecked names a constraint of the pod that this package can't check, so that no node counts as having room for it; else it is empty.
// alsoStock names a further kube-scheduler.
func Unchecked(pod *corev1.Pod, alsoStock string) string {
	switch name := pod.Spec.SchedulerName; {
	case name != alsoStock && !slices.Contains(stockSchedulers, name):
		return "the rules of the scheduler " + name
	case len(pod.Spec.ResourceClaims) > 0:
		return "its resource claims"
	}
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; Constrains(v) && claimOf(pod, v) == "" {
			return fmt.Sprintf("its volume %s, which has no claim", v.Name)
		}
	}
	return ""
}

// HostPorts lists the ports that a container takes on its node.
func HostPorts(c *corev1.Container) (ports []corev1.ContainerPort) {
	for _, port := range c.Ports {
		if port.HostPort > 0 {
			ports = append(ports, port)
		}
	}
	return ports
}

// hostPorts lists those that the pod holds for as long as it runs.
func hostPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; c.RestartPolicy != nil {
			ports = append(ports, HostPorts(c)...)
		}
	}
	for i := range pod.Spec.Containers {
		ports = append(ports, HostPorts(&pod.Spec.Containers[i])...)
	}
	return ports
}

func clash(a, b corev1.ContainerPort) bool {
	everywhere := func(p corev1.ContainerPort) bool { return p.HostIP == "" || p.HostIP == "0.0.0.0" }
	return a.HostPort == b.HostPort && a.Protocol == b.Protocol && (a.HostIP == b.HostIP || everywhere(a) || everywhere(b))
}

// Loosened is the pod without what draws it to certain nodes or neighbours. It still keeps apart from those that its anti-affinity selects.
func (r *Rules) Loosened() *Rules {
	loose := *r
	loose.pod.Pod, loose.seeks = &corev1.Pod{ObjectMeta: r.pod.ObjectMeta}, nil
	loose.pod.Spec.Tolerations = r.pod.Spec.Tolerations
	return &loose
}
