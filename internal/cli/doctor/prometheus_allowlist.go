package doctor

import "github.com/tare-k8s/tare/internal/model/scrape"

var stackNames = map[scrape.Stack]string{
	scrape.Prometheus:   "a scrape's relabelling or kube-state-metrics' flags",
	scrape.StateMetrics: "kube-state-metrics",
	scrape.Grafana:      "Grafana's k8s-monitoring chart",
	scrape.Azure:        "Azure Monitor",
	scrape.Google:       "Google's managed collection",
	scrape.OpenShift:    "OpenShift's monitoring",
}

// dropsMetrics reports whether a metric is absent that the cluster must have.
func dropsMetrics(v *scrape.Report) bool {
	state := v.KubeState.Value
	return state.Scraped && len(state.Missing) > 0 || len(v.MissingInputs.Value)+len(v.LimitMetrics.Value) > 0 ||
		v.StartTimes.Err == nil && v.StartTimes.Value == 0
}

// FittingStack names the allow-list to change. Where no metric is dropped, only kube-state-metrics can hold anything back.
func FittingStack(v *scrape.Report) scrape.Stack {
	if v.Stack.Value == scrape.Prometheus && !dropsMetrics(v) {
		return scrape.StateMetrics
	}
	return v.Stack.Value
}

func allowList(v *scrape.Report, hasCluster bool) Finding {
	const check = "allow-list"
	stack, state := FittingStack(v), v.KubeState.Value
	dropsKeys := !hasCluster && state.Scraped && (!state.Annotated || len(v.AbsentLabels.Value) > 0)
	// A hosted stack drops some kinds of object whole, which looks as if the cluster had none.
	mayDropObjects := !hasCluster && v.Stack.Value != scrape.Prometheus && len(state.Unseen) > 0
	if !dropsMetrics(v) && !dropsKeys && !mayDropObjects {
		return finding(OK, check, "nothing shows that an input is dropped")
	}
	fix := "`tare doctor --allow-list " + string(stack) + "` prints the settings that keep all that Tare reads."
	if stack == scrape.OpenShift {
		fix = "Its lists can't be changed. With --kubeconfig, Tare reads the inventory from Kubernetes."
	}
	return finding(Info, check, "%s may drop some of Tare's inputs", stackNames[stack]).withFix("What the checks above find absent.", fix)
}
