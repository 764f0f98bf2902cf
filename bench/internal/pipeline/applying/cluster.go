package applying

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	podsPerNode      = 33
	podsPerNamespace = 250
	// revisions is how many ReplicaSets a Deployment has.
	revisions = 3
)

// cluster is one that Tare has long been sizing: every pod is in apply mode, and has requests of its own.
type cluster struct {
	*templates
	loader
	random *rand.Rand
	// plan leaves every pod as it is.
	plan model.Decisions
}

func populate(ctx context.Context, k *testenv.Kube, pods int) (*cluster, error) {
	t, err := newTemplates(ctx, k.Client)
	if err != nil {
		return nil, err
	}
	c := &cluster{templates: t, loader: loader{url: k.EtcdURL}, random: rand.New(rand.NewPCG(1, 2))}
	namespaces := pods/podsPerNamespace + 1
	for i := range namespaces {
		meta := metav1.ObjectMeta{Name: fmt.Sprint("team-", i), Labels: map[string]string{model.KeyMode: string(model.ModeApply)}}
		err = errors.Join(err, k.Client.Create(ctx, &corev1.Namespace{ObjectMeta: meta}))
	}
	for i := 0; i <= pods/podsPerNode && err == nil; i++ {
		node := renamed(t.node.DeepCopy(), "", fmt.Sprint("node-", i))
		c.plan.Nodes = append(c.plan.Nodes, model.NodePlan{Node: node.Name, Fits: true, Allocatable: kube.Resources(node.Status.Allocatable)})
		err = c.put(ctx, "minions", node)
	}
	for i := 0; len(c.plan.Pods) < pods && err == nil; i++ {
		// A few namespaces and workloads are large, and most are small.
		namespace := fmt.Sprint("team-", int(float64(namespaces)*math.Pow(c.random.Float64(), 3)))
		replicas := int(math.Pow(100, math.Pow(c.random.Float64(), 3)))
		err = c.addWorkload(ctx, model.Workload{Namespace: namespace, Kind: "Deployment", Name: fmt.Sprint("service-", i)}, min(replicas, pods-len(c.plan.Pods)))
	}
	return c, errors.Join(err, c.flush(ctx))
}

func renamed[T client.Object](object T, namespace, name string) T {
	object.SetNamespace(namespace)
	object.SetName(name)
	object.SetUID(uuid.NewUUID())
	return object
}

func ownedBy(owner client.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
}

func (c *cluster) addWorkload(ctx context.Context, w model.Workload, replicas int) error {
	deployment := renamed(c.deployment.DeepCopy(), w.Namespace, w.Name)
	err := c.put(ctx, "deployments", deployment)
	var set *appsv1.ReplicaSet
	for revision := range revisions {
		set = renamed(c.replicaSet.DeepCopy(), w.Namespace, fmt.Sprint(w.Name, "-7d9f8b6c5", revision))
		set.OwnerReferences = ownedBy(deployment, w.Kind)
		err = errors.Join(err, c.put(ctx, "replicasets", set))
	}
	scaled := c.random.IntN(5) == 0
	if scaled {
		err = errors.Join(err, c.put(ctx, "horizontalpodautoscalers", autoscaler(w)))
	}
	for i := range replicas {
		pod := renamed(c.pod.DeepCopy(), w.Namespace, fmt.Sprintf("%s-%05d", set.Name, i))
		pod.OwnerReferences, pod.Spec.NodeName = ownedBy(set, "ReplicaSet"), c.plan.Nodes[len(c.plan.Pods)%len(c.plan.Nodes)].Node
		pod.Labels["app.kubernetes.io/name"], pod.Spec.Containers[0].Image = w.Name, "registry.example.com/shop/"+w.Name+":4.12.7"
		err = errors.Join(err, c.size(pod, w, scaled), c.put(ctx, "pods", pod))
	}
	for _, container := range c.plan.Pods[len(c.plan.Pods)-1].Containers {
		c.plan.Workloads = append(c.plan.Workloads, model.Recommendation{
			Workload: w, Container: container.Name, Mode: model.ModeApply, Replicas: replicas, Status: model.CodeOK,
			Declared: container.Declared, Current: container.Current, Admission: container.Target,
		})
	}
	return err
}

// size shrinks a pod as Tare would have, and adds it to the plan. One that an HPA scales keeps its CPU.
func (c *cluster) size(pod *corev1.Pod, w model.Workload, scaled bool) (err error) {
	plan := model.PodPlan{Workload: w, Pod: pod.Name, UID: string(pod.UID), Node: pod.Spec.NodeName, Mode: model.ModeApply, Ranking: model.RankLow}
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		err = errors.Join(err, kube.RecordOriginal(pod, container.Name))
		declared := kube.Size(container.Resources)
		current := declared
		if !scaled {
			current.Requests.CPU = 10 + model.Millicores(c.random.Int64N(int64(declared.Requests.CPU)/2))
		}
		current.Requests.Memory = (16 + model.Bytes(c.random.Int64N(int64(declared.Requests.Memory/model.MiB)/4))) * model.MiB
		kube.SetSize(container, current)
		plan.Containers = append(plan.Containers, model.ContainerPlan{Name: container.Name, Image: container.Image, Declared: declared, Current: current, Target: current})
	}
	pod.Annotations[model.KeyAdmittedResources] = pod.Annotations[model.KeyOriginalResources]
	run(pod, time.Now().Add(-24*time.Hour))
	c.plan.Pods = append(c.plan.Pods, plan)
	return err
}

func autoscaler(w model.Workload) *autoscalingv2.HorizontalPodAutoscaler {
	target := autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(70))}
	return renamed(&autoscalingv2.HorizontalPodAutoscaler{Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: w.Kind, Name: w.Name}, MaxReplicas: 100,
		Metrics: []autoscalingv2.MetricSpec{{
			Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: target},
		}},
	}}, w.Namespace, w.Name)
}
