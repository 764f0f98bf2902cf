package collector

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/collector/internal/inventory"
	"github.com/tare-k8s/tare/collector/internal/source"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/model/scrape"
)

const (
	// reminder is how often a lasting fault of the inputs is logged again.
	reminder = 24 * time.Hour
	// reviewEvery is how often Prometheus is asked what it lacks.
	reviewEvery = time.Hour
	seeDoctor   = ": see `tare doctor`"
)

// notices remembers when each subject was last logged. It is safe for concurrent use.
type notices struct {
	mu   sync.Mutex
	last map[string]time.Time
}

func (n *notices) due(subject string, now time.Time) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if now.Sub(n.last[subject]) < reminder {
		return false
	}
	n.last[subject] = now
	return true
}

// notify logs a line about an input, unless it did so lately.
func (c *Collector) notify(ctx context.Context, level slog.Level, text string, attributes ...slog.Attr) {
	if c.notices.due(text, c.options.Clock.Now()) {
		c.options.Log.LogAttrs(ctx, level, text+seeDoctor, attributes...)
	}
}

// causes explains the reasons for dropping a sample that looks like a measurement.
var causes = map[string]string{
	source.Zero:      "a running container reads 0 bytes, as in a sandbox such as gVisor" + seeDoctor,
	source.Dip:       "the counter went back without a restart",
	source.AboveNode: "a container reads more than its node has",
}

func (c *Collector) dropped(metric, reason string, samples int) {
	c.metrics.dropped.WithLabelValues(reason).Add(float64(samples))
	if reason == source.Zero {
		c.readZeros.Store(true)
	}
	if c.notices.due(metric+" "+reason, c.options.Clock.Now()) {
		c.options.Log.Warn("dropped invalid samples", "metric", metric, "reason", reason, "samples", samples,
			"cause", cmp.Or(causes[reason], "the value is no measurement"))
	}
}

// reportInputs logs one line for each metric or label that is missing. A query that fails here
// costs only its line, and a fault of the server shows in the queries for usage.
func (p *pass) reportInputs(ctx context.Context) {
	for _, ns := range p.inventory.Namespaces {
		for _, input := range ns.Missing {
			p.notify(ctx, slog.LevelWarn, input.Text)
		}
	}
	if p.now.Sub(p.reviewed) < reviewEvery {
		return
	}
	p.reviewed = p.now

	if every, window := p.source.Windows(); window != p.options.Collector.RateWindow {
		p.notify(ctx, slog.LevelWarn, "the rate window was widened to fit cAdvisor's scrape interval, so short peaks go unseen",
			slog.String("interval", prom.Duration(every).String()), slog.String("window", prom.Duration(window).String()))
	}
	if nodes, _ := p.source.Unlabelled(ctx, p.end); nodes > 0 {
		p.notify(ctx, slog.LevelWarn, "cAdvisor's series have no container label on some nodes, so the pods there get no size", slog.Int("nodes", nodes))
	}
	if p.cluster == nil {
		sizes, annotations, _ := p.source.Unexported(ctx, p.end)
		for _, text := range sizes {
			p.notify(ctx, slog.LevelWarn, text)
		}
		if annotations {
			p.notify(ctx, slog.LevelInfo, "Prometheus has no kube_pod_annotations, so the advice doesn't heed annotations such as "+model.KeyMode)
		}
	}
	for _, key := range p.options.Labels {
		if !carries(&p.inventory, key) {
			p.reportAbsentKey(ctx, "--labels", key)
		}
	}
	if key := p.options.GroupByLabel; key != "" && !carries(&p.inventory, key) {
		// The Jobs that it groups may all be gone by now.
		if found, err := p.source.HasKey(ctx, key, model.Span{From: p.end.Add(-p.options.Collector.Backfill), To: p.end}); err == nil && !found {
			p.reportAbsentKey(ctx, "--group-by-label", key)
		}
	}
}

func (p *pass) reportAbsentKey(ctx context.Context, flag, key string) {
	text := fmt.Sprintf("%s names %s, but no pod, workload or namespace has that label", flag, key)
	if p.cluster == nil {
		text += "; kube-state-metrics shows it only with " + scrape.AllowList(key)
	}
	p.notify(ctx, slog.LevelWarn, text)
}

func carries(inv *model.Inventory, key string) bool {
	has := func(meta model.Meta) bool {
		_, found := meta.Lookup(key)
		return found
	}
	return slices.ContainsFunc(inv.Namespaces, func(ns model.Namespace) bool { return has(ns.Meta) }) ||
		slices.ContainsFunc(inv.Owners, func(owner model.Owner) bool { return has(owner.Meta) }) ||
		slices.ContainsFunc(inv.Pods, func(pod model.Pod) bool { return has(pod.Meta) })
}

// reportOwners covers the pods that are gone, such as those of nightly Jobs, which no inventory shows.
func (p *pass) reportOwners(ctx context.Context, b *model.Batch) {
	for i := range b.Series {
		top, certain := p.graph.Top(inventory.PodKey(b.Series[i].Namespace, b.Series[i].Pod))
		if text := source.NoOwner(top.Kind); !certain && text != "" {
			p.notify(ctx, slog.LevelWarn, text)
		}
	}
}
