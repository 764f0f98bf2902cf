package source

import (
	"context"
	"maps"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/internal/model"
)

var (
	// nodeLabels hold a node's name, so they also identify a node that is gone.
	nodeLabels = list("node", "node_name", "kubernetes_node")
	// hostLabels hold a name or address that may or may not be a node's.
	hostLabels = list("nodename", "hostname", "Hostname", "instance")
)

// meter is one exporter's way to report power. The labels that its query adds
// to those of the machine tell apart the packages or GPUs, whose watts are summed.
type meter struct {
	source string
	query  query
}

// Nodes reads the load and power of each node in each minute of a span. Its calls must not overlap.
func (s *Source) Nodes(ctx context.Context, span model.Span, known []model.Node) ([]model.NodeSample, error) {
	queries := []query{nodeLoad}
	for _, m := range slices.Concat(cpuMeters, gpuMeters) {
		queries = append(queries, m.query)
	}
	results, err := s.measureMostlyEmpty(ctx, s.eachMinute(span), queries)
	if err != nil {
		return nil, err
	}
	names, err := s.nameNodes(ctx, span, known, results)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(slices.Concat(results...), func(series *prom.SampleStream) bool { _, ok := names.find(series); return !ok }) {
		unames, err := s.read(ctx, nodeUname, s.over(model.Span{From: span.From.Add(-lookback), To: span.To}))
		if err != nil {
			return nil, err
		}
		names.learn(unames, len(known) == 0)
	}

	all := map[string][]model.NodeSample{}
	each := func(lines map[string]timeline, set func(*model.NodeSample, float64)) {
		for node, line := range lines {
			if all[node] == nil {
				all[node] = make([]model.NodeSample, len(line))
			}
			for i, v := range line {
				if sample := &all[node][i]; v != absent {
					sample.Node, sample.Minute = node, span.Minute(i)
					set(sample, v)
				}
			}
		}
	}
	each(timelines(results[0], span, names.find), func(n *model.NodeSample, v float64) { n.Load1 = &v })
	for i, m := range cpuMeters {
		each(m.watts(results[1+i], span, names), func(n *model.NodeSample, v float64) {
			if n.CPUWatts == nil {
				n.CPUWatts, n.CPUSource = &v, m.source
			}
		})
	}
	for i, m := range gpuMeters {
		each(m.watts(results[1+len(cpuMeters)+i], span, names), func(n *model.NodeSample, v float64) {
			if n.GPUWatts == nil {
				n.GPUWatts, n.GPUSource = &v, m.source
			}
		})
	}

	var out []model.NodeSample
	for _, node := range slices.Sorted(maps.Keys(all)) {
		out = append(out, slices.DeleteFunc(all[node], func(n model.NodeSample) bool { return n.Node == "" })...)
	}
	return out, nil
}

// measureMostlyEmpty measures the same queries each time, of which a cluster
// answers few. One query stands for all that were empty, for as long as it is empty too.
func (s *Source) measureMostlyEmpty(ctx context.Context, in scope, queries []query) ([]prom.Matrix, error) {
	var skipped []int
	if len(s.emptyNodeQueries) > 1 {
		var empty []query
		for _, i := range s.emptyNodeQueries {
			empty = append(empty, queries[i])
		}
		found, err := s.read(ctx, anyOfThem(empty), in)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			skipped = s.emptyNodeQueries
		}
	}
	results := make([]prom.Matrix, len(queries))
	g, ctx := errgroup.WithContext(ctx)
	for i, q := range queries {
		if !slices.Contains(skipped, i) {
			g.Go(func() (err error) {
				results[i], err = s.measure(ctx, q, in)
				return err
			})
		}
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	s.emptyNodeQueries = nil
	for i, result := range results {
		if len(result) == 0 {
			s.emptyNodeQueries = append(s.emptyNodeQueries, i)
		}
	}
	return results, nil
}

func (m meter) watts(matrix prom.Matrix, span model.Span, names nodeNames) map[string]timeline {
	const separator = "\x00"
	parts := timelines(matrix, span, func(series *prom.SampleStream) (string, bool) {
		key, ok := names.find(series)
		for _, name := range m.query.by[len(nodeLabels)+len(hostLabels):] {
			key += separator + label(series, name)
		}
		return key, ok
	})
	totals := map[string]timeline{}
	// Sorted, because a sum of floats depends on its order.
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		node, _, _ := strings.Cut(key, separator)
		if totals[node] == nil {
			totals[node] = parts[key]
			continue
		}
		for i, v := range parts[key] {
			if v != absent {
				totals[node][i] = max(totals[node][i], 0) + v
			}
		}
	}
	return totals
}

// nodeNames finds a node by any of its names, addresses or exporters' instances.
type nodeNames map[string]string

func newNodeNames(nodes []model.Node) nodeNames {
	names := nodeNames{}
	alias := func(alias, node string) {
		if other, taken := names[alias]; taken && other != node {
			node = ""
		}
		names[alias] = node
	}
	for _, n := range nodes {
		short, _, _ := strings.Cut(n.Name, ".")
		alias(short, n.Name)
		for _, address := range n.Addresses {
			alias(address, n.Name)
		}
	}
	for _, n := range nodes {
		names[n.Name] = n.Name
	}
	delete(names, "")
	return names
}

// learn adds node_exporter's instances. Unless trust is set, a machine that isn't a known node is left out.
func (n nodeNames) learn(unames prom.Matrix, trust bool) {
	for _, series := range unames {
		node, ok := n.find(series)
		if !ok && trust {
			node = label(series, "nodename")
		}
		if instance := label(series, "instance"); node != "" && instance != "" {
			n[instance] = node
		}
	}
}

func (n nodeNames) find(series *prom.SampleStream) (string, bool) {
	for _, name := range nodeLabels {
		if node := label(series, name); n[node] != "" {
			return n[node], true
		}
	}
	for _, name := range nodeLabels {
		if node := label(series, name); node != "" {
			return node, true
		}
	}
	for _, name := range hostLabels {
		for _, alias := range list(label(series, name), hostOf(label(series, name))) {
			if n[alias] != "" {
				return n[alias], true
			}
		}
	}
	return "", false
}
