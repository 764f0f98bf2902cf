package promapi

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/config"
)

type canned struct {
	status int
	body   []byte
}

func (c *canned) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: c.status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(c.body)), Request: r}, nil
}

// Any reply gives series that can be read, or a failure of a known kind that keeps the header's value to itself.
func FuzzReply(f *testing.F) {
	const secret = "t0ps3cr3t"
	f.Add(uint16(200), []byte(`{"status":"success","data":{"resultType":"matrix","result":[{"metric":{"a":"b"},"values":[[1.5,"NaN"]]}]}}`))
	f.Add(uint16(200), []byte(`{"status":"success","isPartial":false,"warnings":["PromQL info"],"data":{"resultType":"vector","result":[{"metric":{},"value":[1,"2"]}]}}`))
	f.Add(uint16(200), []byte(`{"status":"success","data":{"resultType":"vector","result":[null]}}`))
	f.Add(uint16(200), []byte(`{"status":"success","data":{"resultType":"matrix","result":[null]}}`))
	f.Add(uint16(422), []byte(`{"status":"error","errorType":"execution","error":"too many samples for `+secret+`"}`))
	f.Fuzz(func(t *testing.T, status uint16, body []byte) {
		cfg := config.Prometheus{URL: "http://127.0.0.1", Headers: map[string]string{"X-Scope-OrgID": secret}}
		c, err := New(cfg, &canned{200 + (int(status)+200)%400, body}, func(time.Duration, error) {})
		if err != nil {
			t.Fatal(err)
		}
		c.Attempts = 1
		matrix, err := c.Instant(t.Context(), "up", time.Unix(0, 0))
		if err != nil && (KindOf(err) == "" || strings.Contains(err.Error(), secret)) {
			t.Errorf("the failure is %q, of kind %q", err, KindOf(err))
		}
		for _, series := range matrix {
			if series == nil {
				t.Error("a series is nil")
			}
		}
	})
}
