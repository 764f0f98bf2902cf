package sim

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

var kubeStateTarget = labels.Set{"job": "kube-state-metrics", "instance": "kube-state-metrics:8080"}

func (e *Exporter) kubeStateMetrics(b *batch, snapshot *Snapshot) {
	for i := range snapshot.Nodes {
		addNode(b, &snapshot.Nodes[i])
	}
	for i := range snapshot.Pods {
		pod := &snapshot.Pods[i]
		l := labels.Merge(kubeStateTarget, labels.Set{"namespace": pod.Namespace, "pod": pod.Name, "uid": string(pod.UID)})
		addPod(b, l, pod)
		if e.lifecycle {
			addLifecycle(b, l, pod)
		}
	}
	for i := range snapshot.ReplicaSets {
		set := &snapshot.ReplicaSets[i]
		addOwner(b, "kube_replicaset_owner", labels.Merge(kubeStateTarget, labels.Set{"namespace": set.Namespace, "replicaset": set.Name}), set)
	}
	for i := range snapshot.HPAs {
		addHPA(b, &snapshot.HPAs[i])
	}
	for i := range snapshot.Quotas {
		addQuota(b, &snapshot.Quotas[i])
	}
}

// addNode exports every label, as --metric-labels-allowlist=nodes=[*] does.
func addNode(b *batch, node *corev1.Node) {
	l, exported := labels.Merge(kubeStateTarget, labels.Set{"node": node.Name}), labels.Set{}
	b.addConstant("kube_node_info", labels.Merge(l, labels.Set{"kubelet_version": node.Status.NodeInfo.KubeletVersion, "internal_ip": internalIP(node)}), 1)
	addResources(b, "kube_node_status_allocatable", l, node.Status.Allocatable)
	addResources(b, "kube_node_status_capacity", l, node.Status.Capacity)
	for key, value := range node.Labels {
		exported["label_"+snakeCase(sanitised(key))] = value
	}
	b.addConstant("kube_node_labels", labels.Merge(l, exported), 1)
	for _, taint := range node.Spec.Taints {
		b.addConstant("kube_node_spec_taint", labels.Merge(l, labels.Set{"key": taint.Key, "value": taint.Value, "effect": string(taint.Effect)}), 1)
	}
}

var (
	notInLabelNames = regexp.MustCompile(`\W`)
	camelHump       = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

func sanitised(name string) string { return notInLabelNames.ReplaceAllString(name, "_") }
func snakeCase(name string) string {
	return strings.ToLower(camelHump.ReplaceAllString(name, "${1}_$2"))
}

func addPod(b *batch, l labels.Set, pod *corev1.Pod) {
	info := labels.Merge(l, labels.Set{"node": pod.Spec.NodeName})
	if owner := metav1.GetControllerOf(pod); owner != nil {
		info["created_by_kind"], info["created_by_name"] = owner.Kind, owner.Name
	}
	b.addConstant("kube_pod_info", info, 1)
	b.addConstant("kube_pod_status_phase", labels.Merge(l, labels.Set{"phase": string(pod.Status.Phase)}), 1)
	b.addConstant("kube_pod_status_qos_class", labels.Merge(l, labels.Set{"qos_class": string(pod.Status.QOSClass)}), 1)
	addOwner(b, "kube_pod_owner", l, pod)
	if started := pod.Status.StartTime; started != nil {
		// The start time can be backdated to agree with the history. The creation time can't.
		b.addConstant("kube_pod_created", l, float64(started.Unix()))
	}
	for _, t := range pod.Spec.Tolerations {
		described := labels.Set{"key": t.Key, "operator": string(t.Operator), "value": t.Value, "effect": string(t.Effect)}
		if t.TolerationSeconds != nil {
			described["toleration_seconds"] = strconv.FormatInt(*t.TolerationSeconds, 10)
		}
		b.addConstant("kube_pod_tolerations", labels.Merge(l, described), 1)
	}
	for i := range pod.Spec.Containers {
		addContainer(b, "kube_pod_container", l, pod.Spec.NodeName, &pod.Spec.Containers[i])
	}
	for i := range pod.Spec.InitContainers {
		addContainer(b, "kube_pod_init_container", l, pod.Spec.NodeName, &pod.Spec.InitContainers[i])
	}
}

func addContainer(b *batch, prefix string, pod labels.Set, node string, c *corev1.Container) {
	l := labels.Merge(pod, labels.Set{"container": c.Name})
	info := labels.Merge(l, labels.Set{"image": c.Image, "image_spec": c.Image})
	if c.RestartPolicy != nil {
		info["restart_policy"] = string(*c.RestartPolicy)
		b.addConstant(prefix+"_status_running", l, 1)
	}
	b.addConstant(prefix+"_info", info, 1)
	l["node"] = node
	addResources(b, prefix+"_resource_requests", l, c.Resources.Requests)
	addResources(b, prefix+"_resource_limits", l, c.Resources.Limits)
}

func addLifecycle(b *batch, l labels.Set, pod *corev1.Pod) {
	b.addConstant("kube_pod_status_ready", labels.Merge(l, labels.Set{"condition": "true"}), 1)
	b.addConstant("kube_pod_status_ready_time", l, float64(pod.Status.StartTime.Unix()))
	for _, status := range pod.Status.ContainerStatuses {
		container := labels.Merge(l, labels.Set{"container": status.Name})
		b.addConstant("kube_pod_container_status_restarts_total", container, float64(status.RestartCount))
		if ended := status.LastTerminationState.Terminated; ended != nil {
			b.addConstant("kube_pod_container_status_last_terminated_reason", labels.Merge(container, labels.Set{"reason": ended.Reason}), 1)
			b.addConstant("kube_pod_container_status_last_terminated_timestamp", container, float64(ended.FinishedAt.Unix()))
		}
	}
}

// units leaves out the resources that are counted, such as pods and GPUs.
var units = map[corev1.ResourceName]string{corev1.ResourceCPU: "core", corev1.ResourceMemory: "byte", corev1.ResourceEphemeralStorage: "byte"}

func addResources(b *batch, name string, l labels.Set, list corev1.ResourceList) {
	for resource, amount := range list {
		described := labels.Set{"resource": sanitised(string(resource)), "unit": cmp.Or(units[resource], "integer")}
		if strings.HasPrefix(string(resource), corev1.ResourceHugePagesPrefix) {
			described["unit"] = "byte"
		}
		b.addConstant(name, labels.Merge(l, described), float64(amount.MilliValue())/1000)
	}
}

func addOwner(b *batch, name string, l labels.Set, object metav1.Object) {
	if len(object.GetOwnerReferences()) == 0 {
		b.addConstant(name, l, 1)
	}
	for _, owner := range object.GetOwnerReferences() {
		controls := strconv.FormatBool(owner.Controller != nil && *owner.Controller)
		b.addConstant(name, labels.Merge(l, labels.Set{"owner_kind": owner.Kind, "owner_name": owner.Name, "owner_is_controller": controls}), 1)
	}
}

func addQuota(b *batch, quota *corev1.ResourceQuota) {
	l := labels.Merge(kubeStateTarget, labels.Set{"namespace": quota.Namespace, "resourcequota": quota.Name})
	for kind, list := range map[string]corev1.ResourceList{"hard": quota.Status.Hard, "used": quota.Status.Used} {
		for resource, amount := range list {
			b.addConstant("kube_resourcequota", labels.Merge(l, labels.Set{"resource": string(resource), "type": kind}), float64(amount.MilliValue())/1000)
		}
	}
}

func addHPA(b *batch, hpa *autoscalingv2.HorizontalPodAutoscaler) {
	l, target := labels.Merge(kubeStateTarget, labels.Set{"namespace": hpa.Namespace, "horizontalpodautoscaler": hpa.Name}), hpa.Spec.ScaleTargetRef
	b.addConstant("kube_horizontalpodautoscaler_info", labels.Merge(l, labels.Set{
		"scaletargetref_api_version": target.APIVersion, "scaletargetref_kind": target.Kind, "scaletargetref_name": target.Name,
	}), 1)
	b.addConstant("kube_horizontalpodautoscaler_spec_min_replicas", l, float64(*hpa.Spec.MinReplicas))
	b.addConstant("kube_horizontalpodautoscaler_spec_max_replicas", l, float64(hpa.Spec.MaxReplicas))
	b.addConstant("kube_horizontalpodautoscaler_status_current_replicas", l, float64(max(hpa.Status.CurrentReplicas, *hpa.Spec.MinReplicas)))
	for _, metric := range hpa.Spec.Metrics {
		switch {
		case metric.Resource != nil:
			addTarget(b, labels.Merge(l, labels.Set{"metric_name": string(metric.Resource.Name)}), metric.Resource.Target)
		case metric.ContainerResource != nil:
			r := metric.ContainerResource
			addTarget(b, labels.Merge(l, labels.Set{"metric_name": string(r.Name), "container": r.Container}), r.Target)
		case metric.External != nil:
			addTarget(b, labels.Merge(l, labels.Set{"metric_name": metric.External.Metric.Name}), metric.External.Target)
		}
	}
}

func addTarget(b *batch, l labels.Set, target autoscalingv2.MetricTarget) {
	add := func(kind string, value float64) {
		b.addConstant("kube_horizontalpodautoscaler_spec_target_metric", labels.Merge(l, labels.Set{"metric_target_type": kind}), value)
	}
	if target.AverageUtilization != nil {
		add("utilization", float64(*target.AverageUtilization))
	}
	if target.AverageValue != nil {
		add("average", float64(target.AverageValue.MilliValue())/1000)
	}
	if target.Value != nil {
		add("value", float64(target.Value.MilliValue())/1000)
	}
}
