// Package promapi is a client of the Prometheus query API that authenticates,
// retries, refuses partial replies, and keeps credentials out of its errors.
package promapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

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
	base     *url.URL
	http     *http.Client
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
	if c.proxied {
		c.http = viaClient(via, cfg.Headers)
	} else if c.http, err = newHTTPClient(cfg, u.User); err != nil {
		return nil, fmt.Errorf("setting up access to Prometheus at %s: %s", c.Address, c.secrets.hide(err.Error(), nil))
	}
	c.base, u.User = u, nil
	return c, nil
}

// Range evaluates an expression at each step from first to last.
func (c *Client) Range(ctx context.Context, expr string, first, last time.Time, step time.Duration) (prom.Matrix, error) {
	return c.query(ctx, "query_range", url.Values{
		"query": {expr}, "start": {unix(first)}, "end": {unix(last)}, "step": {strconv.FormatFloat(step.Seconds(), 'f', -1, 64)},
	})
}

// Instant evaluates an expression once. Each series of the result has one point.
func (c *Client) Instant(ctx context.Context, expr string, at time.Time) (prom.Matrix, error) {
	return c.query(ctx, "query", url.Values{"query": {expr}, "time": {unix(at)}})
}

func (c *Client) query(ctx context.Context, path string, args url.Values) (prom.Matrix, error) {
	result, err := call(ctx, c, http.MethodPost, path, args, decodeQuery)
	if err != nil {
		return nil, err
	}
	return c.matrix(result)
}

// LabelValues lists the values of a label among the selected series.
func (c *Client) LabelValues(ctx context.Context, label string, selectors []string, from, to time.Time) ([]string, error) {
	args := url.Values{"match[]": selectors, "start": {unix(from)}, "end": {unix(to)}}
	return call(ctx, c, http.MethodGet, "label/"+label+"/values", args, decode[[]string])
}

func unix(t time.Time) string { return prom.TimeFromUnixNano(t.UnixNano()).String() }

// buffers hold replies while they are decoded. One may have tens of megabytes, and to grow each anew costs as much as to receive it.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// call keeps its slot while it backs off, so that an overloaded server gets fewer queries.
func call[T any](ctx context.Context, c *Client, method, path string, args url.Values, decode func([]byte) (envelope, T, error)) (data T, err error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return data, ctx.Err()
	}
	buffer, _ := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	for attempt := 1; ; attempt++ {
		began := time.Now()
		reply := c.send(ctx, method, path, args, buffer)
		if ctx.Err() != nil {
			return data, ctx.Err()
		}
		reply.envelope, data, reply.decodeErr = decode(reply.body)
		failure := c.judge(reply)
		if failure == nil {
			c.observe(time.Since(began), nil)
			return data, nil
		}
		c.observe(time.Since(began), failure)
		if !failure.retry || attempt >= c.Attempts {
			return data, failure
		}
		select {
		case <-time.After(reply.retryAfter(firstBackoff << (attempt - 1))):
		case <-ctx.Done():
			return data, ctx.Err()
		}
	}
}

// exchange is the outcome of one request.
type exchange struct {
	response *http.Response
	body     []byte
	envelope
	transportErr, decodeErr error
}

// noPOST are the statuses with which a proxy may refuse a POST, and still take a GET.
var noPOST = []int{http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented}

func (c *Client) send(ctx context.Context, method, path string, args url.Values, buffer *bytes.Buffer) *exchange {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	u := c.base.JoinPath("api/v1", path)
	form := u.Query()
	maps.Copy(form, args)
	body := form.Encode()
	if method == http.MethodGet {
		u.RawQuery, body = body, ""
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), strings.NewReader(body))
	if err != nil {
		return &exchange{transportErr: err}
	}
	if method == http.MethodPost {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		// This lets net/http send it again if an idle connection was closed under it.
		req.Header["Idempotency-Key"] = nil
	}
	response, err := c.http.Do(req)
	e := exchange{response: response, transportErr: err}
	if err != nil {
		return &e
	}
	defer response.Body.Close()
	buffer.Reset()
	_, e.transportErr = buffer.ReadFrom(e.response.Body)
	e.body = buffer.Bytes()
	if method == http.MethodPost && slices.Contains(noPOST, e.response.StatusCode) {
		return c.send(ctx, http.MethodGet, path, args, buffer)
	}
	return &e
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
