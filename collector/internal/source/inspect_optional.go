package source

import (
	"cmp"
	"context"
	"slices"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/model/scrape"
)

func (s *Source) pressure(ctx context.Context, at time.Time) (p scrape.PSI, err error) {
	usage, err := s.readAnyCluster(ctx, cpuByNode, s.at(at))
	if err != nil {
		return p, err
	}
	waits, err := s.readAnyCluster(ctx, pressureByNode, s.at(at))
	waited := highestByNode(waits)
	for node := range highestByNode(usage) {
		switch seconds, ok := waited[node]; {
		case !ok:
			p.Absent++
		case seconds > 0:
			p.Measured++
		default:
			p.Zero++
		}
	}
	return p, err
}

func highestByNode(matrix prom.Matrix) map[string]float64 {
	highest := map[string]float64{}
	for _, series := range matrix {
		node := cmp.Or(label(series, "node"), label(series, "instance"))
		highest[node] = max(highest[node], value(series))
	}
	return highest
}

// absent names the metrics of which the whole cluster has no series.
func (s *Source) absent(ctx context.Context, at time.Time, queries ...query) (metrics []string, err error) {
	for _, q := range queries {
		found, err := s.exists(ctx, q, at)
		if err != nil {
			return nil, err
		}
		if !found {
			metrics = append(metrics, q.metrics[0])
		}
	}
	return metrics, nil
}

func (s *Source) state(ctx context.Context, at time.Time) (state scrape.KubeState, err error) {
	if state.Missing, err = s.absent(ctx, at, requiredState...); err != nil {
		return state, err
	}
	if state.Scraped = len(state.Missing) < len(requiredState); !state.Scraped {
		return state, nil
	}
	if state.Unseen, err = s.absent(ctx, at, optionalState...); err != nil {
		return state, err
	}
	if state.Annotated, err = s.exists(ctx, podAnnotations, at); err != nil {
		return state, err
	}
	renamed, err := s.count(ctx, renamedCount, at)
	state.Renamed = renamed > 0
	return state, err
}

// machines reads one minute as the collector would, with the nodes that kube-state-metrics knows.
func (s *Source) machines(ctx context.Context, at time.Time) (m scrape.Nodes, err error) {
	if m.HasLoad, err = s.exists(ctx, nodeLoad, at); err != nil {
		return m, err
	}
	infos, err := s.readAnyCluster(ctx, nodeInfo, s.at(at))
	if err != nil {
		return m, err
	}
	var known []model.Node
	for _, series := range infos {
		known = append(known, model.Node{Name: label(series, "node"), Addresses: list(label(series, "internal_ip"))})
	}
	samples, err := s.Nodes(ctx, model.Span{From: at.Add(-time.Minute), To: at}, known)
	for _, sample := range samples {
		if sample.Load1 != nil {
			m.Load++
		}
		if sample.CPUWatts != nil || sample.GPUWatts != nil {
			m.Power++
			m.Meters = append(m.Meters, cmp.Or(sample.CPUSource, sample.GPUSource), cmp.Or(sample.GPUSource, sample.CPUSource))
		}
	}
	slices.Sort(m.Meters)
	m.Meters = slices.Compact(m.Meters)
	return m, err
}
