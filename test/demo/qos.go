package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
)

const qosConfigMap = "qos-policies"

// showQoS gives the batch pods a window that covers now, and then moves it into the past.
func (s *stack) showQoS(ctx context.Context) error {
	policies := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: batchNamespace, Name: qosConfigMap}}
	if err := s.create(ctx, policies); err != nil {
		return err
	}
	const clockTime = "15:04"
	now := time.Now().UTC()
	fmt.Fprint(&s.results, "Time-based QoS: those pods inside a policy's window, and after it.\n\n")
	table := newTable(&s.results)
	fmt.Fprintf(table, "WINDOW (UTC)\t%s\n", model.KeyQoSLevel)
	for _, want := range []struct {
		end   time.Duration
		level string
	}{{6 * time.Hour, "BE"}, {-time.Hour, ""}} {
		start, end := now.Add(-6*time.Hour).Format(clockTime), now.Add(want.end).Format(clockTime)
		step("Setting the QoS window of %s/render to %s-%s UTC", batchNamespace, start, end)
		policies.Data = map[string]string{"config.yaml": fmt.Sprintf(`globalConfig:
  timeBasedQoSPolicies:
    - {name: render-yields, startTime: %q, endTime: %q, targetQoSLevel: -1, selector: {matchLabels: {app: render}}}
`, start, end)}
		if err := s.kube.Client.Update(ctx, policies); err != nil {
			return fmt.Errorf("write the QoS policies: %w", err)
		}
		pods, err := s.awaitBatch(ctx, fmt.Sprintf("have the QoS level %q", want.level), func(pods []corev1.Pod) bool {
			return !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Annotations[model.KeyQoSLevel] != want.level })
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%s-%s, at %s\t%s on %d pods\n", start, end, now.Format(clockTime), cmp.Or(pods[0].Annotations[model.KeyQoSLevel], "none"), len(pods))
	}
	fmt.Fprint(table, "\nSimulated pods have no cgroups to suppress: `make test-e2e` shows that on a real kubelet.\n\n")
	return table.Flush()
}

// awaitBatch returns the batch namespace's pods once there are some, and they are as wanted.
func (s *stack) awaitBatch(ctx context.Context, what string, holds func([]corev1.Pod) bool) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := s.await(ctx, resizeTimeout, func() (string, error) {
		if err := s.kube.Client.List(ctx, &pods, client.InNamespace(batchNamespace)); err != nil || len(pods.Items) == 0 || !holds(pods.Items) {
			return "the pods in namespace " + batchNamespace + " to " + what, err
		}
		return "", nil
	})
	return pods.Items, err
}
