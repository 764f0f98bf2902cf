package promapi

import (
	"fmt"
	"net/http"

	promconfig "github.com/prometheus/common/config"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// viaClient uses a transport that brings its own credentials and TLS. Of the settings, only headers apply.
func viaClient(via http.RoundTripper, headers map[string]string) *http.Client {
	return &http.Client{
		Transport:     promconfig.NewHeadersRoundTripper(secretHeaders(headers), via),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// viaError is a failure of the hop through the API server.
func (c *Client) viaError(cause error, reply *exchange, dropped bool) *Error {
	e := &Error{
		Kind:    Misconfigured,
		Message: fmt.Sprintf("cannot reach Prometheus through the API server: %s", c.quote(cause.Error(), reply)),
		retry:   dropped || apierrors.IsServiceUnavailable(cause) || apierrors.IsTooManyRequests(cause),
	}
	if apierrors.IsForbidden(cause) {
		e.Message += ": grant get on services/proxy"
	}
	return e
}
