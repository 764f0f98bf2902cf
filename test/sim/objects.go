package sim

import (
	"iter"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
)

// Objects yields what the API server would hold at a time: namespaces, nodes, controllers, HPAs, a ReplicaSet
// for each rollout so far, and last the pods, with their status.
func (f *Fleet) Objects(at time.Time) iter.Seq[client.Object] {
	return func(yield func(client.Object) bool) {
		for _, namespace := range f.Namespaces {
			if !yield(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace.Name, Labels: namespace.Labels}}) {
				return
			}
		}
		for i := range f.Nodes {
			node := f.Nodes[i].object(i)
			node.UID = types.UID(digest("", node.Name))
			if !yield(node) {
				return
			}
		}
		for i := range f.Workloads {
			w := &f.Workloads[i]
			for _, object := range append(w.objects(), f.replicaSets(w, at)...) {
				object.SetUID(types.UID(digest(w.Namespace, object.GetName())))
				if !yield(object) {
					return
				}
			}
		}
		for p := range f.Pods(at, at) {
			if !yield(p.object(at)) {
				return
			}
		}
	}
}

func (f *Fleet) replicaSets(w *Workload, at time.Time) (sets []client.Object) {
	for _, rollout := range slices.Concat([]time.Time{f.Start}, w.Rollouts) {
		if w.kind() == Deployment && !rollout.After(at) {
			owner := model.Ref{Kind: model.KindDeployment, Name: w.Name}
			sets = append(sets, &appsv1.ReplicaSet{ObjectMeta: ownedBy(owner, w.Namespace, replicaSetName(w, rollout))})
		}
	}
	return sets
}

func ownedBy(owner model.Ref, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name, UID: types.UID(digest(namespace, name)),
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: "apps/v1", Kind: owner.Kind, Name: owner.Name, UID: types.UID(digest(namespace, owner.Name)), Controller: new(true),
		}},
	}
}

func (p Pod) object(at time.Time) *corev1.Pod {
	template := p.Workload.template()
	pod := &corev1.Pod{ObjectMeta: ownedBy(p.owners()[0], p.Workload.Namespace, p.Name()), Spec: template.Spec}
	pod.Labels, pod.Annotations, pod.CreationTimestamp = template.Labels, template.Annotations, metav1.NewTime(p.From)
	pod.Spec.NodeName = p.Node.Name
	StartPod(pod, p.From)
	pod.Status.QOSClass = corev1.PodQOSClass(p.inventory(pod).QoS)
	if kill := p.Workload.OOMKill; p.Replica == 0 && kill.After(p.From) && !kill.After(at) {
		markOOMKilled(pod, kill)
		pod.Status.ContainerStatuses[0].ContainerID += "-restarted"
	}
	return pod
}
