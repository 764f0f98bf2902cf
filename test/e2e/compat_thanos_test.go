//go:build compat

package e2e_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tare-k8s/tare/test/testenv"
)

// apart gives each workload a namespace of its own, so that a query can be split by them.
func (f fixture) apart() fixture {
	for i, s := range f {
		if workload, _, _ := strings.Cut(cmp.Or(s.Labels["pod"], s.Labels["replicaset"]), "-"); workload != "" {
			f[i].Labels = maps.Clone(s.Labels)
			f[i].Labels["namespace"] = workload
		}
	}
	return f
}

// downFor is what a replica has that was away for some hours.
func (f fixture) downFor(from time.Time, d time.Duration) fixture {
	f = slices.Clone(f)
	for i := range f {
		f[i].Points = slices.DeleteFunc(slices.Clone(f[i].Points), func(p testenv.Point) bool { return p.Time.After(from) && p.Time.Before(from.Add(d)) })
	}
	return f
}

var limitViolated = regexp.MustCompile(`failed to send (series|samples): limit \d+ violated`)

// refusals passes queries on, and counts the replies that name each limit.
func refusals(t *testing.T, target string) (address string, counts func() map[string]int) {
	t.Helper()
	u, err := url.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	seen := map[string]int{}
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(u)
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(reply *http.Response) error {
			defer reply.Body.Close()
			body, err := io.ReadAll(reply.Body)
			reply.Body = io.NopCloser(bytes.NewReader(body))
			mu.Lock()
			defer mu.Unlock()
			if match := limitViolated.FindSubmatch(body); match != nil {
				if seen[string(match[1])]++; seen[string(match[1])] == 1 {
					t.Logf("%s: %s", reply.Status, body[max(len(body)-600, 0):])
				}
			}
			return err
		},
	})
	t.Cleanup(server.Close)
	return server.URL, func() map[string]int {
		mu.Lock()
		defer mu.Unlock()
		return maps.Clone(seen)
	}
}

func TestThanosGivesTheSameRecommendations(t *testing.T) {
	end := time.Date(2025, 3, 12, 14, 20, 0, 0, time.UTC)
	at, series := end.Format(time.RFC3339), compatFixture(end).apart()
	scan := func(t *testing.T, url string) rows {
		return parseRows(t, testenv.Tare(t, "scan", "--prometheus-url", url, "--at", at, "-o", "json"))
	}
	whole := testenv.ThanosReplica(t, "whole")
	whole.Load(t, series)
	want := scan(t, whole.URL)
	whole.Stop()
	if len(want) != 6 || want["noisy"]["status"] != "ok" || want["killed"]["oom_count"] != 1.0 {
		t.Fatalf("the fixture was not read as meant: %v", want)
	}

	// Neither replica has it all: one missed the OOM kill, and the other this hour of yesterday.
	replicas := []*testenv.Prom{testenv.ThanosReplica(t, "a"), testenv.ThanosReplica(t, "b")}
	replicas[0].Load(t, series.downFor(end.Add(-32*time.Hour), 4*time.Hour))
	replicas[1].Load(t, series.downFor(end.Add(-26*time.Hour), 4*time.Hour))

	limits := []string{"--store.limits.request-series=5", "--store.limits.request-samples=6000"}
	for name, flags := range map[string][]string{
		"a limit is a warning": {"--query.replica-label=" + testenv.ReplicaLabel},
		"a limit is an error":  {"--query.replica-label=" + testenv.ReplicaLabel, "--no-query.partial-response"},
		"no deduplication":     nil,
	} {
		t.Run(name, func(t *testing.T) {
			querier, refused := refusals(t, testenv.ThanosQuerier(t, replicas, limits, flags))
			agree(t, "thanos", scan(t, querier), want)
			database := testenv.Database(t)
			for _, until := range []string{end.Add(-97 * time.Minute).Format(time.RFC3339), at} {
				testenv.Tare(t, "collect", "--once", "--at", until, "--database-url", database, "--prometheus-url", querier)
			}
			testenv.Tare(t, "recommend", "--once", "--at", at, "--database-url", database)
			agree(t, "thanos", parseRows(t, testenv.Query[string](t, database, `SELECT json_agg(r)::text FROM tare.workload_recommendations r`)), want)
			if counts := refused(); counts["series"] == 0 || counts["samples"] == 0 {
				t.Errorf("each limit must be hit, but the refusals were %v", counts)
			}
			t.Logf("refusals: %v", refused())
		})
	}
}

// The limit on series is below what one namespace has. A store gateway applies it to lists of labels too.
func TestThanosReadsANamespaceThatExceedsItsLimit(t *testing.T) {
	end := time.Date(2025, 3, 12, 14, 20, 0, 0, time.UTC)
	begin := end.Add(-26 * time.Hour)
	var series fixture
	series.bigNode(end)
	const workloads = 24
	for i := range workloads {
		name, use := fmt.Sprint("web", i), func(unit float64) func(time.Time) float64 {
			return func(time.Time) float64 { return unit * float64(1+i) }
		}
		series.pod(fixturePod{name + "-1-pod", "ReplicaSet", name + "-1", "Running", begin, end, time.Minute, use(0.02), use(20 * mib), nil}, end)
		series.state("kube_replicaset_owner", begin, end, 1,
			"namespace", "shop", "replicaset", name+"-1", "owner_kind", "Deployment", "owner_name", name, "owner_is_controller", "true")
	}
	scan := func(t *testing.T, url string) rows {
		return parseRows(t, testenv.Tare(t, "scan", "--prometheus-url", url, "--at", end.Format(time.RFC3339), "--backfill", "2d", "-o", "json"))
	}
	replica := testenv.ThanosReplica(t, "a")
	replica.Load(t, series)
	want := scan(t, replica.URL)
	if len(want) != workloads || want["web0"]["status"] != "ok" {
		t.Fatalf("the fixture was not read as meant: %v", want)
	}
	limit := []string{"--store.limits.request-series=10"}
	t.Run("from a sidecar", func(t *testing.T) {
		agree(t, "thanos", scan(t, testenv.ThanosQuerier(t, []*testenv.Prom{replica}, limit, nil)), want)
	})
	t.Run("from a store gateway", func(t *testing.T) {
		agree(t, "thanos", scan(t, testenv.ThanosArchive(t, series, limit)), want)
	})
}
