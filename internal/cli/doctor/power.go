package doctor

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/cli/words"
	"github.com/tare-k8s/tare/internal/kube"
)

const (
	checkCaps    = "power caps"
	checkWaiting = "performance pods"
)

// power also looks where the settings don't mention it, if the cluster has twins.
func (c *Cluster) power(ctx context.Context) []Finding {
	var twins v1alpha1.NodeTwinList
	text, err := c.client.CoreV1().RESTClient().Get().AbsPath("apis", v1alpha1.GroupVersion.String(), "nodetwins").
		SetHeader("Accept", "application/json").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(text, &twins)
	}
	if apierrors.IsNotFound(err) || !c.config.Power.Enabled && len(twins.Items) == 0 {
		return nil
	}
	caps := unless(err, blockedCaps(twins.Items))
	pods, err := c.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=,status.phase=Pending"})
	if err != nil {
		return []Finding{caps, unknown(checkWaiting, err)}
	}
	return []Finding{caps, waitingPods(pods.Items, c.config.Power.ProfileLabel)}
}

func blockedCaps(twins []v1alpha1.NodeTwin) Finding {
	var nodes []string
	for i := range twins {
		twin := &twins[i]
		if why := kube.WhyUncapped(twin); why != "" {
			nodes = append(nodes, twin.Spec.NodeName+" ("+why+")")
		}
	}
	if len(nodes) == 0 {
		return finding(OK, checkCaps, "none is blocked, on %s", words.Counted(len(twins), "node"))
	}
	return finding(Warn, checkCaps, "blocked on %s: %s", words.Counted(len(nodes), "node"), some(nodes)).
		withFix("What is blocked runs at full power, and counts so against a power budget.",
			"Run `tare agent inspect` on the node. Once it is mended, delete its NodeTwin to have the cap tried again.")
}

func waitingPods(pods []corev1.Pod, profileLabel string) Finding {
	var names []string
	for i := range pods {
		if pod := &pods[i]; kube.Sensitive(pod, profileLabel) && len(pod.Spec.SchedulingGates) == 0 {
			names = append(names, pod.Namespace+"/"+pod.Name)
		}
	}
	if len(names) == 0 {
		return finding(OK, checkWaiting, "none is Pending")
	}
	slices.Sort(names)
	return finding(Warn, checkWaiting, "%s Pending without a node: %s", words.Counted(len(names), "pod"), some(names)).
		withFix("They can't use eco or draining nodes.", "See their Events and the view tare.power_plan. Raise --power-static-fraction, or use queue_aware_v1 with a lower --power-queue-pods-per-node.")
}
