// Package promapi is a client of the Prometheus query API that authenticates,
// retries, refuses partial replies, and keeps credentials out of its errors.
package promapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/config"
)

const (
	maxAttempts   = 4
	firstBackoff  = 500 * time.Millisecond
	maxRetryAfter = time.Minute
)

// Client runs a bounded number of queries at once.
type Client struct {
	// Address names the server in messages; it has no user-info or query string.
	Address string
	// Attempts is how often a query is sent while the server is busy or away.
	Attempts int

	proxied  bool
	api      api.Client
	slots    chan struct{}
	timeout  time.Duration
	harmless *regexp.Regexp
	secrets  secrets
	observe  func(took time.Duration, err error)
}

// New makes a client that reports each attempt to observe. It doesn't contact the server.
// via is nil, or the API server's proxy.
func New(cfg config.Prometheus, via http.RoundTripper, observe func(took time.Duration, err error)) (*Client, error) {
	u, err := url.Parse(cfg.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("--prometheus-url must be a URL such as http://prometheus:9090")
	}
	c := &Client{
		Address:  u.Scheme + "://" + u.Host + strings.TrimRight(u.Path, "/"),
		slots:    make(chan struct{}, max(cfg.Concurrency, 1)),
		timeout:  cfg.Timeout,
		secrets:  secretsOf(cfg, u),
		observe:  observe,
		proxied:  via != nil,
		Attempts: maxAttempts,
	}
	if c.timeout <= 0 {
		c.timeout = config.Default().Prometheus.Timeout
	}
	if cfg.HarmlessWarnings != "" {
		if c.harmless, err = regexp.Compile(cfg.HarmlessWarnings); err != nil {
			return nil, fmt.Errorf("--prometheus-harmless-warnings: %w", err)
		}
	}
	var httpClient *http.Client
	if c.proxied {
		httpClient = viaClient(via, cfg.Headers)
	} else if httpClient, err = newHTTPClient(cfg, u.User); err != nil {
		return nil, fmt.Errorf("setting up access to Prometheus at %s: %s", c.Address, c.secrets.hide(err.Error(), nil))
	}
	u.User = nil
	c.api, err = api.NewClient(api.Config{Address: u.String(), Client: httpClient})
	return c, err
}

// Range evaluates an expression at each step from first to last.
func (c *Client) Range(ctx context.Context, expr string, first, last time.Time, step time.Duration) (prom.Matrix, error) {
	return c.query(ctx, func(ctx context.Context, server v1.API) (prom.Value, v1.Warnings, v1.Infos, error) {
		return server.QueryRange(ctx, expr, v1.Range{Start: first, End: last, Step: step})
	})
}

// Instant evaluates an expression once. Each series of the result has one point.
func (c *Client) Instant(ctx context.Context, expr string, at time.Time) (prom.Matrix, error) {
	return c.query(ctx, func(ctx context.Context, server v1.API) (prom.Value, v1.Warnings, v1.Infos, error) {
		return server.Query(ctx, expr, at)
	})
}

func (c *Client) query(ctx context.Context, ask func(context.Context, v1.API) (prom.Value, v1.Warnings, v1.Infos, error)) (prom.Matrix, error) {
	var value prom.Value
	err := c.call(ctx, func(ctx context.Context, server api.Client) (warnings v1.Warnings, err error) {
		quick := &decoding{Client: server}
		value, warnings, _, err = ask(ctx, v1.NewAPI(quick))
		if quick.result != nil {
			value, warnings, err = quick.result.series, quick.result.warnings, nil
		}
		return warnings, err
	})
	return c.matrix(value, err)
}

// LabelValues lists the values of a label among the selected series.
func (c *Client) LabelValues(ctx context.Context, label string, selectors []string, from, to time.Time) (prom.LabelValues, error) {
	var values prom.LabelValues
	err := c.call(ctx, func(ctx context.Context, server api.Client) (warnings v1.Warnings, err error) {
		values, warnings, _, err = v1.NewAPI(server).LabelValues(ctx, label, selectors, from, to)
		return warnings, err
	})
	return values, err
}

func (c *Client) matrix(value prom.Value, err error) (prom.Matrix, error) {
	if err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case prom.Matrix:
		if slices.Contains(v, nil) {
			return nil, c.errorf(Failed, "answered with null for a series")
		}
		return v, nil
	case prom.Vector:
		if slices.Contains(v, nil) {
			return nil, c.errorf(Failed, "answered with null for a series")
		}
		matrix := make(prom.Matrix, len(v))
		for i, s := range v {
			matrix[i] = &prom.SampleStream{Metric: s.Metric, Values: []prom.SamplePair{{Timestamp: s.Timestamp, Value: s.Value}}}
		}
		return matrix, nil
	}
	return nil, c.notPrometheus("a reply without series")
}

type request func(context.Context, api.Client) (v1.Warnings, error)

// call keeps its slot while it backs off, so that an overloaded server gets fewer queries.
func (c *Client) call(ctx context.Context, do request) error {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for attempt := 1; ; attempt++ {
		reply, began := &exchange{Client: c.api}, time.Now()
		limited, cancel := context.WithTimeout(ctx, c.timeout)
		warnings, err := do(limited, reply)
		cancel()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failure := c.judge(reply, warnings, err)
		if failure == nil {
			c.observe(time.Since(began), nil)
			return nil
		}
		c.observe(time.Since(began), failure)
		if !failure.retry || attempt >= c.Attempts {
			return failure
		}
		select {
		case <-time.After(reply.retryAfter(firstBackoff << (attempt - 1))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// exchange keeps the raw reply, since client_golang shows neither the status, the headers nor isPartial.
type exchange struct {
	api.Client
	response *http.Response
	body     []byte
	err      error
}

func (e *exchange) Do(ctx context.Context, req *http.Request) (*http.Response, []byte, error) {
	e.response, e.body, e.err = e.Client.Do(ctx, req)
	return e.response, e.body, e.err
}

func (e *exchange) retryAfter(otherwise time.Duration) time.Duration {
	if e.response == nil {
		return otherwise
	}
	header := e.response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(time.Until(at), maxRetryAfter)
	}
	return otherwise
}
