package sim

import (
	"maps"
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

const (
	containerName = "app"
	image         = "simulated.invalid/app:1"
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
	// Pressure is the share of time spent waiting for a CPU. Only nodes with PSI report it.
	Pressure float64
}

// Usage gives what a replica, counted from 0, uses at a time. Returning false leaves a gap.
type Usage func(t time.Time, replica int) (Sample, bool)

// Workload is a controller of one-container pods, and what they use.
type Workload struct {
	Namespace, Name string
	// Kind defaults to Deployment.
	Kind Kind
	// Replicas defaults to 1. A DaemonSet ignores it.
	Replicas  int32
	Resources corev1.ResourceRequirements
	// Annotations go on the pods.
	Annotations map[string]string
	// HPA adds an autoscaler that targets CPU utilisation. It has no metrics, so it never scales.
	HPA   bool
	Usage Usage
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

func (w *Workload) objects() []client.Object {
	meta := metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name}
	labels := map[string]string{WorkloadLabel: w.Name}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	replicas := max(w.Replicas, 1)
	// The client decodes the server's reply into these objects, so they share no map with the caller.
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: maps.Clone(w.Annotations)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: containerName, Image: image, Resources: *w.Resources.DeepCopy()}}},
	}

	var controller client.Object
	kind := w.Kind
	switch kind {
	case DaemonSet:
		controller = &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}
	case StatefulSet:
		controller = &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: &replicas, Selector: selector, Template: template}}
	default:
		kind = Deployment
		controller = &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}}
	}
	if !w.HPA {
		return []client.Object{controller}
	}
	return []client.Object{controller, &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: meta,
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: string(kind), Name: w.Name},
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
	}}
}
