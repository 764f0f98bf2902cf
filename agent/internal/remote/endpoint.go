// Package remote measures and caps a node through HTTP endpoints,
// such as those of a simulator, in Joulie's protocol.
package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/utils/clock"
)

const (
	maxReplyBytes = 1 << 20
	// maxQuoted bounds how much of a reply reaches a twin's status.
	maxQuoted = 200
)

// Endpoint is one URL for one node.
type Endpoint struct {
	Client *http.Client
	// URL may hold {node}.
	URL   string
	Node  string
	Clock clock.PassiveClock
}

// exchange sends a request and decodes the reply. Its errors leave out the URL, which may hold a credential.
func exchange[Reply any](ctx context.Context, e Endpoint, method string, body []byte) (reply Reply, err error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.ReplaceAll(e.URL, "{node}", url.PathEscape(e.Node)), bytes.NewReader(body))
	if err != nil {
		return reply, withoutURL(err)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s %s%s: %w", method, request.URL.Host, request.URL.Path, err)
		}
	}()
	response, err := e.Client.Do(request)
	if err != nil {
		return reply, withoutURL(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return reply, err
	case response.StatusCode/100 != 2:
		return reply, fmt.Errorf("%s: %s", response.Status, shortened(string(content)))
	case len(content) > maxReplyBytes:
		return reply, errors.New("the reply is over 1 MiB")
	}
	if err := json.Unmarshal(content, &reply); err != nil {
		return reply, fmt.Errorf("the reply is not the protocol's JSON: %w", err)
	}
	return reply, nil
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

func shortened(s string) string {
	return strings.ToValidUTF8(strings.TrimSpace(s[:min(len(s), maxQuoted)]), "")
}
