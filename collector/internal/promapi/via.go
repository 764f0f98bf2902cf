package promapi

import (
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// viaClient uses a transport that brings its own credentials and TLS. Of the settings, only headers apply.
func viaClient(via http.RoundTripper, headers map[string]string) *http.Client {
	return &http.Client{
		Transport:     withHeaders{via, headers},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type withHeaders struct {
	next    http.RoundTripper
	headers map[string]string
}

func (w withHeaders) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range w.headers {
		req.Header.Set(name, value)
	}
	return w.next.RoundTrip(req)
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
