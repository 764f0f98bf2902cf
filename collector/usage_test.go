package collector_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	client "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestUsage(t *testing.T) {
	h, fine := last(time.Hour), scrapes{ago(time.Hour), end, 15 * time.Second}
	before, after := scrapes{ago(time.Hour), ago(8 * time.Minute), h.every}, scrapes{ago(10 * time.Minute), end, h.every}
	const app = "job=kubelet namespace=shop container=app "
	p := prometheus(t,
		h.usage("pod=twice", 0.25, 100*mib), h.usage("pod=twice job=cadvisor", 0.25, 100*mib),
		h.usage("pod=twice container=", 9, 900*mib), h.usage("pod=twice container=POD", 9, 900*mib),
		before.usage("pod=restarted id=old", 0.5, 200*mib), after.usage("pod=restarted id=new", 0.5, 50*mib),
		h.usage("pod=psi", 0.2, mib), h.usage("pod=cgroup1", 0.2, mib), h.usage("pod=overfull", 0.2, mib),
		[]testenv.Series{
			h.counter(pressureMetric, app+"pod=psi", 0.5),
			h.counter(pressureMetric, app+"pod=cgroup1", 0),
			h.counter(pressureMetric, app+"pod=overfull", 1.5),
			fine.series(memoryMetric, app+"pod=peak", func(at time.Time) float64 {
				if at.Equal(ago(10*time.Minute + 35*time.Second)) {
					return 700 * mib
				}
				return 100 * mib
			}),
		})
	r := newRig(p.URL).once(t)

	for _, c := range []struct {
		what, pod string
		minute    time.Time
		want      model.Sample
	}{
		{"scraped by two jobs, on a node without PSI", "twice", end, model.Sample{CPU: 250_000, Memory: 100 * mib}},
		{"just restarted", "restarted", ago(8 * time.Minute), model.Sample{CPU: 500_000, Memory: 200 * mib}},
		{"a peak between two steps", "peak", ago(10 * time.Minute), model.Sample{CPU: model.Missing, Memory: 700 * mib}},
		{"the minute after the peak", "peak", ago(9 * time.Minute), model.Sample{CPU: model.Missing, Memory: 100 * mib}},
		{"with PSI", "psi", end, model.Sample{CPU: 200_000, Memory: mib, CPUWait: 500_000}},
		{"with PSI that is always 0", "cgroup1", end, model.Sample{CPU: 200_000, Memory: mib}},
		{"with PSI above 1", "overfull", end, model.Sample{CPU: 200_000, Memory: mib, CPUWait: model.FullCPUWait}},
	} {
		equal(t, c.what, r.sample(c.pod, c.minute), c.want)
	}
	equal(t, "containers, whose owners are unknown", r.workloads(), map[string]string{
		"twice/app": "", "restarted/app": "", "psi/app": "", "cgroup1/app": "", "overfull/app": "", "peak/app": "",
	})

	t.Run("without an inventory, containers in use become bare pods", func(t *testing.T) {
		r := newRig(p.URL)
		c := r.collector(t)
		must(t, c.Once(t.Context(), time.Time{}))
		must(t, c.Once(t.Context(), time.Time{}))
		equal(t, "warnings", strings.Count(r.log.String(), "neither Kubernetes nor"), 1)
		equal(t, "pods", len(r.inventory.Pods), 6)
		equal(t, "pod", r.inventory.Pods[0], model.Pod{
			Namespace: "shop", Name: "cgroup1", Phase: model.Running, QoS: model.BestEffort, Containers: []model.Container{{Name: "app"}},
		})
	})
}

func TestInvalidSamplesAreDroppedAndCounted(t *testing.T) {
	h := last(10 * time.Minute)
	memory := func(labels string, v float64) testenv.Series {
		return h.gauge(memoryMetric, "job=kubelet namespace=shop container=app "+labels, v)
	}
	p := prometheus(t, []testenv.Series{
		memory("pod=nan", math.NaN()), memory("pod=inf", math.Inf(1)), memory("pod=negative", -5),
		memory("pod=twin id=a", math.Inf(1)), memory("pod=twin id=b", mib), memory("pod=twin id=c", math.NaN()),
	})
	for name, c := range map[string]struct {
		unread time.Duration
		// Prometheus' maximum hides the twin that is NaN.
		nans int
	}{"merged by Prometheus": {10 * time.Minute, 10}, "each series apart": {time.Hour, 20}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(p.URL)
			registry := client.NewRegistry()
			r.Metrics, r.mark = registry, ago(c.unread)
			r.once(t)

			equal(t, "containers", r.workloads(), map[string]string{"twin/app": ""})
			equal(t, "the good twin", r.sample("twin", end).Memory, mib)
			if p.Backend == testenv.VictoriaMetrics {
				t.Skip("VictoriaMetrics returns no NaN, so there is none to count")
			}
			equal(t, "log lines", strings.Count(r.log.String(), "dropped invalid samples"), 3)
			must(t, testutil.GatherAndCompare(registry, strings.NewReader(fmt.Sprintf(`
# HELP tare_collector_dropped_samples_total Samples that could not be true, by reason.
# TYPE tare_collector_dropped_samples_total counter
tare_collector_dropped_samples_total{reason="inf"} 20
tare_collector_dropped_samples_total{reason="nan"} %d
tare_collector_dropped_samples_total{reason="negative"} 10
`, c.nans)), "tare_collector_dropped_samples_total"))
		})
	}
}

func TestNodeLoadAndPower(t *testing.T) {
	h := last(20 * time.Minute)
	r := newRig(prometheus(t, h.pod("pod=web", ""), []testenv.Series{
		h.gauge("kube_node_info", "node=n1", 1),
		h.gauge("kube_node_info", "node=n2 internal_ip=10.0.0.2", 1),
		h.gauge("kube_node_info", "node=n3.example.com", 1),

		h.gauge("node_load1", "node=n1", 1),
		h.gauge("kepler_node_cpu_watts", "node_name=n1 zone=package path=intel-rapl:0", 40),
		h.gauge("kepler_node_cpu_watts", "node_name=n1 zone=package path=intel-rapl:0 job=again", 40),
		h.gauge("kepler_node_cpu_watts", "node_name=n1 zone=package path=intel-rapl:1", 30),
		h.gauge("kepler_node_cpu_watts", "node_name=n1 zone=core path=intel-rapl:0:0", 25),
		h.counter("node_rapl_package_joules_total", "node=n1 index=0", 999),
		h.gauge("DCGM_FI_DEV_POWER_USAGE", "Hostname=n1 gpu=0 UUID=a GPU_I_ID=1", 200),
		h.gauge("DCGM_FI_DEV_POWER_USAGE", "Hostname=n1 gpu=0 UUID=a GPU_I_ID=2", 200),
		h.gauge("DCGM_FI_DEV_POWER_USAGE", "hostname=n1 gpu=1 UUID=b", 100),
		h.gauge("kepler_node_gpu_watts", "node_name=n1 gpu=0", 999),

		h.gauge("node_load1", "instance=10.0.0.2:9100", 2),
		h.counter("node_rapl_package_joules_total", "instance=10.0.0.2:9100 index=0 path=intel-rapl:0", 50),
		h.counter("node_rapl_package_joules_total", "instance=10.0.0.2:9100 index=1 path=intel-rapl-mmio:0", 50),

		h.gauge("node_load1", "instance=172.16.0.3:9100", 3),
		h.gauge("node_uname_info", "instance=172.16.0.3:9100 nodename=n3", 1),
		h.counter("kepler_node_package_joules_total", "instance=172.16.0.3:9102 exported_instance=n3.example.com package=0 mode=idle", 10),
		h.counter("kepler_node_package_joules_total", "instance=172.16.0.3:9102 exported_instance=n3.example.com package=0 mode=dynamic", 15),

		h.gauge("node_load1", "instance=mail-server:9100", 9),
	}).URL).once(t)

	var got []model.NodeSample
	for _, n := range gather(r.sink, func(b model.Batch) []model.NodeSample { return b.Nodes }) {
		if n.Minute.Equal(end) {
			got = append(got, n)
		}
	}
	equal(t, "nodes", got, []model.NodeSample{
		{Node: "n1", Minute: end, Load1: new(1.0), CPUWatts: new(70.0), CPUSource: "kepler", GPUWatts: new(300.0), GPUSource: "dcgm"},
		{Node: "n2", Minute: end, Load1: new(2.0), CPUWatts: new(50.0), CPUSource: "node_exporter"},
		{Node: "n3.example.com", Minute: end, Load1: new(3.0), CPUWatts: new(25.0), CPUSource: "kepler"},
	})
}

func TestOOMKillsFromHistory(t *testing.T) {
	const (
		reason   = "kube_pod_container_status_last_terminated_reason"
		restarts = "kube_pod_container_status_restarts_total"
		app      = "job=ksm namespace=shop container=app "
	)
	h, killed := last(time.Hour), last(40*time.Minute)
	// steps is before until 40 minutes ago, between until 20, and then after.
	steps := func(before, between, after float64) func(time.Time) float64 {
		return func(at time.Time) float64 {
			switch {
			case at.Before(ago(40 * time.Minute)):
				return before
			case at.Before(ago(20 * time.Minute)):
				return between
			}
			return after
		}
	}
	first, second := ago(40*time.Minute-3*time.Second), ago(20*time.Minute-7*time.Second)
	p := prometheus(t, h.pod("pod=exact", "StatefulSet/db"), []testenv.Series{
		killed.gauge(reason, app+"pod=exact reason=OOMKilled", 1),
		killed.series("kube_pod_container_status_last_terminated_timestamp", app+"pod=exact", steps(0, float64(first.Unix()), float64(second.Unix()))),
		h.series("kube_pod_container_resource_limits", app+"pod=exact resource=memory", steps(100*mib, 200*mib, 400*mib)),
		killed.gauge(reason, app+"pod=older reason=OOMKilled", 1),
		h.series(restarts, app+"pod=older", steps(0, 1, 2)),
		killed.gauge("kube_pod_container_status_terminated_reason", app+"pod=job reason=OOMKilled", 1),
		killed.gauge(reason, app+"pod=crashed reason=Error", 1),
	})
	key := func(pod string) model.SeriesKey {
		return model.SeriesKey{Namespace: "shop", Pod: pod, Container: "app"}
	}
	db := model.NewLineage("exact", "n1", []model.Ref{{Kind: "StatefulSet", Name: "db"}})
	kills := func(r *rig) (all []model.OOMKill) {
		for _, pod := range []string{"exact", "job", "older", "crashed"} {
			for _, k := range gather(r.sink, func(b model.Batch) []model.OOMKill { return b.OOMKills }) {
				if k.Pod == pod {
					all = append(all, k)
				}
			}
		}
		return all
	}
	want := []model.OOMKill{
		{SeriesKey: key("exact"), Lineage: db, At: first, Limit: 100 * mib},
		{SeriesKey: key("exact"), Lineage: db, At: second, Limit: 200 * mib},
		{SeriesKey: key("job"), At: ago(39 * time.Minute)},
		{SeriesKey: key("older"), At: ago(39 * time.Minute)},
		{SeriesKey: key("older"), At: ago(19 * time.Minute)},
	}
	equal(t, "in one pass", kills(newRig(p.URL).once(t)), want)

	r := newRig(p.URL)
	for _, minutes := range []time.Duration{40, 39, 38, 37, 20, 19, 0} {
		must(t, r.collector(t).Once(t.Context(), ago(minutes*time.Minute)))
	}
	equal(t, "in many passes", kills(r), want)
}
