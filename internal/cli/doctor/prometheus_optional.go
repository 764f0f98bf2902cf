package doctor

import (
	"strings"

	"github.com/tare-k8s/tare/internal/cli/words"
	"github.com/tare-k8s/tare/internal/model/scrape"
)

func duplicates(containers int) Finding {
	if containers > 0 {
		return finding(Info, "duplicates", "several series for %s", words.Counted(containers, "container")).
			withFix("Only speed: each counts once, by its maximum.", "Scrape cAdvisor in one job, and deduplicate an HA pair.")
	}
	return finding(OK, "duplicates", "each container is scraped once")
}

func pressure(v *scrape.Report) Finding {
	p := v.PSI.Value
	nodes := words.Counted(p.Measured+p.Zero+p.Absent, "node")
	if p.Zero+p.Absent == 0 {
		return finding(OK, "psi", "CPU pressure is measured on %s", nodes)
	}
	var fixes []string
	if p.Absent > 0 {
		fixes = append(fixes, "Where absent: use Kubernetes 1.34 or the KubeletPSI gate, and keep container_pressure_cpu_waiting_seconds_total.")
	}
	if p.Zero > 0 {
		fixes = append(fixes, "Where always 0: boot with cgroup v2 and psi=1.")
	}
	return finding(Warn, "psi", "of %s, CPU pressure is measured on %d, always 0 on %d, and absent on %d", nodes, p.Measured, p.Zero, p.Absent).
		withFix("Without it, a container that waits for CPU is sized by what it got, not by what it wanted.", strings.Join(fixes, " "))
}

func startTimes(series int) Finding {
	if series == 0 {
		return finding(Info, "start times", "no container_start_time_seconds").
			withFix("A start-up burst shorter than two scrapes may go unseen.", "Let no relabelling drop this metric.")
	}
	return finding(OK, "start times", "container_start_time_seconds is present")
}

// stateUses says what the collector takes from each metric of kube-state-metrics.
var stateUses = map[string]string{
	"kube_pod_info":                            "pods' nodes",
	"kube_pod_owner":                           "pods' owners",
	"kube_replicaset_owner":                    "Deployments, and so history across rollouts",
	"kube_pod_status_phase":                    "which pods have finished",
	"kube_pod_container_info":                  "images",
	"kube_pod_container_resource_requests":     "current requests, and so savings",
	"kube_pod_container_resource_limits":       "current limits, and so which pods are Guaranteed",
	"kube_pod_container_status_restarts_total": "repeated OOM kills",
	"kube_node_info":                           "nodes' versions and addresses",
	"kube_node_status_allocatable":             "the room on nodes",
}

func stateMetrics(v *scrape.Report, hasCluster bool) Finding {
	const check = "kube-state-metrics"
	s := v.KubeState.Value
	switch {
	case len(s.Missing) == 0 && s.Renamed:
		return finding(OK, check, "present, with exported_ labels, which Tare restores")
	case len(s.Missing) == 0:
		return finding(OK, check, "present")
	case !s.Scraped && hasCluster:
		return finding(Warn, check, "absent").
			withFix("Pods that are already gone have no owner, so their usage and OOM kills don't count for their workloads.", "Install and scrape kube-state-metrics.")
	case !s.Scraped:
		return finding(Warn, check, "absent").
			withFix("Pods have no owner, node or current request, so there are no workloads and no savings.", "Install and scrape kube-state-metrics, or pass --kubeconfig.")
	}
	lost := "Unknown: "
	if hasCluster {
		lost = "Known only from Kubernetes, as it is now: "
	}
	return finding(Warn, check, "no %s", strings.Join(s.Missing, ", ")).
		withFix(lost+usesOf(s.Missing, stateUses)+".", "Check its --resources and --metric-allowlist, and the scrape's relabelling.")
}

func nodeLoad(v *scrape.Report, tainting bool) Finding {
	const check = "node load"
	m, lost := v.Nodes.Value, "Only --load-taint needs it, and that is off."
	if tainting {
		lost = "--load-taint taints no node."
	}
	switch {
	case m.Load > 0:
		return finding(OK, check, "node_load1 for %s", words.Counted(m.Load, "node"))
	case m.HasLoad:
		// The collector may still match it, by the addresses that Kubernetes gives.
		return finding(either(tainting, Warn, Info), check, "node_load1 is present, but nothing in Prometheus says of which nodes").
			withFix(lost, "Give node_exporter's series a node label, or keep node_uname_info.")
	}
	return finding(either(tainting, Fail, Info), check, "no node_load1").withFix(lost, "Run and scrape node_exporter on each node.")
}

func power(v *scrape.Report, capping bool) Finding {
	m := v.Nodes.Value
	if m.Power > 0 {
		return finding(OK, "power", "watts for %s, from %s", words.Counted(m.Power, "node"), strings.Join(m.Meters, ", "))
	}
	return finding(either(capping, Warn, Info), "power", "no node reports watts").
		withFix("No measured watts in the views. Sizing doesn't need them.", "Scrape `tare agent`, Kepler, DCGM or node_exporter's RAPL collector.")
}
