// Package source reads usage, start-ups, load, power, OOM kills and kube-state-metrics'
// view of the cluster from Prometheus, with a fixed number of set-based queries.
package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	prom "github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/collector/internal/promapi"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Source reads one cluster's series.
type Source struct {
	client        *promapi.Client
	selector      string
	clusterLabels []string
	namespaces    []string
	// askedWindow is the configured rate window, and rateWindow the one in use.
	askedWindow time.Duration
	windows
	// measured is when the scrape interval was last found.
	measured time.Time
	// unlabelled is what Unlabelled last found.
	unlabelled int
	dropped    func(metric, reason string, samples int)
	// excluded applies where namespaces is empty.
	excluded []string
	// emptyNodeQueries holds the places of the node queries that had no result last time. Only Nodes uses it.
	emptyNodeQueries []int
	streaming        streaming
	// running counts the containers in the latest span of usage.
	running atomic.Int64

	mu sync.Mutex
	// cluster holds the value that each of clusterLabels has had since Begin.
	cluster map[string]string
}

// New makes a source that reports the samples it can't use to dropped, and why it can't stream to notStreamed, from any goroutine.
func New(client *promapi.Client, p config.Prometheus, c config.Collector, dropped func(metric, reason string, samples int), notStreamed func(error)) *Source {
	return &Source{
		client: client, selector: p.Selector, clusterLabels: p.ClusterLabels,
		namespaces: c.Namespaces, askedWindow: c.RateWindow, windows: windowsFor(0, c.RateWindow),
		dropped: dropped, cluster: map[string]string{}, streaming: streaming{off: !p.RemoteRead, stopped: notStreamed},
	}
}

// Exclude leaves namespaces out of later queries for all. None may be under way.
func (s *Source) Exclude(namespaces []string) (changed bool) {
	changed, s.excluded = !slices.Equal(s.excluded, namespaces), namespaces
	return changed
}

// scope is the part of the data that a query reads.
type scope struct {
	model.Span
	// step is 0 for a query that is evaluated once, at To.
	step time.Duration
	// namespaces is empty for all. pods narrows them, as a hint: others may be returned.
	namespaces []string
	pods       []model.SeriesKey
	// ownLabels is true if a wider reply has shown that no scrape renames the namespace or pod label. One selector then does.
	ownLabels bool
	// halves narrow it to some of the objects. Each is an operator and a pattern that their names must meet.
	halves []string
}

// mostNamedPods keeps a query short.
const mostNamedPods = 100

// of narrows a scope to some containers.
func (in scope) of(keys []model.SeriesKey, ownLabels bool) scope {
	in.namespaces, in.pods, in.ownLabels = nil, nil, ownLabels
	for _, key := range keys {
		in.namespaces, in.pods = append(in.namespaces, key.Namespace), append(in.pods, model.SeriesKey{Namespace: key.Namespace, Pod: key.Pod})
	}
	slices.Sort(in.namespaces)
	slices.SortFunc(in.pods, compareKeys)
	in.namespaces, in.pods = slices.Compact(in.namespaces), slices.Compact(in.pods)
	return in
}

// parts cuts a scope into those that a query can name. With a large share of all pods, their
// whole namespaces are cheaper, unless those have too many points: a batch that is streamed is longer than a query may be.
func (s *Source) parts(in scope) (parts []scope) {
	running := int(s.running.Load())
	many, fits := len(in.pods) > max(mostNamedPods, running/4), in.step == 0 || in.To.Sub(in.From) <= Fit(running)
	if len(in.pods) == 0 || many && fits {
		in.pods = nil
		return []scope{in}
	}
	for some := range slices.Chunk(in.pods, mostNamedPods) {
		parts = append(parts, in.of(some, in.ownLabels))
	}
	return parts
}

func (s *Source) at(t time.Time) scope { return s.over(model.Span{From: t, To: t}) }

func (s *Source) over(span model.Span) scope { return scope{Span: span, namespaces: s.namespaces} }

func (s *Source) eachMinute(span model.Span) scope {
	return scope{Span: span, step: time.Minute, namespaces: s.namespaces}
}

// read runs a query. One object may have several series in the result, which callers merge.
func (s *Source) read(ctx context.Context, q query, in scope) (prom.Matrix, error) {
	matrix, err := s.readAnyCluster(ctx, q, in)
	return matrix, cmp.Or(err, s.oneCluster(matrix))
}

// readAnyCluster leaves out the check for several clusters, which would hide every other answer of an inspection.
func (s *Source) readAnyCluster(ctx context.Context, q query, in scope) (matrix prom.Matrix, err error) {
	for _, part := range s.parts(in) {
		some, err := (&splitter{Source: s, query: q, whole: part}).read(ctx, part)
		if err != nil {
			return nil, err
		}
		matrix = append(matrix, some...)
	}
	restoreLabels(matrix)
	return matrix, nil
}

// group runs queries side by side; the client bounds how many reach the server.
type group struct {
	*errgroup.Group
	// ask starts a query. Its result is there once Wait has returned nil.
	ask func(query) *prom.Matrix
}

func (s *Source) group(ctx context.Context, in scope) group { return newGroup(ctx, in, s.read) }

func newGroup(ctx context.Context, in scope, read func(context.Context, query, scope) (prom.Matrix, error)) group {
	g, ctx := errgroup.WithContext(ctx)
	return group{g, func(q query) *prom.Matrix {
		result := new(prom.Matrix)
		g.Go(func() (err error) {
			*result, err = read(ctx, q, in)
			return err
		})
		return result
	}}
}

// Begin starts a pass. Its first, small query also shows at once whether the server answers.
func (s *Source) Begin(ctx context.Context, at time.Time) error {
	s.mu.Lock()
	clear(s.cluster)
	s.mu.Unlock()
	// The outage that makes a pass long may have been the server's upgrade.
	s.streaming.dialect = nil
	if err := s.oneKubeSystem(ctx, at); err != nil {
		return err
	}
	return s.fitWindows(ctx, at)
}

// oneKubeSystem finds clusters that differ by no known label: each made its kube-system at another time.
func (s *Source) oneKubeSystem(ctx context.Context, at time.Time) error {
	in := s.at(at)
	in.namespaces = list("kube-system")
	created, err := s.read(ctx, namespaceCreated, in)
	if err != nil {
		return err
	}
	for _, series := range created {
		if !prom.SampleValue(value(series)).Equal(prom.SampleValue(value(created[0]))) {
			return misconfigured(`Prometheus at %s holds several clusters (it has two kube-system namespaces): choose one with --prometheus-selector`,
				s.client.Address)
		}
	}
	return nil
}

func (s *Source) oneCluster(matrix prom.Matrix) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, series := range matrix {
		for _, name := range s.clusterLabels {
			switch first, this := s.cluster[name], label(series, name); {
			case first == "":
				s.cluster[name] = this
			case this != "" && this != first:
				first, this = min(first, this), max(first, this)
				return misconfigured(`Prometheus at %s holds several clusters (%s is %q and %q): choose one with --prometheus-selector '%s=%q'`,
					s.client.Address, name, first, this, name, first)
			}
		}
	}
	return nil
}

// Empty is the error for a span in which no container has a sample.
func (s *Source) Empty(span model.Span) error {
	if s.unlabelled > 0 {
		return misconfigured("no %s at %s has a container label, only those of whole pods are there: see `tare doctor`", cpuSeconds, s.client.Address)
	}
	var where, filters string
	if s.selector != "" {
		where, filters = "{"+s.selector+"}", ", and is --prometheus-selector right"
	}
	if len(s.namespaces) > 0 {
		where += " in namespace " + strings.Join(s.namespaces, ", ")
		filters += ", and is --namespace right"
	}
	return misconfigured("no %s%s between %s and %s at %s: is the kubelet's /metrics/cadvisor scraped%s?", cpuUsage.metrics[0], where,
		span.From.Format(time.RFC3339), span.To.Format(time.RFC3339), s.client.Address, filters)
}

func misconfigured(format string, args ...any) error {
	return &promapi.Error{Kind: promapi.Misconfigured, Message: fmt.Sprintf(format, args...)}
}
