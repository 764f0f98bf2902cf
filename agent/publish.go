package agent

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/config"
)

func hardwareObject(node string) *v1alpha1.NodeHardware {
	return &v1alpha1.NodeHardware{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeHardware"},
		ObjectMeta: metav1.ObjectMeta{Name: node},
		Spec:       v1alpha1.NodeHardwareSpec{NodeName: node},
	}
}

func (a *Agent) publishHardware(ctx context.Context) {
	var list v1alpha1.NodeHardwareList
	err := a.cluster.List(ctx, &list, a.cluster.own...)
	if a.failures.note(ctx, "NodeHardware was not read", err); err != nil {
		return
	}
	published := map[string]*v1alpha1.NodeHardware{}
	for i := range list.Items {
		published[list.Items[i].Spec.NodeName] = &list.Items[i]
	}
	a.each(func(n *node) {
		// Labels that could not be read must not pass for missing hardware.
		if n.object != nil || !uses(a.opts.Config, config.BackendHTTP) {
			n.failures.note(ctx, "NodeHardware was not published", n.publish(ctx, published[n.name]))
		}
	})
}

// publish creates the node's object if that is nil, and writes its status on a difference.
func (n *node) publish(ctx context.Context, object *v1alpha1.NodeHardware) error {
	if object == nil {
		object = hardwareObject(n.name)
		// The node may have registered anew since it was read. Under its old UID, the object would be collected again.
		var owner corev1.Node
		if n.cluster.Get(ctx, client.ObjectKey{Name: n.name}, &owner) == nil {
			object.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: n.name, UID: owner.UID}}
		}
		if err := n.cluster.Create(ctx, object); err != nil {
			return err
		}
	}
	if sameFacts(object.Status, n.hardware) {
		return nil
	}
	object.Status = *n.hardware.DeepCopy()
	object.Status.UpdatedAt = &metav1.Time{Time: n.clock.Now()}
	return n.cluster.Status().Update(ctx, object)
}

// sameFacts takes an empty list for none, as the API server often does.
func sameFacts(a, b v1alpha1.NodeHardwareStatus) bool {
	a.UpdatedAt, b.UpdatedAt = nil, nil
	return equality.Semantic.DeepEqual(a, b)
}
