package collector_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/tare-k8s/tare/test/testenv"
)

func TestSplittingGivesTheSameData(t *testing.T) {
	var series []testenv.Series
	for i := range 12 {
		series = append(series, last(time.Hour).pod(fmt.Sprintf("pod=web-%d namespace=ns%d", i, i%4), "StatefulSet/web")...)
	}
	p := prometheus(t, series)
	want := newRig(p.URL).once(t)
	same := func(t *testing.T, address string) {
		t.Helper()
		got := newRig(address).once(t)
		equal(t, "batches", got.batches, want.batches)
		equal(t, "inventory", got.inventory, want.inventory)
	}

	t.Run("too many samples", func(t *testing.T) {
		limit := 200
		if p.Backend == testenv.VictoriaMetrics {
			// It counts the whole blocks that it opens, here 120 samples a series, so only fewer namespaces help.
			limit = 800
		}
		small := testenv.Prometheus(t, fmt.Sprint("--query.max-samples=", limit))
		small.Load(t, series)
		same(t, small.URL)
	})
	for status, body := range map[int]string{
		http.StatusRequestEntityTooLarge: "",
		http.StatusServiceUnavailable:    `{"status":"error","errorType":"timeout","error":"query timed out in expression evaluation"}`,
		http.StatusBadRequest:            `{"status":"error","errorType":"bad_data","error":"exceeded maximum resolution of 11,000 points per timeseries"}`,
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			same(t, proxy(t, p.URL, func(w http.ResponseWriter, _ *http.Request, form url.Values) bool {
				first, _ := strconv.Atoi(form.Get("start"))
				final, _ := strconv.Atoi(form.Get("end"))
				return final-first > 30*60 && answer(w, status, body)
			}))
		})
	}
	t.Run("series limit", func(t *testing.T) {
		same(t, proxy(t, p.URL, func(w http.ResponseWriter, _ *http.Request, form url.Values) bool {
			q := form.Get("query")
			wide := !strings.Contains(q, "namespace=~") || strings.Contains(q, "|")
			return (asksFor(form, memoryMetric) || strings.Contains(q, "kube_pod_owner")) && wide && answer(w, http.StatusUnprocessableEntity,
				`{"status":"error","errorType":"execution","error":"the query exceeded the maximum number of series (err-mimir-max-series-per-query)"}`)
		}))
	})
}

// seriesLimit refuses a query or a list of labels if any of its selectors matches too many series, as Thanos' store gateway does.
func seriesLimit(t *testing.T, series []testenv.Series, limit int) front {
	t.Helper()
	return func(w http.ResponseWriter, r *http.Request, form url.Values) bool {
		for _, text := range slices.Concat(form["query"], r.URL.Query()["match[]"]) {
			expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
			must(t, err)
			for _, selector := range parser.ExtractSelectors(expr) {
				matched := slices.DeleteFunc(slices.Clone(series), func(s testenv.Series) bool {
					return slices.ContainsFunc(selector, func(m *labels.Matcher) bool { return !m.Matches(s.Labels[m.Name]) })
				})
				if len(matched) > limit {
					return answer(w, http.StatusUnprocessableEntity, `{"status":"error","errorType":"execution","error":"exceeded series limit"}`)
				}
			}
		}
		return false
	}
}

func TestANamespaceOverASeriesLimitIsSplitByName(t *testing.T) {
	var series []testenv.Series
	h := last(30 * time.Minute)
	for i := range 12 {
		// kube-state-metrics' own pod has taken the label pod.
		job, pod := fmt.Sprint("build-", i), fmt.Sprintf("build-%d-pod", i)
		series = append(append(series, h.usage("pod="+pod, 1, mib)...),
			h.owned("pod", "pod=ksm exported_pod="+pod, "Job/"+job), h.owned("job", "job_name="+job, fmt.Sprint("CronJob/ci", i)),
			h.gauge("up", fmt.Sprintf("instance=10.0.0.%d:9100", i), 1), h.gauge("kube_node_info", fmt.Sprint("node=n", i), 1))
	}
	p := prometheus(t, series)
	want, got := newRig(p.URL).once(t), newRig(proxy(t, p.URL, seriesLimit(t, series, 5))).once(t)
	equal(t, "a workload", want.workloads()["build-7-pod/app"], "CronJob/ci7")
	equal(t, "batches", got.batches, want.batches)
	equal(t, "inventory", got.inventory, want.inventory)
	failsWith(t, newRig(proxy(t, p.URL, seriesLimit(t, series, 0))).try(t), "can't be split further")
}

func TestAProxyThatRefusesPOSTIsAskedWithGET(t *testing.T) {
	p := prometheus(t, last(time.Hour).pod("pod=web", "StatefulSet/web"))
	readOnly := proxy(t, p.URL, func(w http.ResponseWriter, r *http.Request, _ url.Values) bool {
		return r.Method == http.MethodPost && answer(w, http.StatusMethodNotAllowed, "")
	})
	equal(t, "batches", newRig(readOnly).once(t).batches, newRig(p.URL).once(t).batches)
}

func TestReplies(t *testing.T) {
	p := prometheus(t, last(time.Hour).pod("pod=web", ""))
	success := func(extra string) string {
		return `{"status":"success",` + extra + `,"data":{"resultType":"matrix","result":[]}}`
	}
	const always = 1000
	for _, c := range []struct {
		name, body, harmless, want string
		status, times, asked       int
	}{
		{name: "annotation", status: 200, body: success(`"warnings":["PromQL info: metric might not be a counter"]`), times: always, asked: 1},
		{name: "allowed warning", status: 200, body: success(`"warnings":["old store"]`), harmless: "^old", times: always, asked: 1},
		{name: "other warning", status: 200, body: success(`"warnings":["store down"]`), times: always, asked: 1, want: "--prometheus-harmless-warnings"},
		{name: "isPartial", status: 200, body: success(`"isPartial":true`), times: always, asked: 1, want: "partial reply"},
		{name: "cut off", status: 200, body: `{"status":"success","data":{"resu`, times: 1, asked: 2},
		{name: "rate limit", status: 429, times: 2, asked: 3},
		{name: "bad gateway", status: 502, times: 1, asked: 2},
		{name: "lasting overload", status: 503, times: always, asked: 4, want: "503 Service Unavailable"},
		{name: "other 422", status: 422, body: `{"status":"error","error":"duplicate labelset"}`, times: always, asked: 1, want: "duplicate labelset"},
		{name: "always too large", status: 413, times: always, asked: 7, want: "can't be split further"},
	} {
		t.Run(c.name, func(t *testing.T) {
			asked := 0
			r := newRig(proxy(t, p.URL, func(w http.ResponseWriter, _ *http.Request, form url.Values) bool {
				if !asksFor(form, pressureMetric) {
					return false
				}
				asked++
				w.Header().Set("Retry-After", "0")
				return asked <= c.times && answer(w, c.status, c.body)
			}))
			r.Prometheus.HarmlessWarnings = c.harmless
			if c.want == "" {
				equal(t, "watermark", r.once(t).mark, end)
			} else {
				failsWith(t, r.try(t), c.want)
				equal(t, "watermark", r.mark, time.Time{})
			}
			equal(t, "attempts", asked, c.asked)
		})
	}
}

func TestRunReturnsAMistakeOfTheFirstPass(t *testing.T) {
	h := last(time.Hour)
	p := prometheus(t,
		h.usage("pod=a cluster=prod env=x", 1, mib), h.usage("pod=b cluster=test env=x", 1, mib),
		h.usage("pod=c env=y", 1, mib), []testenv.Series{
			h.gauge("kube_namespace_created", "namespace=kube-system env=y region=1", 1000),
			h.gauge("kube_namespace_created", "namespace=kube-system env=y region=2", 2000),
		})
	closed := testenv.ClosedURL(t)
	always := func(status int, body string) string {
		return proxy(t, p.URL, func(w http.ResponseWriter, _ *http.Request, _ url.Values) bool { return answer(w, status, body) })
	}
	for name, c := range map[string]struct{ url, selector, want string }{
		"unreachable":      {closed, "", "cannot reach Prometheus at " + closed},
		"unauthorised":     {always(401, ""), "", "refused access (401 Unauthorized)"},
		"wrong prefix":     {p.URL + "/wrong", "", "no Prometheus query API"},
		"a web page":       {always(200, "<html>"), "", "no Prometheus query API"},
		"empty":            {p.URL, `env="z"`, "no container_cpu_usage_seconds_total"},
		"cluster label":    {p.URL, `env="x"`, `--prometheus-selector 'cluster="prod"'`},
		"two kube-systems": {p.URL, `env="y"`, "several clusters"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(c.url)
			r.Prometheus.Selector = c.selector
			failsWith(t, r.collector(t).Run(t.Context(), nil), c.want)
			equal(t, "batches", len(r.batches), 0)
		})
	}

	r := newRig(p.URL)
	r.Prometheus.Selector = `cluster="prod"`
	equal(t, "containers of the chosen cluster", r.once(t).workloads(), map[string]string{"a/app": ""})
}
