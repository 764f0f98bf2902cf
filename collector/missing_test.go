package collector_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/test/testenv"
)

// fullState is a namespace of which kube-state-metrics shows everything, as "metric labels".
var fullState = []string{
	"kube_pod_info pod=web node=n1",
	"kube_pod_owner pod=web owner_kind=ReplicaSet owner_name=web-1",
	"kube_pod_annotations pod=web",
	"kube_pod_container_info pod=web container=app",
	"kube_pod_container_resource_requests pod=web container=app resource=memory",
	"kube_pod_container_resource_limits pod=web container=app resource=memory",
	"container_spec_memory_limit_bytes pod=web container=app",
	"kube_replicaset_owner replicaset=web-1 owner_kind=Deployment owner_name=web",
	"kube_pod_info pod=run node=n1",
	"kube_pod_owner pod=run owner_kind=Job owner_name=report-1",
	"kube_job_owner job_name=report-1",
	"kube_horizontalpodautoscaler_spec_max_replicas horizontalpodautoscaler=h",
	"kube_horizontalpodautoscaler_info horizontalpodautoscaler=h scaletargetref_kind=Deployment scaletargetref_name=web",
	"kube_horizontalpodautoscaler_spec_target_metric horizontalpodautoscaler=h metric_name=cpu metric_target_type=utilization",
	"kube_resourcequota_created resourcequota=q",
	"kube_resourcequota resourcequota=q type=hard resource=requests.cpu",
	"kube_limitrange_created limitrange=l",
	"kube_limitrange limitrange=l type=Container resource=cpu constraint=min",
}

func TestDroppedMetricsAreMissingInputs(t *testing.T) {
	const hpa = "kube_horizontalpodautoscaler_"
	h, metricName := last(10*time.Minute), regexp.MustCompile(`kube_\w+`)
	// A hold is written as the metric, the target, and whether it holds CPU and memory.
	cases := map[string]struct{ held, onlyLogged []string }{
		"nothing": {},
		"kube_(resourcequota|limitrange|horizontal).*": {},
		hpa + "info":                 {held: []string{hpa + "info / [true false]"}},
		hpa + "spec_target_metric":   {held: []string{hpa + "spec_target_metric Deployment/web [true true]"}},
		hpa + "(info|spec_target.*)": {held: []string{hpa + "info / [true true]", hpa + "spec_target_metric / [true true]"}},
		"kube_job_owner":             {held: []string{"kube_job_owner Job/report-1 [true true]"}},
		"kube_replicaset_owner":      {held: []string{"kube_replicaset_owner ReplicaSet/web-1 [true true]"}},
		"kube_pod_owner":             {held: []string{"kube_pod_owner Pod/run [true true]", "kube_pod_owner Pod/web [true true]"}},
		"kube_resourcequota":         {held: []string{"kube_resourcequota / [true true]"}},
		"kube_limitrange":            {held: []string{"kube_limitrange / [true true]"}},
		".*_requests":                {held: []string{"kube_pod_container_resource_requests / [true true]"}},
		".*_limits":                  {held: []string{"kube_pod_container_resource_limits / [true true]"}},
		".*_limits|container_spec.*": {onlyLogged: []string{"kube_pod_container_resource_limits"}},
		"kube_.+_annotations":        {onlyLogged: []string{"kube_pod_annotations"}},
	}
	var all []testenv.Series
	for dropped := range cases {
		all = append(all, h.usage("pod=web dropped="+dropped, 1, mib)...)
		for _, text := range fullState {
			if metric, labels, _ := strings.Cut(text, " "); !regexp.MustCompile("^(" + dropped + ")$").MatchString(metric) {
				all = append(all, h.gauge(metric, "namespace=shop dropped="+dropped+" "+labels, 1))
			}
		}
	}
	p := prometheus(t, all)
	for dropped, c := range cases {
		t.Run(dropped, func(t *testing.T) {
			r := newRig(p.URL)
			r.Prometheus.Selector = fmt.Sprintf("dropped=%q", dropped)
			collector := r.collector(t)
			for range 2 {
				must(t, collector.Once(t.Context(), time.Time{}))
				r.clock.Step(time.Minute)
			}
			var held, logged []string
			for _, input := range r.inventory.Namespaces[0].Missing {
				held = append(held, fmt.Sprintf("%s %s/%s %v", metricName.FindString(input.Text), input.Target.Kind, input.Target.Name, input.Resources))
			}
			equal(t, "held", held, c.held)
			for line := range strings.Lines(r.log.String()) {
				if strings.Contains(line, "tare doctor") {
					logged = append(logged, metricName.FindString(line))
				}
			}
			want := slices.Compact(metricName.FindAllString(strings.Join(slices.Concat(c.held, c.onlyLogged), " "), -1))
			equal(t, "logged", logged, want)
		})
	}
}

func TestJobsThatAreGoneTellThatTheirOwnersAreMissing(t *testing.T) {
	past := scrapes{ago(time.Hour), ago(30 * time.Minute), 30 * time.Second}
	pods := slices.Concat(past.pod("pod=run", "Job/report-1"), last(time.Hour).pod("pod=db", "StatefulSet/db"))
	equal(t, "lines without the metric", newRig(prometheus(t, pods).URL).once(t).logged("no kube_job_owner"), 1)
	owner := []testenv.Series{past.owned("job", "job_name=report-1", "CronJob/report")}
	equal(t, "lines with it", newRig(prometheus(t, pods, owner).URL).once(t).logged("no kube_job_owner"), 0)
}

func TestALabelThatNothingHasIsReported(t *testing.T) {
	h, past := last(time.Hour), scrapes{ago(time.Hour), ago(30 * time.Minute), 30 * time.Second}
	p := prometheus(t, h.pod("pod=db", "StatefulSet/db"), []testenv.Series{
		h.gauge("kube_statefulset_labels", "namespace=shop statefulset=db label_tier=gold", 1),
		past.gauge("kube_job_labels", "namespace=shop job_name=run-1 label_example_com_task=export", 1),
	})
	for group, lines := range map[string]int{"example.com/task": 0, "example.com/typo": 1} {
		r := newRig(p.URL)
		r.Labels, r.GroupByLabel = []string{"tier", "team"}, group
		r.Keep = []string{"tier", "team", group}
		r.once(t)
		equal(t, "lines on --labels", r.logged("--labels names"), 1)
		equal(t, "the flag for kube-state-metrics", r.logged("--metric-labels-allowlist=pods=[team]"), 1)
		equal(t, "lines on "+group, r.logged("--group-by-label names "+group), lines)
	}
}
