package collector_test

import (
	"math"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// killsInOneAndManyPasses checks the kills of each pod, however the minutes around a time are cut into batches.
func killsInOneAndManyPasses(t *testing.T, url string, around time.Time, want map[string][]model.Kill) {
	t.Helper()
	many := newRig(url)
	c := many.collector(t)
	for minute := -2; minute < 12; minute++ {
		must(t, c.Once(t.Context(), around.Add(time.Duration(minute)*time.Minute)))
	}
	for name, r := range map[string]*rig{"in one pass": newRig(url), "in many": many} {
		got := map[string][]model.Kill{}
		for _, k := range gather(r.once(t).sink, func(b model.Batch) []model.OOMKill { return b.OOMKills }) {
			got[k.Pod] = append(got[k.Pod], model.Kill{At: k.At, Limit: k.Limit})
		}
		equal(t, name, got, want)
	}
}

func TestOOMEventsAreKillsUnlessShownOtherwise(t *testing.T) {
	const events, limit, state = "container_oom_events_total", "container_spec_memory_limit_bytes", "job=ksm namespace=shop container=app "
	h, killed := last(time.Hour), ago(30*time.Minute+30*time.Second)
	seen, after := ago(30*time.Minute), scrapes{killed, end, h.every}
	step := func(at time.Time, before, after float64) func(time.Time) float64 {
		return func(t time.Time) float64 {
			if t.Before(at) {
				return before
			}
			return after
		}
	}
	// kube-state-metrics shows this kill three minutes after cAdvisor.
	shown := last(27 * time.Minute)
	p := prometheus(t, h.usage("pod=child", 1, mib), []testenv.Series{
		h.series(events, cadvisor+"pod=child", step(killed, 0, 1)), h.series(limit, cadvisor+"pod=child", step(killed, 256*mib, 512*mib)),
		h.series(events, cadvisor+"pod=child job=slower", step(killed.Add(time.Minute), 0, 1)),
		h.series(events, cadvisor+"pod=again", step(killed, 3, 4)), h.gauge("kube_pod_container_resource_limits", state+"pod=again resource=memory", 64*mib),
		h.series(events, cadvisor+"pod=both", step(killed, 0, 1)),
		shown.gauge("kube_pod_container_status_last_terminated_reason", state+"pod=both reason=OOMKilled", 1),
		after.gauge(events, cadvisor+"pod=at-once", 1), after.gauge(limit, cadvisor+"pod=at-once", 32*mib),
		after.gauge("container_start_time_seconds", cadvisor+"pod=at-once", float64(killed.Unix())),
		after.gauge(events, cadvisor+"pod=after-an-outage", 2), h.gauge(events, cadvisor+"pod=never", 0),
	})
	killsInOneAndManyPasses(t, p.URL, seen, map[string][]model.Kill{
		"child": {{At: seen, Limit: 256 * mib}}, "again": {{At: seen, Limit: 64 * mib}}, "at-once": {{At: seen, Limit: 32 * mib}},
		"both": {{At: ago(26 * time.Minute)}},
	})
}

func TestTheKillOfAJobsPodThatShowsForOneScrape(t *testing.T) {
	const state = "job=ksm namespace=shop container=app pod=run "
	seen := ago(30 * time.Minute)
	// Prometheus marks a series as stale at the first scrape that lacks it, here before the minute is over.
	once := func(metric, labels string, v float64) testenv.Series {
		s := last(time.Minute).gauge(metric, state+labels, 0)
		s.Points = []testenv.Point{{Time: seen.Add(-40 * time.Second), Value: v}, {Time: seen.Add(-10 * time.Second), Value: math.Float64frombits(0x7ff0000000000002)}}
		return s
	}
	for _, prefix := range []string{"kube_pod_container", "kube_pod_init_container"} {
		p := prometheus(t, last(time.Hour).pod("pod=web", ""), []testenv.Series{
			once(prefix+"_status_terminated_reason", "reason=OOMKilled", 1), once(prefix+"_resource_limits", "resource=memory", 96*mib),
			once("kube_pod_owner", "owner_kind=Job owner_name=nightly-1", 1), once("kube_job_owner", "job_name=nightly-1 owner_kind=CronJob owner_name=nightly", 1),
		})
		killsInOneAndManyPasses(t, p.URL, seen, map[string][]model.Kill{"run": {{At: seen, Limit: 96 * mib}}})
		kills := gather(newRig(p.URL).once(t).sink, func(b model.Batch) []model.OOMKill { return b.OOMKills })
		equal(t, "workload", kills[0].Workload, model.Ref{Kind: model.KindCronJob, Name: "nightly"})
	}
}
