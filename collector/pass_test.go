package collector_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

const day = 24 * time.Hour

func TestEightDaysStayUnderThePointLimit(t *testing.T) {
	p := prometheus(t, scrapes{ago(8 * day), end, time.Minute}.pod("pod=web", ""))
	var bar strings.Builder
	r := newRig(p.URL)
	r.Collector.Backfill, r.Progress = 10*day, &bar
	r.once(t)

	measured := 0
	for i, b := range r.batches {
		if len(b.Series) != 1 || i < len(r.batches)-1 && b.Span.To.Minute() != 0 {
			t.Fatalf("batch %v has %d series, want 1 and an end on the hour", b.Span, len(b.Series))
		}
		for _, s := range b.Series[0].Samples {
			if s.Memory == 64*mib {
				measured++
			}
		}
	}
	equal(t, "minutes", measured, 8*24*60)
	equal(t, "gaps", r.gaps(), nil)
	equal(t, "progress bar", strings.Contains(bar.String(), "Reading history"), true)
}

func TestRunReadsEachMinuteOnceAndOutlivesAFault(t *testing.T) {
	p := prometheus(t, scrapes{ago(time.Hour), end.Add(time.Hour), 30 * time.Second}.pod("pod=web", ""))
	var broken atomic.Bool
	reads := map[int]int{}
	r := newRig(proxy(t, p.URL, func(w http.ResponseWriter, _ *http.Request, form url.Values) bool {
		if broken.Load() {
			return answer(w, http.StatusUnauthorized, "")
		}
		if asksFor(form, memoryMetric) {
			first, _ := strconv.Atoi(form.Get("start"))
			final, _ := strconv.Atoi(form.Get("end"))
			for minute := first; minute <= final; minute += 60 {
				reads[minute]++
			}
		}
		return false
	}))
	passes := r.run(t)
	<-passes
	r.tick()
	<-passes
	broken.Store(true)
	r.tick()
	r.idle()
	equal(t, "watermark during the fault", r.mark, end.Add(time.Minute))
	equal(t, "the fault is logged", strings.Contains(r.log.String(), "refused access"), true)
	broken.Store(false)
	r.tick()
	<-passes

	want := map[int]int{}
	for minute := ago(89 * time.Minute); !minute.After(end.Add(3 * time.Minute)); minute = minute.Add(time.Minute) {
		want[int(minute.Unix())] = 1
	}
	equal(t, "reads of each minute", reads, want)
	equal(t, "watermark", r.mark, end.Add(3*time.Minute))
}

func TestAnEmptyNamespaceIsNoOutage(t *testing.T) {
	const every = 3 * time.Minute
	outage := model.Span{From: ago(time.Hour), To: ago(30 * time.Minute)}
	ran := scrapes{ago(3 * time.Hour), ago(2 * time.Hour), every}
	p := prometheus(t, ran.pod("pod=job namespace=jobs", ""),
		scrapes{ago(4 * time.Hour), outage.From, every}.pod("pod=web", ""), scrapes{outage.To, end, every}.pod("pod=web", ""),
		scrapes{ago(24 * time.Minute), ago(9 * time.Minute), every}.usage("pod=slow namespace=late", 1, mib),
		[]testenv.Series{last(time.Hour).gauge("kube_pod_info", "pod=slow namespace=late", 1)})
	read := func(namespaces ...string) *rig {
		r := newRig(p.URL)
		r.Collector.Namespaces, r.Collector.Backfill = namespaces, 4*time.Hour
		return r.once(t)
	}
	r := read("jobs")
	equal(t, "watermark", r.mark, end)
	equal(t, "pods", r.inventory.Pods, nil)
	equal(t, "a sample, with the windows of the cluster's scrapes", r.sample("job", ago(151*time.Minute)), read().sample("job", ago(151*time.Minute)))
	if gaps := r.gaps(); len(gaps) != 1 || !outage.Contains(gaps[0].From) || gaps[0].To.Sub(outage.To) > every {
		t.Errorf("the gaps are %v, want only %v", gaps, outage)
	}
	if mark := read("late").mark; !mark.Before(ago(5 * time.Minute)) {
		t.Errorf("the watermark is %v, but the samples of a running pod must be waited for", mark)
	}
}

func TestWatermark(t *testing.T) {
	early, late := scrapes{ago(6 * time.Hour), ago(4 * time.Hour), 30 * time.Second}, last(2*time.Hour)
	p := prometheus(t, early.pod("pod=old", ""), late.pod("pod=new", ""))
	// The rate of the old pod goes on for four minutes after its last scrape.
	hole := model.Span{From: ago(4*time.Hour - 4*time.Minute), To: ago(2 * time.Hour)}

	t.Run("catches up, and records what the source lacks", func(t *testing.T) {
		r := newRig(p.URL)
		must(t, r.collector(t).Once(t.Context(), ago(5*time.Hour)))
		equal(t, "watermark", r.mark, ago(5*time.Hour))
		equal(t, "inventory then", r.inventory.Pods[0].Name, "old")
		r.once(t)
		equal(t, "watermark", r.mark, end)
		equal(t, "gaps", r.gaps(), []model.Span{hole})

		must(t, r.collector(t).Once(t.Context(), ago(5*time.Hour)))
		equal(t, "inventory after a pass in the past", r.inventory.Pods[0].Name, "new")
	})
	t.Run("gives up what is older than the retention", func(t *testing.T) {
		r := newRig(p.URL)
		r.mark, r.Retention = ago(30*day), time.Hour
		r.once(t)
		equal(t, "start", r.batches[0].Span.From, ago(time.Hour))
		equal(t, "gaps", r.gaps(), []model.Span{{From: ago(30 * day), To: ago(time.Hour)}})
	})
	t.Run("waits 15 minutes for a late back end", func(t *testing.T) {
		r := newRig(p.URL)
		r.clock.Step(10 * time.Minute)
		equal(t, "watermark", r.once(t).mark, end)
		r.clock.Step(20 * time.Minute)
		equal(t, "watermark later", r.once(t).mark, end.Add(17*time.Minute))
	})
	t.Run("takes data that ended hours ago", func(t *testing.T) {
		r := newRig(p.URL)
		r.Collector.Backfill = day
		r.clock.Step(5 * time.Hour)
		equal(t, "the last inventory", r.once(t).inventory.Pods[0].Name, "new")
	})
	t.Run("goes on after another collector", func(t *testing.T) {
		r := newRig(p.URL)
		r.beforeWrite = func() { r.mark = ago(7 * time.Minute) }
		r.once(t)
		equal(t, "spans", gather(r.sink, func(b model.Batch) []model.Span { return []model.Span{b.Span} }),
			[]model.Span{{From: ago(7 * time.Minute), To: end}})
	})
}

// shardedSink leaves some namespaces to other collectors.
type shardedSink struct {
	*sink
	others []string
}

func (s *shardedSink) Claim(context.Context) ([]string, error) { return s.others, nil }

func TestTheInventoryIsReadAgainWhenItIsOldOrTheShardChanges(t *testing.T) {
	h := scrapes{ago(20 * time.Minute), end.Add(10 * time.Minute), 30 * time.Second}
	r := newRig(prometheus(t, h.pod("pod=web", ""), h.pod("pod=db namespace=data", "")).URL)
	shard := &shardedSink{r.sink, []string{"data"}}
	r.Sink = shard
	c := r.collector(t)
	after := func(wait time.Duration, readAt time.Duration, pods int) {
		t.Helper()
		r.clock.Step(wait)
		must(t, c.Once(t.Context(), time.Time{}))
		equal(t, "time of the inventory", r.inventory.At, end.Add(readAt))
		equal(t, "pods", len(r.inventory.Pods), pods)
	}
	after(0, 0, 1)
	after(4*time.Minute, 0, 1)
	after(time.Minute, 5*time.Minute, 1)
	shard.others = nil
	after(time.Minute, 6*time.Minute, 2)
}

func TestQueryCountIsIndependentOfContainers(t *testing.T) {
	p := prometheus(t)
	var queries atomic.Int64
	address := proxy(t, p.URL, func(http.ResponseWriter, *http.Request, url.Values) bool {
		queries.Add(1)
		return false
	})
	collect := func() *rig {
		r := newRig(address)
		// A stream that the proxy refuses would cancel the queries beside it, which may or may not have been sent.
		r.Prometheus.RemoteRead = false
		return r.once(t)
	}
	p.Load(t, last(20*time.Minute).pod("pod=web", "StatefulSet/web"))
	collect()
	forOne := queries.Swap(0)
	for i := range 100 {
		p.Load(t, last(20*time.Minute).pod(fmt.Sprintf("pod=web-%d namespace=ns%d", i, i%10), "StatefulSet/web"))
	}
	equal(t, "containers", len(collect().workloads()), 101)
	equal(t, "queries", queries.Load(), forOne)
}
