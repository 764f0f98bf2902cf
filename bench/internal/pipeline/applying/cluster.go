package applying

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

const day = 24 * time.Hour

// newFleet has about three ReplicaSets for each Deployment, and no pod that is less than a day old.
func newFleet(pods int, now time.Time) *sim.Fleet {
	f := sim.Shape{
		Containers: 2 * pods, Nodes: pods/33 + 1, Namespaces: pods / 250, Replicas: []int{1, 1, 1, 1, 1, 2, 3, 7, 17, 52},
		Sidecars: 1, HPAs: 0.2, Applied: 1, From: now.Add(-15 * day).Truncate(time.Hour), To: now.Add(-day), PodLife: 7 * day,
	}.Fleet()
	// A few namespaces are large, and most are small.
	for i := range f.Workloads {
		share := math.Pow(float64(i)/float64(len(f.Workloads)), 3)
		f.Workloads[i].Namespace = f.Namespaces[int(share*float64(len(f.Namespaces)))].Name
	}
	return f
}

// cluster is one that Tare has long been sizing: every pod is in apply mode, and has requests of its own.
type cluster struct {
	*templates
	loader
	random *rand.Rand
	// scaled has the workloads with an HPA.
	scaled map[model.Workload]bool
	// plan leaves every pod as it is.
	plan model.Decisions
}

func populate(ctx context.Context, k *testenv.Kube, pods int) (*cluster, error) {
	t, err := newTemplates(ctx, k.Client)
	if err != nil {
		return nil, err
	}
	etcd, err := grpc.NewClient(strings.TrimPrefix(k.EtcdURL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	defer etcd.Close()
	c := &cluster{templates: t, loader: loader{etcd: etcdserverpb.NewKVClient(etcd)}, random: rand.New(rand.NewPCG(1, 2)), scaled: map[model.Workload]bool{}}
	now := time.Now()
	for object := range newFleet(pods, now).Objects(now) {
		if err := c.add(ctx, object); err != nil {
			return nil, err
		}
	}
	return c, errors.Join(c.flush(ctx), k.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "volcano-system"}}))
}

// add stores an object of the fleet. Those that take memory in the applier get the body of their template.
func (c *cluster) add(ctx context.Context, object client.Object) error {
	switch object := object.(type) {
	case *corev1.Namespace:
		return c.put(ctx, "namespaces", object)
	case *corev1.Node:
		c.plan.Nodes = append(c.plan.Nodes, model.NodePlan{Node: object.Name, Fits: true, Allocatable: kube.Resources(c.node.Status.Allocatable)})
		return c.put(ctx, "minions", standIn(c.node.DeepCopy(), object))
	case *appsv1.Deployment:
		return c.put(ctx, "deployments", standIn(c.deployment.DeepCopy(), object))
	case *appsv1.ReplicaSet:
		return c.put(ctx, "replicasets", standIn(c.replicaSet.DeepCopy(), object))
	case *autoscalingv2.HorizontalPodAutoscaler:
		c.scaled[model.Workload{Namespace: object.Namespace, Kind: model.KindDeployment, Name: object.Name}] = true
		return c.put(ctx, "horizontalpodautoscalers", object)
	case *corev1.Pod:
		w := model.Workload{Namespace: object.Namespace, Kind: model.KindDeployment, Name: object.Labels[sim.WorkloadLabel]}
		pod := standIn(c.pod.DeepCopy(), object)
		pod.Labels[sim.WorkloadLabel], pod.Spec.NodeName = w.Name, object.Spec.NodeName
		pod.Spec.Containers[0].Image = "registry.example.com/shop/" + w.Name + ":4.12.7"
		return errors.Join(c.size(pod, w), c.put(ctx, "pods", pod))
	}
	return fmt.Errorf("no template for a %T", object)
}

// standIn gives a copy of a template the identity of an object.
func standIn[T client.Object](template, object T) T {
	template.SetNamespace(object.GetNamespace())
	template.SetName(object.GetName())
	template.SetUID(object.GetUID())
	template.SetOwnerReferences(object.GetOwnerReferences())
	return template
}

// recommend adds a pod to its workload's recommendations. The pods of a workload come together.
func (c *cluster) recommend(pod model.PodPlan) {
	n, size := len(c.plan.Workloads), len(pod.Containers)
	for i, container := range pod.Containers {
		if n > 0 && c.plan.Workloads[n-1].Workload == pod.Workload {
			c.plan.Workloads[n-size+i].Replicas++
			continue
		}
		c.plan.Workloads = append(c.plan.Workloads, model.Recommendation{
			Workload: pod.Workload, Container: container.Name, Mode: model.ModeApply, Replicas: 1, Status: model.CodeOK,
			Declared: container.Declared, Current: container.Current, Admission: container.Target,
		})
	}
}

// size shrinks a pod as Tare would have, and adds it to the plan. One that an HPA scales keeps its CPU.
func (c *cluster) size(pod *corev1.Pod, w model.Workload) (err error) {
	plan := model.PodPlan{Workload: w, Pod: pod.Name, UID: string(pod.UID), Node: pod.Spec.NodeName, Mode: model.ModeApply, Ranking: model.RankLow}
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		err = errors.Join(err, kube.RecordOriginal(pod, container.Name))
		declared := kube.Size(container.Resources)
		current := declared
		if !c.scaled[w] {
			current.Requests.CPU = 10 + model.Millicores(c.random.Int64N(int64(declared.Requests.CPU)/2))
		}
		current.Requests.Memory = (16 + model.Bytes(c.random.Int64N(int64(declared.Requests.Memory/model.MiB)/4))) * model.MiB
		kube.SetSize(container, current)
		plan.Containers = append(plan.Containers, model.ContainerPlan{Name: container.Name, Image: container.Image, Declared: declared, Current: current, Target: current})
	}
	pod.Annotations[model.KeyAdmittedResources] = pod.Annotations[model.KeyOriginalResources]
	run(pod, time.Now().Add(-day))
	c.plan.Pods = append(c.plan.Pods, plan)
	c.recommend(plan)
	return err
}
