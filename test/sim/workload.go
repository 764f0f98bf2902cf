package sim

import (
	"cmp"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WorkloadLabel is the pod label that holds the name of its Workload.
const WorkloadLabel = "app.kubernetes.io/name"

// Image is that of every simulated container. It can't be pulled.
const Image = "simulated.invalid/app:1"

const (
	containerName = "app"
	mebibyte      = 1 << 20
	gibibyte      = 1 << 30
)

// Kind is the kind of a workload's controller.
type Kind string

// The kinds that can be deployed.
const (
	Deployment  Kind = "Deployment"
	StatefulSet Kind = "StatefulSet"
	DaemonSet   Kind = "DaemonSet"
)

// Sample is what a container uses at one moment.
type Sample struct {
	Cores, Bytes float64
	// CPUWait is the share of time spent waiting for a CPU. Only nodes with PSI report it.
	CPUWait float64
}

// Usage gives what a replica, counted from 0, uses at a time. Returning false leaves a gap.
type Usage func(t time.Time, replica int) (Sample, bool)

// Workload is a controller of pods, and what they use. Resources and Usage are those of the main container.
type Workload struct {
	Namespace, Name string
	// Kind defaults to Deployment.
	Kind Kind
	// Replicas defaults to 1. A DaemonSet ignores it.
	Replicas  int32
	Resources corev1.ResourceRequirements
	// Annotations go on the pods.
	Annotations map[string]string
	// HPA adds an autoscaler that targets CPU utilisation. Without a metrics API, it never scales.
	HPA   bool
	Usage Usage
	// Sidecars are ordinary containers, after the main one. With NativeSidecars they are init containers that keep running.
	Sidecars       []Container
	NativeSidecars bool
	NodeSelector   map[string]string
	Tolerations    []corev1.Toleration
	// Only a Fleet follows these, and they fall on whole hours. Rollouts are the times, in order, when a Deployment's
	// pods are all replaced. OOMKill, unless zero, is when the first replica's main container is killed and restarts.
	Rollouts []time.Time
	OOMKill  time.Time
}

// Container is one container of a workload's pods.
type Container struct {
	Name      string
	Resources corev1.ResourceRequirements
	Usage     Usage
}

// Resources parses CPU and memory quantities, and leaves out an empty one.
func Resources(cpu, memory string) corev1.ResourceList {
	list := corev1.ResourceList{}
	if cpu != "" {
		list[corev1.ResourceCPU] = resource.MustParse(cpu)
	}
	if memory != "" {
		list[corev1.ResourceMemory] = resource.MustParse(memory)
	}
	return list
}

// GPU is the name of NVIDIA's resource, and the usual key of the taint on its nodes.
const GPU = "nvidia.com/gpu"

// WithGPUs returns a copy of a list with GPUs added. A container needs them in its requests and in its limits.
func WithGPUs(list corev1.ResourceList, gpus int64) corev1.ResourceList {
	with := corev1.ResourceList{GPU: *resource.NewQuantity(gpus, resource.DecimalSI)}
	maps.Copy(with, list)
	return with
}

// Constant is usage that never changes.
func Constant(cores, bytes float64) Usage {
	return func(time.Time, int) (Sample, bool) { return Sample{Cores: cores, Bytes: bytes}, true }
}

func (w *Workload) key() client.ObjectKey {
	return client.ObjectKey{Namespace: w.Namespace, Name: w.Name}
}

func workloadKey(pod *corev1.Pod) client.ObjectKey {
	return client.ObjectKey{Namespace: pod.Namespace, Name: pod.Labels[WorkloadLabel]}
}

// pods returns how many pods the workload has on a cluster of that many nodes.
func (w *Workload) pods(nodes int) int {
	if w.Kind == DaemonSet {
		return nodes
	}
	return int(max(w.Replicas, 1))
}

func (w *Workload) kind() Kind { return cmp.Or(w.Kind, Deployment) }

func (w *Workload) containers() []Container {
	return append([]Container{{Name: containerName, Resources: w.Resources, Usage: w.Usage}}, w.Sidecars...)
}

// template shares no map with the workload, because a client decodes the server's reply into what it sent.
func (w *Workload) template() corev1.PodTemplateSpec {
	t := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{WorkloadLabel: w.Name}, Annotations: maps.Clone(w.Annotations)}}
	t.Spec.NodeSelector, t.Spec.Tolerations = maps.Clone(w.NodeSelector), slices.Clone(w.Tolerations)
	for i, c := range w.containers() {
		container := corev1.Container{Name: c.Name, Image: Image, Resources: *c.Resources.DeepCopy()}
		if i > 0 && w.NativeSidecars {
			container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			t.Spec.InitContainers = append(t.Spec.InitContainers, container)
		} else {
			t.Spec.Containers = append(t.Spec.Containers, container)
		}
	}
	return t
}

// nthContainer finds in a running pod the nth of its workload's containers.
func nthContainer(pod *corev1.Pod, nth int) (*corev1.Container, *corev1.ContainerStatus) {
	if native := nth - len(pod.Spec.Containers); native >= 0 {
		return &pod.Spec.InitContainers[native], &pod.Status.InitContainerStatuses[native]
	}
	return &pod.Spec.Containers[nth], &pod.Status.ContainerStatuses[nth]
}

// objects are its controller, and its HPA if it has one.
func (w *Workload) objects() []client.Object {
	meta, template := metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name}, w.template()
	selector := &metav1.LabelSelector{MatchLabels: template.Labels}
	replicas := max(w.Replicas, 1)

	var controller client.Object
	switch w.Kind {
	case DaemonSet:
		controller = &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}
	case StatefulSet:
		controller = &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: &replicas, Selector: selector, Template: template}}
	default:
		controller = &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}}
	}
	if !w.HPA {
		return []client.Object{controller}
	}
	return []client.Object{controller, w.hpa()}
}

func (w *Workload) hpa() *autoscalingv2.HorizontalPodAutoscaler {
	replicas := max(w.Replicas, 1)
	return &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name},
		Status:     autoscalingv2.HorizontalPodAutoscalerStatus{CurrentReplicas: replicas},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: string(w.kind()), Name: w.Name},
			MinReplicas:    &replicas,
			MaxReplicas:    4 * replicas,
			Metrics: []autoscalingv2.MetricSpec{{
				Type: autoscalingv2.ResourceMetricSourceType,
				Resource: &autoscalingv2.ResourceMetricSource{
					Name:   corev1.ResourceCPU,
					Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(70))},
				},
			}},
		},
	}
}
