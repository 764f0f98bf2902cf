package source

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strings"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
)

// addressesHold is the longest span for which the nodes' present addresses are taken to be those that they had.
const addressesHold = 15 * time.Minute

// nameNodes gives the names by which to find the nodes of some series, also of those that are gone. Since a new node may
// get the address of an old one, it replaces each series that has only an address with one for each node that had it.
func (s *Source) nameNodes(ctx context.Context, span model.Span, known []model.Node, matrices []prom.Matrix) (nodeNames, error) {
	names := newNodeNames(known)
	if !slices.ContainsFunc(slices.Concat(matrices...), func(series *prom.SampleStream) bool {
		_, found := names.find(series)
		return !found || span.To.Sub(span.From) > addressesHold && !names.named(series)
	}) {
		return names, nil
	}
	past, err := s.pastNodes(ctx, span)
	if err != nil {
		return nil, err
	}
	nodes, holders := slices.Clip(known), map[string]addressHolders{}
	for n, line := range past {
		if nodes = append(nodes, model.Node{Name: n.name}); n.address == "" {
			continue
		}
		if holders[n.address] == nil {
			holders[n.address] = addressHolders{}
		}
		holders[n.address][n.name] = line
	}
	names = newNodeNames(nodes)
	for i, matrix := range matrices {
		matrices[i] = nil
		for _, series := range matrix {
			if h := holders[hostOf(label(series, "instance"))]; h != nil && !names.named(series) {
				matrices[i] = append(matrices[i], h.split(series, span)...)
			} else {
				matrices[i] = append(matrices[i], series)
			}
		}
	}
	return names, nil
}

// named reports whether a series has its node's name, whole or without the domain.
func (n nodeNames) named(series *prom.SampleStream) bool {
	node, found := n.find(series)
	short, _, _ := strings.Cut(node, ".")
	return found && slices.ContainsFunc(slices.Concat(nodeLabels, hostLabels), func(name string) bool {
		host := hostOf(label(series, name))
		return host == node || host == short
	})
}

// hostOf drops the port, if there is one.
func hostOf(instance string) string {
	host, _, _ := net.SplitHostPort(instance)
	return cmp.Or(host, instance)
}

type pastNode struct{ name, address string }

// pastNodes has the minutes in which each node was there, from kube-state-metrics or else from cAdvisor.
func (s *Source) pastNodes(ctx context.Context, span model.Span) (map[pastNode]timeline, error) {
	infos, err := s.read(ctx, nodeInfo, s.eachMinute(span))
	if err != nil || len(infos) > 0 {
		return timelines(infos, span, func(series *prom.SampleStream) (pastNode, bool) {
			return pastNode{label(series, "node"), label(series, "internal_ip")}, label(series, "node") != ""
		}), err
	}
	machines, err := s.read(ctx, machineCores.as(""), s.eachMinute(span))
	return timelines(machines, span, func(series *prom.SampleStream) (pastNode, bool) {
		instance := label(series, "instance")
		if node := label(series, "node"); node != "" {
			return pastNode{node, hostOf(instance)}, true
		}
		// Prometheus' discovery of nodes gives their names as instances.
		return pastNode{name: instance}, instance != "" && instance == hostOf(instance)
	}), err
}

// addressHolders has the minutes in which each node had one address.
type addressHolders map[string]timeline

// at is empty for a minute that may be that of several nodes.
func (h addressHolders) at(minute int) (holder string) {
	for node, line := range h {
		if len(h) == 1 || line.at(minute) != absent {
			if holder != "" {
				return ""
			}
			holder = node
		}
	}
	return holder
}

// split gives each node its minutes of a series, under the label node.
func (h addressHolders) split(series *prom.SampleStream, span model.Span) (parts prom.Matrix) {
	for i, v := range minutes(series, span) {
		node := h.at(i)
		if node == "" {
			continue
		}
		if len(parts) == 0 || label(parts[len(parts)-1], "node") != node {
			parts = append(parts, &prom.SampleStream{Metric: series.Metric.Clone()})
			parts[len(parts)-1].Metric["node"] = prom.LabelValue(node)
		}
		part := parts[len(parts)-1]
		part.Values = append(part.Values, prom.SamplePair{Timestamp: prom.TimeFromUnix(span.Minute(i).Unix()), Value: prom.SampleValue(v)})
	}
	return parts
}
