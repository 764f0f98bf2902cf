package source

import (
	"context"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// Unlabelled counts the nodes on which cAdvisor names the cgroups of pods and of no container, as with cri-dockerd.
func (s *Source) Unlabelled(ctx context.Context, at time.Time) (int, error) {
	s.unlabelled = 0
	pods, err := s.readAnyCluster(ctx, podCgroupsByNode, s.at(at))
	if err != nil || len(pods) == 0 {
		return 0, err
	}
	containers, err := s.readAnyCluster(ctx, containersByNode, s.at(at))
	if err != nil {
		return 0, err
	}
	nodes := highestByNode(pods)
	for node := range highestByNode(containers) {
		delete(nodes, node)
	}
	s.unlabelled = len(nodes)
	return s.unlabelled, nil
}

// MeasuredAnywhere marks the minutes of a span in which the cluster's usage was scraped, whatever namespaces are chosen.
// To spare the server it goes by a few containers, so it may miss some minutes.
func (s *Source) MeasuredAnywhere(ctx context.Context, span model.Span) ([]bool, error) {
	measured := make([]bool, span.Minutes())
	keys, ownLabels, err := s.longRunning(ctx, span.To, nil)
	if err != nil || len(keys) == 0 {
		return measured, err
	}
	matrix, err := s.readAnyCluster(ctx, memoryUsage, s.eachMinute(span).of(keys, ownLabels))
	for _, series := range matrix {
		for i := range minutes(series, span) {
			measured[i] = true
		}
	}
	return measured, err
}

// Unexported tells what kube-state-metrics shows for no pod of the cluster, if it is scraped. sizes has a text for
// requests and one for limits. That no pod has any is unlikely, but possible, so this alone holds nothing back.
func (s *Source) Unexported(ctx context.Context, at time.Time) (sizes []string, annotations bool, err error) {
	absent, err := s.absent(ctx, at, podInfo, containerRequests, containerLimits, podAnnotations)
	lacks := func(q query) bool { return slices.Contains(absent, q.metrics[0]) }
	if err != nil || lacks(podInfo) {
		return nil, false, err
	}
	if lacks(containerRequests) {
		sizes = append(sizes, noRequests)
	}
	if lacks(containerLimits) {
		sizes = append(sizes, noLimits)
	}
	return sizes, lacks(podAnnotations), nil
}

// HasKey reports whether kube-state-metrics showed a label or annotation on any pod, owner or namespace during a span. It reads only the index.
func (s *Source) HasKey(ctx context.Context, key string, span model.Span) (bool, error) {
	var selectors []string
	for _, kind := range labelCarriers {
		selectors = append(selectors, s.selectors(metaOf(kind, nil), s.over(span))...)
	}
	for _, prefix := range list("label_", "annotation_") {
		if values, err := s.client.LabelValues(ctx, prefix+sanitise(key), selectors, span.From, span.To); err != nil || len(values) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
