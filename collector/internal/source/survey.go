package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/collector/internal/promapi"
)

// Answer is one fact about a server, or the reason why it is not known.
type Answer[T any] struct {
	Value T
	Err   error
}

// Survey is what a server has of the series that the collector reads.
type Survey struct {
	Address     string
	CPU, Memory Answer[Coverage]
	// Clusters says why the series are not those of one cluster; empty if they are.
	Clusters Answer[string]
	// Duplicated counts the containers that are scraped more than once.
	Duplicated Answer[int]
	// Interval is the longest usual time between scrapes among a few containers; 0 if none has two samples.
	Interval Answer[time.Duration]
	// Unlabelled counts the nodes that name only their pods' cgroups, and Zero the containers that read 0 bytes.
	Unlabelled, Zero Answer[int]
	// LimitMetrics lists the absent metrics that tell how near a container comes to its limits.
	LimitMetrics Answer[[]string]
	// History is the longest of the ages asked about at which there is usage; 0 if there is at none.
	History    Answer[time.Duration]
	StartTimes Answer[int]
	Pressure   Answer[Pressure]
	State      Answer[State]
	Machines   Answer[Machines]
}

// Coverage is how much there is of a container metric.
type Coverage struct {
	Metric string
	// Containers have the labels namespace, pod and container, and are in the chosen namespaces.
	Containers int
	// Unusable counts the metric's series if there are no Containers.
	Unusable int
}

// Survey fails only if the server doesn't answer at all. It reads the week of history at a few instants only.
func (s *Source) Survey(ctx context.Context, at time.Time, ages []time.Duration) (*Survey, error) {
	if _, err := s.count(ctx, heartbeat, at); err != nil {
		return nil, err
	}
	v := &Survey{Address: s.client.Address}
	var all sync.WaitGroup
	// The needed series go first, in case time runs out.
	all.Go(func() { v.CPU.Value, v.CPU.Err = s.coverage(ctx, cpuCount, at) })
	all.Go(func() { v.Memory.Value, v.Memory.Err = s.coverage(ctx, memoryCount, at) })
	all.Go(func() { v.Clusters.Value, v.Clusters.Err = s.clusters(ctx, at) })
	all.Wait()
	all.Go(func() { v.Interval.Value, v.Interval.Err = s.interval(ctx, at) })
	all.Go(func() { v.History.Value, v.History.Err = s.history(ctx, at, ages) })
	all.Go(func() { v.Duplicated.Value, v.Duplicated.Err = s.count(ctx, duplicateCount, at) })
	all.Go(func() { v.StartTimes.Value, v.StartTimes.Err = s.count(ctx, startTimeCount, at) })
	all.Go(func() { v.Pressure.Value, v.Pressure.Err = s.pressure(ctx, at) })
	all.Go(func() { v.State.Value, v.State.Err = s.state(ctx, at) })
	all.Go(func() { v.Machines.Value, v.Machines.Err = s.machines(ctx, at) })
	all.Go(func() { v.Unlabelled.Value, v.Unlabelled.Err = s.Unlabelled(ctx, at) })
	all.Go(func() { v.Zero.Value, v.Zero.Err = s.count(ctx, zeroCount, at) })
	all.Go(func() { v.LimitMetrics.Value, v.LimitMetrics.Err = s.absent(ctx, at, surveyedLimits...) })
	all.Wait()
	return v, nil
}

// Probe fails unless the server has one cluster's usage, and returns the longest of ages at which it has some too.
func (s *Source) Probe(ctx context.Context, at time.Time, ages []time.Duration) (time.Duration, error) {
	if n, err := s.count(ctx, cpuSeries, at); err != nil || n == 0 {
		return 0, cmp.Or(err, fmt.Errorf("it answers, but has no %s of containers%s", cpuCount.metrics[0], s.filters()))
	}
	if several, err := s.clusters(ctx, at); err != nil || several != "" {
		return 0, cmp.Or(err, errors.New(several))
	}
	// A slow archive is no reason to pass over a server.
	history, _ := s.history(ctx, at, ages)
	return history, nil
}

// KnowsAny reports whether the server is known to have the usage of any of the pods.
func (s *Source) KnowsAny(ctx context.Context, at time.Time, pods []string) bool {
	if len(pods) == 0 {
		return false
	}
	n, _ := s.count(ctx, cpuSeries.where("pod=~"+anyOf(pods)), at)
	return n > 0
}

func (s *Source) filters() string {
	if s.selector != "" || len(s.namespaces) > 0 {
		return " that match --prometheus-selector and --namespace"
	}
	return ""
}

// glance is read without the check for several clusters, which would hide every other answer.
func (s *Source) glance(ctx context.Context, q query, in scope) (prom.Matrix, error) {
	matrix, err := (&splitter{Source: s, query: q, whole: in}).read(ctx, in)
	restoreLabels(matrix)
	return matrix, err
}

func (s *Source) count(ctx context.Context, q query, at time.Time) (total int, err error) {
	matrix, err := s.glance(ctx, q, s.at(at))
	for _, series := range matrix {
		total += int(value(series))
	}
	return total, err
}

// exists takes a count that is refused for its size as proof.
func (s *Source) exists(ctx context.Context, q query, at time.Time) (bool, error) {
	n, err := s.count(ctx, countOf(q), at)
	if promapi.KindOf(err) == promapi.TooManySeries {
		return true, nil
	}
	return n > 0, err
}

func (s *Source) coverage(ctx context.Context, q query, at time.Time) (c Coverage, err error) {
	c.Metric = q.metrics[0]
	if c.Containers, err = s.count(ctx, q, at); err == nil && c.Containers == 0 {
		c.Unusable, err = s.count(ctx, countOf(q), at)
	}
	return c, err
}

func (s *Source) clusters(ctx context.Context, at time.Time) (several string, err error) {
	if _, err = s.read(ctx, anyUsage, s.at(at)); err == nil {
		err = s.oneKubeSystem(ctx, at)
	}
	if mixed(err) {
		return err.Error(), nil
	}
	return "", err
}

// mixed reports whether err is the refusal of oneCluster or oneKubeSystem.
func mixed(err error) bool {
	return promapi.KindOf(err) == promapi.Misconfigured && strings.Contains(err.Error(), " holds several clusters ")
}

// history also looks a little beyond each age, so that one outage doesn't pass for the end of retention.
func (s *Source) history(ctx context.Context, at time.Time, ages []time.Duration) (longest time.Duration, err error) {
	for _, age := range slices.Backward(slices.Sorted(slices.Values(ages))) {
		for _, beyond := range []time.Duration{0, 3 * time.Hour} {
			if n, err := s.count(ctx, cpuSeries, at.Add(-age-beyond)); err != nil {
				return 0, err
			} else if n > 0 {
				return age, nil
			}
		}
	}
	return 0, nil
}
