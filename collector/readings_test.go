package collector_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	cadvisor = "job=kubelet namespace=shop container=app "
	gib      = 1024 * mib
)

// inEachMode reads the last 8 hours as collect does, and as scan does. The two must agree on every hour.
func inEachMode(t *testing.T, url string, check func(*testing.T, *rig)) {
	t.Helper()
	collect, scan := collected(t, newRig(url), 8*time.Hour), scanned(t, newRig(url), 8*time.Hour)
	t.Run("collect", func(t *testing.T) { check(t, collect) })
	t.Run("scan", func(t *testing.T) { check(t, scan) })
	equal(t, "hours of the two modes", scan.hours(t), collect.hours(t))
}

// highest has each pod's peak, as in "300m 200Mi".
func (s *sink) highest() map[string]string {
	samples, all := map[string][]model.Sample{}, map[string]string{}
	for _, series := range gather(s, func(b model.Batch) []model.Series { return b.Series }) {
		samples[series.Pod] = append(samples[series.Pod], series.Samples...)
	}
	for pod := range samples {
		var cpu, memory model.Amount
		for _, sample := range samples[pod] {
			cpu, memory = max(cpu, sample.Demand(model.CPU)), max(memory, sample.Memory)
		}
		all[pod] = fmt.Sprintf("%dm %dMi", (cpu+500)/1000, memory/mib)
	}
	return all
}

// altered changes the scrapes in (from, to] of a series.
func altered(s testenv.Series, from, to time.Time, change func(float64) float64) testenv.Series {
	for i, p := range s.Points {
		if p.Time.After(from) && !p.Time.After(to) {
			s.Points[i].Value = change(p.Value)
		}
	}
	return s
}

func (s scrapes) node(name string, cores, bytes float64) []testenv.Series {
	return []testenv.Series{
		s.gauge("kube_node_status_capacity", "job=ksm resource=cpu node="+name, cores),
		s.gauge("kube_node_status_capacity", "job=ksm resource=memory node="+name, bytes),
	}
}

func (r *rig) logged(words string) int { return strings.Count(r.log.String(), words) }

func TestACounterThatJumpsOrDipsLeavesAGap(t *testing.T) {
	h := scrapes{ago(9 * time.Hour), end, time.Minute}
	// The last scrape of an hour, so that the return to the true count is in the next.
	at := end.Truncate(time.Hour).Add(-4 * time.Hour)
	all, want := h.node("n1", 64, 256*gib), map[string]string{}
	for name, c := range map[string]struct {
		until  time.Time
		change func(float64) float64
	}{
		"huge":     {at, func(float64) float64 { return 4e9 }},
		"modest":   {at, func(v float64) float64 { return v + 700 }},
		"slip":     {at, func(v float64) float64 { return v - 20 }},
		"fraction": {at, func(v float64) float64 { return v / 3 }},
		"blank":    {at, func(float64) float64 { return 0 }},
		"lasting":  {end, func(v float64) float64 { return v + 1e6 }},
	} {
		for pod, labels := range map[string]string{name: " id=a", name + "-without-id": ""} {
			usage := h.usage("pod="+pod+labels, 0.3, 200*mib)
			all = append(all, altered(usage[0], at.Add(-time.Minute), c.until, c.change), usage[1])
			want[pod] = "300m 200Mi"
		}
	}
	p := prometheus(t, all)
	check := func(t *testing.T, r *rig) {
		t.Helper()
		equal(t, "peaks", r.highest(), want)
		equal(t, "the minute of the jump", r.sample("modest", at), model.Sample{CPU: model.Missing, Memory: 200 * mib})
		equal(t, "ten minutes later", r.sample("modest", at.Add(10*time.Minute)).CPU, 300_000)
		equal(t, "start-ups", r.startupMillicores(), nil)
	}
	inEachMode(t, p.URL, check)
	t.Run("minute by minute", func(t *testing.T) {
		r := newRig(p.URL)
		c := r.collector(t)
		for minute := -2; minute <= 10; minute++ {
			must(t, c.Once(t.Context(), at.Add(time.Duration(minute)*time.Minute)))
		}
		check(t, r)
	})
}

func TestZeroBytesAreAGap(t *testing.T) {
	h, from, to := last(9*time.Hour), ago(6*time.Hour+10*time.Minute), ago(4*time.Hour)
	zero := func(float64) float64 { return 0 }
	blind, blink := h.usage("pod=blind id=a", 0.02, 300*mib), h.usage("pod=blink id=a", 0.02, 300*mib)
	p := prometheus(t, h.usage("pod=sandbox", 0, 0), h.usage("pod=sandbox container=", 2, gib), h.usage("pod=idle", 0, 5*mib),
		h.usage("pod=twin id=new", 0.7, 90*mib), h.usage("pod=twin id=dead", 0, 0), []testenv.Series{
			altered(blind[0], from, to, zero), altered(blind[1], from, to, zero), blink[0], altered(blink[1], from, from.Add(20*time.Minute), zero),
		})
	inEachMode(t, p.URL, func(t *testing.T, r *rig) {
		equal(t, "peaks", r.highest(), map[string]string{"blind": "20m 300Mi", "blink": "20m 300Mi", "idle": "0m 5Mi", "twin": "700m 90Mi"})
		equal(t, "while it reads 0", r.sample("blind", ago(5*time.Hour)), model.NoSample)
		equal(t, "no CPU in a container that has memory", r.sample("idle", end), model.Sample{Memory: 5 * mib})
		equal(t, "log lines", r.logged("reads 0 bytes"), 1)
	})

	t.Run("in every container", func(t *testing.T) {
		r := newRig(prometheus(t, h.usage("pod=sandbox", 0, 0)).URL).once(t)
		equal(t, "watermark, short of the minutes that may be late", r.mark, ago(13*time.Minute))
		equal(t, "containers with usage", r.workloads(), nil)
	})
}

func TestMoreThanTheNodeHasIsAGap(t *testing.T) {
	h, night := last(9*time.Hour), scrapes{ago(7 * time.Hour), ago(5 * time.Hour), 30 * time.Second}
	from, to := ago(6*time.Hour), ago(6*time.Hour-time.Minute)
	// Each of these shows 8 cores and 20 GiB for a moment.
	spiking := func(pod string) []testenv.Series {
		usage := h.usage("pod="+pod, 1, gib)
		return []testenv.Series{
			altered(usage[0], from, end, func(v float64) float64 { return v + 7*270 }), altered(usage[1], from, to, func(float64) float64 { return 20 * gib }),
		}
	}
	on := func(s scrapes, pod, node string) []testenv.Series {
		return []testenv.Series{s.gauge("kube_pod_info", "job=ksm namespace=shop pod="+pod+" node="+node, 1)}
	}
	p := prometheus(t, h.node("small", 4, 16*gib), night.node("large", 32, 128*gib),
		spiking("on-small"), on(h, "on-small", "small"),
		h.usage("pod=saturating", 4.1, 15*gib), on(h, "saturating", "small"),
		night.usage("pod=on-a-node-that-is-gone", 24, 100*gib), on(night, "on-a-node-that-is-gone", "large"),
		night.usage("pod=on-an-unknown-node", 90, 500*gib), on(night, "on-an-unknown-node", "unknown"))
	inEachMode(t, p.URL, func(t *testing.T, r *rig) {
		got := r.highest()
		if p.Backend == testenv.VictoriaMetrics {
			t.Skip("its rate spreads a step over another number of scrapes")
		}
		equal(t, "peaks", got, map[string]string{
			"on-small": "1000m 1024Mi", "saturating": "4100m 15360Mi", "on-a-node-that-is-gone": "24000m 102400Mi", "on-an-unknown-node": "90000m 512000Mi",
		})
	})

	t.Run("by cAdvisor's word", func(t *testing.T) {
		p := prometheus(t, spiking("web"), []testenv.Series{
			h.gauge("machine_cpu_cores", "instance=small", 4), h.gauge("machine_memory_bytes", "instance=small", 16*gib),
		})
		inEachMode(t, p.URL, func(t *testing.T, r *rig) {
			equal(t, "peaks", r.highest(), map[string]string{"web": "1000m 1024Mi"})
		})
	})
}

func TestTheSeriesOfEachCoreAddUp(t *testing.T) {
	h, born := last(9*time.Hour), ago(4*time.Hour)
	cores := func(s scrapes, labels string) (all []testenv.Series) {
		for core, rate := range []float64{0.1, 0.2, 0.3, 0.6} {
			all = append(all, s.counter(cpuMetric, fmt.Sprintf("%s%s cpu=cpu%02d", cadvisor, labels, core), rate))
		}
		return append(all, s.gauge(memoryMetric, cadvisor+labels, 80*mib))
	}
	p := prometheus(t, cores(h, "pod=split"), cores(h, "pod=twice"), cores(h, "pod=twice job=cadvisor"),
		cores(h, "pod=with-total"), []testenv.Series{h.counter(cpuMetric, cadvisor+"pod=with-total cpu=total", 1.2)},
		cores(scrapes{born, end, h.every}, "pod=new"))
	inEachMode(t, p.URL, func(t *testing.T, r *rig) {
		const want = "1200m 80Mi"
		equal(t, "peaks", r.highest(), map[string]string{"split": want, "twice": want, "with-total": want, "new": want})
		equal(t, "start-ups", r.startupMillicores(), map[string]float64{"new": 1200})
	})
}

func TestWindowsFitSlowScrapes(t *testing.T) {
	for _, c := range []struct {
		every, asked time.Duration
		widened      string
	}{
		{2 * time.Minute, 5 * time.Minute, ""},
		{4 * time.Minute, 5 * time.Minute, "window=12m"},
		{10 * time.Minute, 5 * time.Minute, "window=30m"},
		{4 * time.Minute, 20 * time.Minute, ""},
	} {
		t.Run(fmt.Sprint(c.every, " with ", c.asked), func(t *testing.T) {
			born := end.Truncate(time.Hour).Add(-4 * time.Hour)
			p := prometheus(t, scrapes{ago(11 * time.Hour), end, c.every}.usage("pod=web", 0.4, 300*mib),
				life{born: born, burst: 2 * c.every}.scraped(scrapes{born, end, c.every}, "pod=new"))
			for _, read := range []func(*testing.T, *rig, time.Duration) *rig{collected, scanned} {
				r := newRig(p.URL)
				r.Collector.RateWindow = c.asked
				read(t, r, 8*time.Hour)
				for minute := range 8 * 60 {
					if got := r.sample("web", ago(time.Duration(minute)*time.Minute)); got != (model.Sample{CPU: 400_000, Memory: 300 * mib}) {
						t.Fatalf("%d minutes ago: got %+v, want 400m and 300Mi", minute, got)
					}
				}
				equal(t, "start-ups", r.startupMillicores(), map[string]float64{"new": 2000})
				equal(t, "says so", r.logged("rate window was widened") == 1 && r.logged(c.widened) > 0, c.widened != "")
			}
		})
	}
}

func TestAMissingContainerLabelIsNamed(t *testing.T) {
	h := last(time.Hour)
	docker := h.usage("pod=a container= instance=n1", 1, gib)
	failsWith(t, newRig(prometheus(t, docker).URL).try(t), "has a container label")

	containerd := slices.Concat(h.usage("pod=b instance=n2", 1, gib), h.usage("pod=b container= instance=n2", 1, gib))
	equal(t, "lines on a mixed cluster", newRig(prometheus(t, docker, containerd).URL).once(t).logged("no container label on some nodes"), 1)
	equal(t, "lines on a sound one", newRig(prometheus(t, containerd).URL).once(t).logged("container label"), 0)
}

func TestStartsAreFoundAtAnyMinute(t *testing.T) {
	hour := end.Truncate(time.Hour).Add(-4 * time.Hour)
	all, want := last(9*time.Hour).usage("pod=steady id=a", 1, mib), map[string]float64{}
	for _, offset := range []time.Duration{-5 * time.Minute, -2 * time.Minute, -15 * time.Second, 0, 27 * time.Minute} {
		born, pod := hour.Add(offset), fmt.Sprint("pod", offset)
		want[pod], want["restarted-"+pod] = 2000, 2000
		// It is calm at first, so that its burst may fall into the next hour.
		late := func(labels string) []testenv.Series {
			s := scrapes{born, end, 15 * time.Second}
			return []testenv.Series{s.gauge(memoryMetric, cadvisor+labels, mib), s.series(cpuMetric, cadvisor+labels, func(t time.Time) float64 {
				return 1 + 2*min(max(t.Sub(born)-3*time.Minute, 0), time.Minute).Seconds()
			})}
		}
		all = slices.Concat(all, late("id=a pod="+pod), late("id=b pod=restarted-"+pod),
			scrapes{ago(9 * time.Hour), born, 15 * time.Second}.usage("id=a pod=restarted-"+pod, 0.1, mib))
	}
	inEachMode(t, prometheus(t, all).URL, func(t *testing.T, r *rig) {
		equal(t, "start-ups", r.startupMillicores(), want)
	})
}
