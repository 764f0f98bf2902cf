package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const deployTimeout = 10 * time.Minute

// Deploy creates the workloads and any missing namespaces, and waits until every pod runs.
func Deploy(ctx context.Context, c client.Client, workloads []Workload) error {
	// A DaemonSet's pod has no other node to go to, so it must not find its own full.
	isDaemon := func(w Workload) bool { return w.Kind == DaemonSet }
	if err := deploy(ctx, c, slices.DeleteFunc(slices.Clone(workloads), func(w Workload) bool { return !isDaemon(w) })); err != nil {
		return err
	}
	return deploy(ctx, c, slices.DeleteFunc(slices.Clone(workloads), isDaemon))
}

func deploy(ctx context.Context, c client.Client, workloads []Workload) error {
	// Large pods go first, while whole nodes are still free.
	workloads = slices.SortedStableFunc(slices.Values(workloads), func(a, b Workload) int {
		return b.Resources.Requests.Cpu().Cmp(*a.Resources.Requests.Cpu())
	})
	for i := range workloads {
		w := &workloads[i]
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}}
		if err := c.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("create namespace %s: %w", w.Namespace, err)
		}
		for _, object := range w.objects() {
			if err := c.Create(ctx, object); err != nil {
				return fmt.Errorf("deploy %s: %w", w.key(), err)
			}
		}
	}

	var waitingFor string
	err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, deployTimeout, true, func(ctx context.Context) (bool, error) {
		snapshot, err := TakeSnapshot(ctx, c)
		if err != nil {
			return false, err
		}
		waitingFor = snapshot.incomplete(workloads)
		return waitingFor == "", nil
	})
	if err != nil {
		return fmt.Errorf("wait for pods (%s): %w", waitingFor, err)
	}
	return nil
}

// incomplete describes the first workload that lacks pods, or is empty.
func (s *Snapshot) incomplete(workloads []Workload) string {
	running := map[client.ObjectKey]int{}
	for i := range s.Pods {
		running[workloadKey(&s.Pods[i])]++
	}
	for i := range workloads {
		w := &workloads[i]
		if have, want := running[w.key()], w.pods(len(s.Nodes)); have < want {
			return fmt.Sprintf("%s has %d of %d running", w.key(), have, want)
		}
	}
	return ""
}
