package reading

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tare-k8s/tare/test/testenv"
)

var stateTarget = with("job", "kube-state-metrics", "instance", "kube-state-metrics:8080")

// stateSeries is what kube-state-metrics shows of a pod.
func (d deployment) stateSeries(namespace string, p pod) []testenv.Series {
	ofPod := append(with("namespace", namespace, "pod", p.name, "uid", fmt.Sprintf("%032x", p.seed)), stateTarget...)
	app := with("container", "app")
	always := constant(p.from, p.to, 1)
	present := func(v float64) []testenv.Point { return constant(later(p.from, stateFrom), p.to, v) }
	all := []testenv.Series{
		series("kube_pod_info", always, ofPod, with("node", p.node, "created_by_kind", "ReplicaSet", "created_by_name", p.replicaSet)),
		series("kube_pod_owner", always, ofPod, with("owner_kind", "ReplicaSet", "owner_name", p.replicaSet, "owner_is_controller", "true")),
		series("kube_pod_created", present(float64(p.from.Unix())), ofPod),
		series("kube_pod_status_phase", present(1), ofPod, with("phase", "Running")),
		series("kube_pod_status_qos_class", present(1), ofPod, with("qos_class", "Burstable")),
		series("kube_pod_status_ready", present(1), ofPod, with("condition", "true")),
		series("kube_pod_status_ready_time", present(float64(p.from.Unix())), ofPod),
		series("kube_pod_container_info", present(1), ofPod, app, with("image", "example.com/"+d.name+":1")),
		series("kube_pod_container_resource_requests", present(math.Ceil(4*d.cores)), ofPod, app, with("resource", "cpu")),
		series("kube_pod_container_resource_requests", present(math.Ceil(2*d.bytes)), ofPod, app, with("resource", "memory")),
	}
	limit, restarts := present(math.Ceil(3*d.bytes)), present(0)
	if !p.killed.IsZero() {
		limit, restarts = constant(p.from, p.to, math.Ceil(3*d.bytes)), append(constant(p.from, p.killed, 0), constant(p.killed, p.to, 1)...)
		all = append(all,
			series("kube_pod_container_status_last_terminated_reason", constant(p.killed, p.to, 1), ofPod, app, with("reason", "OOMKilled")),
			series("kube_pod_container_status_last_terminated_timestamp", constant(p.killed, p.to, float64(p.killed.Unix())), ofPod, app))
	}
	all = append(all,
		series("kube_pod_container_resource_limits", limit, ofPod, app, with("resource", "memory")),
		series("kube_pod_container_status_restarts_total", restarts, ofPod, app))
	if d.firstOfSet(p) {
		all = append(all, series("kube_replicaset_owner", always, stateTarget,
			with("namespace", namespace, "replicaset", p.replicaSet, "owner_kind", "Deployment", "owner_name", d.name, "owner_is_controller", "true")))
	}
	return all
}

func (d deployment) firstOfSet(p pod) bool {
	for _, other := range d.pods {
		if other.replicaSet == p.replicaSet {
			return other.name == p.name
		}
	}
	return false
}

func (c cluster) nodeSeries() (all []testenv.Series) {
	random := rand.New(rand.NewPCG(8, 3))
	for i := range c.nodes {
		node, joules := with("node", nodeName(i)), 0.0
		exporter := with("job", "node-exporter", "instance", nodeName(i)+":9100")
		all = append(all,
			series("kube_node_info", constant(stateFrom, last, 1), stateTarget, node, with("kubelet_version", "v1.34.3")),
			series("kube_node_status_allocatable", constant(stateFrom, last, 64), stateTarget, node, with("resource", "cpu")),
			series("kube_node_status_allocatable", constant(stateFrom, last, 128<<30), stateTarget, node, with("resource", "memory")),
			series("node_load1", scraped(first, last, scrapeInterval, func(time.Time) float64 { return float64(random.IntN(1600)) / 100 }), exporter),
			series("node_rapl_package_joules_total", scraped(first, last, scrapeInterval, func(time.Time) float64 {
				joules += (100 + 80*random.Float64()) * scrapeInterval.Seconds()
				return joules
			}), exporter, with("index", "0")))
	}
	return all
}
