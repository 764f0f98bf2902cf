package source

import (
	"regexp"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
)

// exported is the prefix that a scrape without honor_labels gives a label that the target has too.
const exported = "exported_"

// clashing lists the labels that both a target and its series may have.
var clashing = list("namespace", "pod", "container", "node", "instance")

// restoreLabels gives each series its own labels back. Where a job renames a label
// on any series, the plain one is the target's on all of them, also on those whose
// own is empty: an unscheduled pod is not on the node of kube-state-metrics.
func restoreLabels(matrix prom.Matrix) {
	for _, name := range clashing {
		plain, own := prom.LabelName(name), prom.LabelName(exported+name)
		renames := map[prom.LabelValue]bool{}
		for _, series := range matrix {
			if series.Metric[own] != "" {
				renames[series.Metric[prom.JobLabel]] = true
			}
		}
		for _, series := range matrix {
			if renames[series.Metric[prom.JobLabel]] {
				series.Metric[plain] = series.Metric[own]
			}
		}
	}
}

// renamed reports whether a scrape has renamed the namespace or pod label of any series.
func renamed(matrices ...prom.Matrix) bool {
	return slices.ContainsFunc(slices.Concat(matrices...), func(series *prom.SampleStream) bool {
		return label(series, exported+"namespace") != "" || label(series, exported+"pod") != ""
	})
}

func label(series *prom.SampleStream, name string) string {
	return string(series.Metric[prom.LabelName(name)])
}

// value is the result of a query that is evaluated once.
func value(series *prom.SampleStream) float64 { return float64(series.Values[0].Value) }

func containerKey(series *prom.SampleStream) (key model.SeriesKey, ok bool) {
	key = model.SeriesKey{Namespace: label(series, "namespace"), Pod: label(series, "pod"), Container: label(series, "container")}
	return key, key.Namespace != "" && key.Pod != "" && key.Container != "" && key.Container != "POD"
}

func podKey(series *prom.SampleStream) model.SeriesKey {
	return model.SeriesKey{Namespace: label(series, "namespace"), Pod: label(series, "pod")}
}

// nameLabel is the label in which kube-state-metrics names an object of a kind.
func nameLabel(kind string) string {
	if kind == model.KindJob {
		return "job_name"
	}
	return strings.ToLower(kind)
}

// objectLabel is the label that names what a series of a metric describes.
func objectLabel(metric string) string {
	exporter, rest, _ := strings.Cut(metric, "_")
	switch kind, _, _ := strings.Cut(rest, "_"); {
	case exporter == "container":
		return "pod"
	case exporter == "kube" && kind == "job":
		return nameLabel(model.KindJob)
	case exporter == "kube":
		return kind
	}
	return "instance"
}

var (
	notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]`)
	wordBoundary   = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// sanitise spells a Kubernetes key as kube-state-metrics does.
func sanitise(key string) string {
	return strings.ToLower(wordBoundary.ReplaceAllString(notInLabelName.ReplaceAllString(key, "_"), "${1}_${2}"))
}

// containerKeys lists the containers that have a series, sorted and each once.
func containerKeys(matrix prom.Matrix) (keys []model.SeriesKey) {
	for _, series := range matrix {
		if key, ok := containerKey(series); ok {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, compareKeys)
	return slices.Compact(keys)
}
