//go:build faults

package faults_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"time"
)

// fault spoils Prometheus' real reply.
type fault func(w http.ResponseWriter, r *http.Request, reply *httptest.ResponseRecorder)

// faulty returns the URL of a proxy. For each query of usage it asks choose, which returns nil for a sound reply.
func (w *world) faulty(choose func() fault) string {
	target, err := url.Parse(w.prom.URL)
	must(w.t, err)
	prometheus := httputil.NewSingleHostReverseProxy(target)
	prometheus.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		form, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(form))
		var spoil fault
		if r.URL.Path == "/api/v1/query_range" && bytes.Contains(form, []byte("container_")) {
			spoil = choose()
		}
		if spoil == nil {
			prometheus.ServeHTTP(w, r)
			return
		}
		// Without the header, the proxy's own client unpacks the reply.
		r.Header.Del("Accept-Encoding")
		reply := httptest.NewRecorder()
		prometheus.ServeHTTP(reply, r)
		spoil(w, r, reply)
	}))
	w.t.Cleanup(server.Close)
	return server.URL
}

func refuse(status int) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ *httptest.ResponseRecorder) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
	}
}

func delay(by time.Duration) fault {
	return func(w http.ResponseWriter, r *http.Request, reply *httptest.ResponseRecorder) {
		select {
		case <-time.After(by):
			pass(w, reply, reply.Body.Bytes())
		case <-r.Context().Done():
		}
	}
}

// partial leaves out half of the series, and says so with a field, as a back end does that has lost a store.
func partial(field string) fault {
	return func(w http.ResponseWriter, _ *http.Request, reply *httptest.ResponseRecorder) {
		var whole struct {
			Data struct{ Result []json.RawMessage }
		}
		_ = json.Unmarshal(reply.Body.Bytes(), &whole) // A query that was given up has no reply, and nobody reads this one.
		half, _ := json.Marshal(append([]json.RawMessage{}, whole.Data.Result[:len(whole.Data.Result)/2]...))
		pass(w, reply, []byte(`{"status":"success",`+field+`,"data":{"resultType":"matrix","result":`+string(half)+`}}`))
	}
}

// cutOff sends half of the reply. If the length was not announced, HTTP takes that for the whole.
func cutOff(announced bool) fault {
	return func(w http.ResponseWriter, _ *http.Request, reply *httptest.ResponseRecorder) {
		if announced {
			w.Header().Set("Content-Length", strconv.Itoa(reply.Body.Len()))
		}
		pass(w, reply, reply.Body.Bytes()[:reply.Body.Len()/2])
	}
}
