//go:build faults

package faults_test

import (
	"fmt"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
)

// state is all that Tare may change in the cluster, by name.
type state struct {
	Pods, Nodes map[string]object
	// Twins holds each node's profile.
	Twins map[string]string
}

type object struct {
	Labels, Annotations map[string]string
	Resources           corev1.ResourceRequirements
}

func (w *world) state() state {
	w.t.Helper()
	var (
		pods  corev1.PodList
		nodes corev1.NodeList
		twins v1alpha1.NodeTwinList
	)
	for _, list := range []client.ObjectList{&pods, &nodes, &twins} {
		must(w.t, w.kube.Client.List(w.t.Context(), list))
	}
	s := state{map[string]object{}, map[string]object{}, map[string]string{}}
	for _, pod := range pods.Items {
		// It holds the time of the last step.
		delete(pod.Annotations, model.KeyResizeState)
		if pod.DeletionTimestamp == nil {
			s.Pods[pod.Name] = object{pod.Labels, pod.Annotations, pod.Spec.Containers[0].Resources}
		}
	}
	for _, node := range nodes.Items {
		s.Nodes[node.Name] = object{Labels: node.Labels, Annotations: node.Annotations}
	}
	for _, twin := range twins.Items {
		s.Twins[twin.Spec.NodeName] = fmt.Sprint(twin.Spec.Profile)
	}
	return s
}

func (s state) diff(want state) string { return cmp.Diff(want, s, cmpopts.EquateEmpty()) }

// applied reports whether every pod has its size, QoS level and cost, and every node its final profile.
func (w *world) applied() bool {
	s := w.state()
	for name, pod := range s.Pods {
		declared := w.declared.Pods[name].Resources.Requests
		if pod.Resources.Requests.Memory().Cmp(*declared.Memory()) >= 0 || pod.Annotations[corev1.PodDeletionCost] == "" ||
			pod.Labels[sim.WorkloadLabel] == "batch" && pod.Annotations[model.KeyQoSLevel] != "BE" {
			return false
		}
	}
	for name, profile := range map[string]string{"n1": "performance", "n2": "performance", "n3": "eco", "n4": "eco"} {
		if s.Nodes[name].Labels[model.KeyPowerProfile] != profile || s.Twins[name] != profile {
			return false
		}
	}
	return true
}

// revert checks that no original was lost, and leaves the cluster paused.
func (w *world) revert() {
	w.t.Helper()
	w.control("revert")
	if diff := w.state().diff(w.declared); diff != "" {
		w.t.Fatalf("after tare revert (-declared +now):\n%s", diff)
	}
}
