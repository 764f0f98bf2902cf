package testenv

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestMain(m *testing.M) { Main(m) }

func TestMissingToolSaysWhatToRun(t *testing.T) {
	if _, err := Tool("absent"); err == nil || !strings.Contains(err.Error(), "run make tools") {
		t.Errorf("got %v", err)
	}
}

func TestDatabasesAreSeparate(t *testing.T) {
	for range 2 {
		conn, err := pgx.Connect(t.Context(), Database(t))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Exec(t.Context(), "CREATE TABLE once (n int)"); err != nil {
			t.Error(err)
		}
		_ = conn.Close(t.Context())
	}
}

func TestPrometheusLoadsLongHistoryWhole(t *testing.T) {
	const minutes = 8 * 24 * 60
	end := time.Date(2013, 8, 31, 0, 0, 0, 0, time.UTC)
	var series []Series
	for _, name := range []string{"a", "b"} {
		s := Series{Labels: map[string]string{"__name__": "load", "name": name}}
		for i := range minutes {
			s.Points = append(s.Points, Point{Time: end.Add(-time.Duration(i) * time.Minute), Value: 2})
		}
		series = append(series, s)
	}
	for name, flags := range map[string][]string{
		"one block":        nil,
		"while compacting": {"--storage.tsdb.min-block-duration=2h"},
		"under a prefix":   {"--web.route-prefix=/prom"},
	} {
		t.Run(name, func(t *testing.T) {
			p := Prometheus(t, flags...)
			p.Load(t, series)
			if got, want := query(t, p, "sum(sum_over_time(load[9d]))", end), strconv.Itoa(2*2*minutes); got != want {
				t.Errorf("sum is %s, want %s", got, want)
			}
			if err := p.Write(t.Context(), series); err == nil {
				t.Error("samples out of order were refused without an error")
			}
		})
	}
}

func query(t *testing.T, p *Prom, expr string, at time.Time) string {
	t.Helper()
	resp, err := http.PostForm(p.URL+"/api/v1/query", url.Values{"query": {expr}, "time": {at.Format(time.RFC3339)}})
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	var reply struct {
		Data struct {
			Result []struct{ Value [2]json.Number }
		}
	}
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil || len(reply.Data.Result) != 1 {
		t.Fatalf("%s: got %+v, %v", expr, reply, err)
	}
	return reply.Data.Result[0].Value[1].String()
}

func TestClusterEnforcesRBAC(t *testing.T) {
	k := Cluster(t)
	if err := k.Client.List(t.Context(), &corev1.PodList{}); err != nil {
		t.Fatal(err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", k.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	config.Impersonate.UserName = "stranger"
	stranger, err := client.New(config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := stranger.List(t.Context(), &corev1.PodList{}); !apierrors.IsForbidden(err) {
		t.Errorf("a user without roles got %v", err)
	}
}
