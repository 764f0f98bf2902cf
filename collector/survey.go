package collector

import (
	"context"
	"net/http"
	"time"

	"github.com/tare-k8s/tare/collector/internal/promapi"
	"github.com/tare-k8s/tare/collector/internal/source"
	"github.com/tare-k8s/tare/internal/config"
)

// What a Surveyor finds.
type (
	// Survey is what a server has of the series that the collector reads.
	Survey = source.Survey
	// Coverage is how much there is of a container metric.
	Coverage = source.Coverage
)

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

// Probe fails, without a retry, unless the server has one cluster's usage. It returns how far back that is known to reach.
func (s *Surveyor) Probe(ctx context.Context, now time.Time) (time.Duration, error) {
	s.client.Attempts = 1
	return s.source.Probe(ctx, s.settled(now), s.ages())
}

func (s *Surveyor) settled(now time.Time) time.Time {
	return now.Add(-s.config.Collector.SettleDelay).Truncate(time.Minute)
}

func (s *Surveyor) ages() []time.Duration {
	return []time.Duration{s.config.Sizing.MinHistory, s.config.Sizing.LimitHistory}
}
