package report

import (
	"fmt"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// KeepNamespaces is Narrow, but refuses a namespace that the run lacks: a typo would send a team an empty page.
func KeepNamespaces(d *model.Decisions, namespaces []string) error {
	for _, namespace := range namespaces {
		if !slices.ContainsFunc(d.Workloads, func(r model.Recommendation) bool { return r.Workload.Namespace == namespace }) {
			return fmt.Errorf("the latest run has no workload in namespace %q: check -n, and the collector's", namespace)
		}
	}
	Narrow(d, namespaces)
	return nil
}

// Narrow keeps only the rows of some namespaces, if any are named.
func Narrow(d *model.Decisions, namespaces []string) {
	other := func(w model.Workload) bool { return len(namespaces) > 0 && !slices.Contains(namespaces, w.Namespace) }
	d.Workloads = slices.DeleteFunc(d.Workloads, func(r model.Recommendation) bool { return other(r.Workload) })
	d.HPAs = slices.DeleteFunc(d.HPAs, func(p model.HPAPlan) bool { return other(p.Workload) })
	d.GPUs.Workloads = slices.DeleteFunc(d.GPUs.Workloads, func(p model.GPUPlan) bool { return other(p.Workload) })
}
