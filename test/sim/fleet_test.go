package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestEveryFormOfAFleetHasTheSameContainers(t *testing.T) {
	const containers = 60
	from := time.Date(2026, 1, 14, 0, 0, 0, 0, time.UTC)
	to := from.Add(6 * time.Hour)
	f := Shape{
		Containers: containers, Nodes: 3, Namespaces: 2, DaemonSets: 1, Replicas: []int{1, 4},
		StatefulSets: 0.2, Sidecars: 0.5, OOMKills: 0.5, From: from, To: to, PodLife: 2 * time.Hour,
	}.Fleet()
	pods := slices.Collect(f.Pods(from, to))
	if running := len(f.Inventory(to).Pods); len(pods) <= running {
		t.Fatalf("%d pods in all and %d at the end: none was replaced", len(pods), running)
	}
	server := testenv.Prometheus(t)
	must(t, f.WriteSeries(t.Context(), server, time.Minute, to))
	client, err := api.NewClient(api.Config{Address: server.URL})
	must(t, err)
	var all []model.Series
	for _, p := range pods {
		all = append(all, p.Series()...)
	}

	for hour := from; hour.Before(to); hour = hour.Add(time.Hour) {
		forms, at := map[string][]string{}, hour.Add(30*time.Minute)
		for _, pod := range f.Inventory(at).Pods {
			for _, c := range pod.Containers {
				forms["inventory"] = append(forms["inventory"], pod.Name+"/"+c.Name)
			}
		}
		for _, s := range f.Batch(model.Span{From: hour, To: hour.Add(time.Hour)}).Series {
			forms["batch"] = append(forms["batch"], s.Pod+"/"+s.Container)
		}
		for i := range Summaries(pods, hour) {
			forms["summaries"] = append(forms["summaries"], all[i].Pod+"/"+all[i].Container)
		}
		value, _, _, err := promv1.NewAPI(client).Query(t.Context(), memoryMetric+`{container!=""}`, at)
		must(t, err)
		for _, s := range value.(prom.Vector) {
			forms["series"] = append(forms["series"], string(s.Metric["pod"]+"/"+s.Metric["container"]))
		}
		want := slices.Sorted(slices.Values(forms["inventory"]))
		for _, form := range []string{"inventory", "batch", "summaries", "series"} {
			if got := slices.Compact(slices.Sorted(slices.Values(forms[form]))); len(got) != containers || !slices.Equal(got, want) {
				t.Errorf("at %s, the %s has %v, want these %d: %v", at, form, got, containers, want)
			}
		}
	}
}
