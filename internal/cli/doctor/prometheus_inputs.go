package doctor

import (
	"strings"

	"github.com/tare-k8s/tare/internal/cli/words"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/model/scrape"
)

func containerLabel(nodes int) Finding {
	const check = "container label"
	if nodes > 0 {
		return finding(Warn, check, "on %s, cAdvisor's series name pods but have no container label", words.Counted(nodes, "node")).
			withFix("The pods there get no size.", "Let no relabelling drop the label. With cri-dockerd, change to containerd or scrape a cAdvisor of your own.")
	}
	return finding(OK, check, "no node lacks it")
}

func zeroReadings(containers int) Finding {
	const check = "zero readings"
	if containers > 0 {
		return finding(Warn, check, "container_memory_working_set_bytes is 0 for %s", words.Counted(containers, "container")).
			withFix("That counts as a gap, so a container that always reads 0 gets no size.", "cAdvisor can't see into a sandbox such as gVisor: size those pods by hand.")
	}
	return finding(OK, check, "no container reads 0 bytes")
}

// limitUses says what the collector takes from each of cAdvisor's optional metrics.
var limitUses = map[string]string{
	"container_cpu_cfs_throttled_periods_total": "how often a CPU limit is hit",
	"container_memory_rss":                      "how much memory can't be reclaimed, unless container_memory_cache is kept",
	"container_oom_events_total":                "OOM kills that restart no container",
}

func usesOf(metrics []string, uses map[string]string) string {
	listed := make([]string, len(metrics))
	for i, metric := range metrics {
		listed[i] = uses[metric]
	}
	return strings.Join(listed, "; ")
}

func limitMetrics(absent []string) Finding {
	const check = "limit use"
	if len(absent) == 0 {
		return finding(OK, check, "throttling, RSS and OOM events are present")
	}
	return finding(Info, check, "no %s", strings.Join(absent, ", ")).
		withFix("Unknown: "+usesOf(absent, limitUses)+".", "Let no relabelling drop these metrics, or container_cpu_cfs_periods_total.")
}

// missingInputs takes what is known to be missing, and the absent metrics of objects that the cluster may not have.
func missingInputs(missing, unseen []string, hasCluster bool) Finding {
	const (
		check = "missing inputs"
		keep  = "Keep these metrics in kube-state-metrics' --metric-allowlist and in the scrape's relabelling"
	)
	status, lost, fix := Warn, "What they would protect is left as it is.", keep+", or pass --kubeconfig."
	if hasCluster {
		status, lost, fix = Info, "Kubernetes tells the present state, but pods that are gone may not count for their workloads.", keep+"."
	}
	switch {
	case len(missing) > 0:
		return finding(status, check, "%s", strings.Join(missing, "; ")).withFix(lost, fix)
	case len(unseen) > 0:
		if !hasCluster {
			lost = "Nothing, if the cluster has no such objects. If the metrics are dropped, the advice doesn't heed them."
		}
		return finding(Info, check, "no %s", strings.Join(unseen, ", ")).withFix(lost, fix)
	}
	return finding(OK, check, "Jobs' owners, HPAs, LimitRanges and quotas are exported")
}

func annotations(exported bool) Finding {
	const check = "annotations"
	if exported {
		return finding(OK, check, "kube_pod_annotations is present")
	}
	return finding(Info, check, "no kube_pod_annotations").withFix(
		"The advice doesn't heed annotations such as "+model.KeyMode+". The applier reads them from Kubernetes before it changes a pod.",
		"Pass --kubeconfig, or list Tare's keys in kube-state-metrics' --metric-annotations-allowlist.")
}

func chosenLabels(absent []string) Finding {
	const check = "labels"
	if len(absent) == 0 {
		return finding(OK, check, "each chosen label is exported")
	}
	return finding(Warn, check, "no pod, workload or namespace shows %s", strings.Join(absent, ", ")).
		withFix("Nothing can be shown or grouped by it.", "Check the spelling, and give kube-state-metrics "+scrape.AllowList(strings.Join(absent, ","))+".")
}
