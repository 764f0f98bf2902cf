package extender

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/tare-k8s/tare/internal/rules/power"
)

const goodPod = `"Pod":{"metadata":{"namespace":"shop","name":"p","uid":"u"}}`

var badRequests = []struct {
	verb, body string
	status     int
	says       string
}{
	{verbFilter, ``, 400, "JSON"},
	{verbFilter, `null`, 400, "no Pod"},
	{verbFilter, `{` + goodPod + `,"NodeNames":[1]}`, 400, "JSON"},
	{verbFilter, strings.Repeat("[", 20_000), 400, "JSON"},
	{verbFilter, `{"Pod":{"metadata":{"namespace":"shop","name":"a/b","uid":"u"}},"NodeNames":[]}`, 400, "valid namespace, name and uid"},
	{verbPrioritize, `{` + goodPod + `,"Nodes":{"items":[]}}`, 400, "nodeCacheCapable"},
	{verbPreempt, `{` + goodPod + `,"NodeNameToMetaVictims":{"a1":{"Pods":[null]}}}`, 400, "null"},
	{verbFilter, `{` + goodPod + `,"NodeNames":[` + strings.Repeat(`"n",`, mostNodes) + `"n"]}`, 400, "limit is 20000"},
	{verbFilter, strings.Repeat(" ", mostBytes+1), 413, "over 4 MiB"},
	{"bind", `{}`, 404, ""},
}

func TestBadRequests(t *testing.T) {
	h := newHandler(detached(), nil)
	for _, c := range badRequests {
		// The second has no length in its header.
		for _, body := range []io.Reader{strings.NewReader(c.body), io.MultiReader(strings.NewReader(c.body))} {
			reply := httptest.NewRecorder()
			if h.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/"+c.verb, body)); reply.Code != c.status || !strings.Contains(reply.Body.String(), c.says) {
				t.Errorf("%.80s: %d %s", c.body, reply.Code, reply.Body)
			}
		}
	}
}

const demandingPod = `"Pod":{"metadata":{"namespace":"shop","name":"p","uid":"u","annotations":{"joulie.io/workload-class":"performance"}},
	"spec":{"containers":[{"resources":{"requests":{"cpu":"500m","memory":"2Gi","nvidia.com/gpu":"1"}}},{"resources":{"requests":{"cpu":"1","memory":"1e999999999"}}}]}}`

func TestDemandIsReadFromTheRequests(t *testing.T) {
	q, err := parse(verbPrioritize, []byte(`{`+demandingPod+`,"NodeNames":[]}`))
	if check(t, err); q.demand != (power.Demand{Performance: true, Cores: 1.5, Gibibytes: 2, GPUs: 1}) {
		t.Errorf("got %+v", q.demand)
	}
}

func FuzzRequest(f *testing.F) {
	for _, c := range badRequests {
		if len(c.body) < 1000 {
			f.Add(c.body)
		}
	}
	f.Add(`{` + demandingPod + `,"NodeNames":["a1","x1"],"NodeNameToMetaVictims":{"a1":{"Pods":[{"UID":"peer"}]}}}`)
	e := detached()
	furnish(e, tiers("shop", 0, -1))
	e.index.setPod(podOn("a1", "shop", "peer"))
	h := newHandler(e, nil)
	f.Fuzz(func(t *testing.T, body string) {
		for _, verb := range []string{verbFilter, verbPrioritize, verbPreempt} {
			// The filter would wait for each made-up node.
			if q, err := parse(verb, []byte(body)); err == nil && verb == verbFilter && !e.index.knows(q.nodes) {
				continue
			}
			reply := post(h, verb, []byte(body))
			if reply.Code/100 == 4 {
				continue
			}
			if reply.Code != http.StatusOK || !json.Valid(reply.Body.Bytes()) {
				t.Fatalf("%s: %d %s", verb, reply.Code, reply.Body)
			}
			var scores extenderv1.HostPriorityList
			if verb == verbPrioritize {
				check(t, json.Unmarshal(reply.Body.Bytes(), &scores))
			}
			if slices.ContainsFunc(scores, func(s extenderv1.HostPriority) bool { return s.Score < 0 || s.Score > 10 }) {
				t.Fatalf("scores %v", scores)
			}
		}
	})
}
