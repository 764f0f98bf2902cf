package collector

import (
	"context"
	"net/http"
	"time"

	"github.com/tare-k8s/tare/collector/internal/promapi"
	"github.com/tare-k8s/tare/collector/internal/source"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// What a Surveyor finds.
type (
	// Survey is what a server has of the series that the collector reads.
	Survey = source.Survey
	// Coverage is how much there is of a container metric.
	Coverage = source.Coverage
)

// RateWindow is the window of the CPU rate at a scrape interval: the one asked for, unless that is too short.
func RateWindow(every, asked time.Duration) time.Duration { return source.RateWindow(every, asked) }

// Surveyor looks at a Prometheus as the collector would, and keeps nothing.
type Surveyor struct {
	client *promapi.Client
	source *source.Source
	config *config.Config
}

// NewSurveyor checks the settings, and doesn't contact the server. via is nil, or the API server's proxy.
func NewSurveyor(cfg *config.Config, via http.RoundTripper) (*Surveyor, error) {
	client, err := promapi.New(cfg.Prometheus, via, func(time.Duration, error) {})
	if err != nil {
		return nil, err
	}
	return &Surveyor{client, source.New(client, cfg.Prometheus, cfg.Collector, func(string, string, int) {}), cfg}, nil
}

// Survey fails only if the server doesn't answer at all.
func (s *Surveyor) Survey(ctx context.Context, now time.Time) (*Survey, error) {
	return s.source.Survey(ctx, s.settled(now), s.ages())
}

// Missing says what kube-state-metrics lacks of objects that are known to exist. It reads a whole inventory.
func (s *Surveyor) Missing(ctx context.Context, now time.Time) ([]string, error) {
	return s.source.Missing(ctx, s.settled(now))
}

// AbsentKeys lists the labels that kube-state-metrics has shown on no pod, workload or namespace during the backfill.
func (s *Surveyor) AbsentKeys(ctx context.Context, now time.Time, keys []string) (absent []string, err error) {
	for _, key := range keys {
		found, err := s.source.HasKey(ctx, key, model.Span{From: now.Add(-s.config.Collector.Backfill), To: now})
		if err != nil {
			return nil, err
		}
		if !found {
			absent = append(absent, key)
		}
	}
	return absent, nil
}

// Probe fails, without a retry, unless the server has one cluster's usage. It returns how far back that is known to reach.
func (s *Surveyor) Probe(ctx context.Context, now time.Time) (time.Duration, error) {
	s.client.Attempts = 1
	return s.source.Probe(ctx, s.settled(now), s.ages())
}

// KnowsAny reports whether the server is known to have the usage of any of the pods.
func (s *Surveyor) KnowsAny(ctx context.Context, now time.Time, pods []string) bool {
	return s.source.KnowsAny(ctx, s.settled(now), pods)
}

func (s *Surveyor) settled(now time.Time) time.Time {
	return now.Add(-s.config.Collector.SettleDelay).Truncate(time.Minute)
}

func (s *Surveyor) ages() []time.Duration {
	return []time.Duration{s.config.Sizing.MinHistory, s.config.Sizing.LimitHistory}
}
