package collector_test

import (
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/memstore"
	"github.com/tare-k8s/tare/test/testenv"
)

// scanned reads the history at once, as scan does: each series apart.
func scanned(t *testing.T, r *rig, history time.Duration) *rig {
	t.Helper()
	r.Collector.Backfill, r.Summarised = history, true
	return r.once(t)
}

// collected reads the same history as a running collector does: in passes so short that Prometheus merges the series.
func collected(t *testing.T, r *rig, history time.Duration) *rig {
	t.Helper()
	const step = 10 * time.Minute
	r.Collector.Backfill, r.Collector.InventoryInterval = step, 2*history
	c := r.collector(t)
	for at := ago(history).Truncate(time.Hour).Add(step); !at.After(end); at = at.Add(step) {
		must(t, c.Once(t.Context(), at))
	}
	return r
}

// hours is what the recommender would read from scan's store: each pod's summaries, by the start of their hours.
func (s *sink) hours(t *testing.T) map[string]map[time.Time]model.Summary {
	t.Helper()
	store, all := memstore.New(), map[string]map[time.Time]model.Summary{}
	for _, b := range s.batches {
		must(t, store.Write(t.Context(), b))
	}
	must(t, store.Read(t.Context(), time.Time{}, end, func(snapshot model.Snapshot) error {
		for hour, err := range snapshot.Hours {
			must(t, err)
			pod := snapshot.Series[hour.Series].Pod
			if all[pod] == nil {
				all[pod] = map[time.Time]model.Summary{}
			}
			all[pod][hour.Start] = hour.Summary
		}
		return nil
	}))
	return all
}

// irregularDay has noisy usage and pressure, with a pod for each thing that can go wrong in an hour.
func irregularDay() []testenv.Series {
	random := rand.New(rand.NewPCG(3, 4))
	at := func(hours float64) time.Time { return ago(time.Duration(hours * float64(time.Hour))) }
	during := func(from, to float64) scrapes { return scrapes{at(from), at(to), 15 * time.Second} }
	noisy := func(s scrapes, labels string, cores float64) []testenv.Series {
		labels = "job=kubelet namespace=shop container=app " + labels
		total := func(most float64) func(time.Time) float64 {
			sum := 0.0
			return func(time.Time) float64 { sum += most * random.Float64() * s.every.Seconds(); return sum }
		}
		return []testenv.Series{
			s.series(cpuMetric, labels, total(cores)), s.series(pressureMetric, labels, total(0.03)),
			s.series(memoryMetric, labels, func(time.Time) float64 { return math.Round(random.ExpFloat64() * mib) }),
		}
	}
	join := func(a, b []testenv.Series) []testenv.Series {
		for i := range a {
			a[i].Points = append(a[i].Points, b[i].Points...)
		}
		return a
	}
	day := during(24, 0)
	outage := noisy(day, "pod=outage id=a", 1)
	for i := range outage {
		outage[i].Points = slices.DeleteFunc(outage[i].Points, func(p testenv.Point) bool { return p.Time.After(at(7.2)) && p.Time.Before(at(6.9)) })
	}
	infinite := noisy(day, "pod=infinite id=a", 1)
	infinite[2].Points[3000].Value = math.Inf(1)
	// Its last scrape reads 0 bytes, and its rate reaches into the second batch.
	zeroed := noisy(during(24, 10.53), "pod=zeroed id=a", 1)
	zeroed[2].Points[len(zeroed[2].Points)-1].Value = 0
	// Its hour of most demand is one of the calmest in raw CPU.
	starved := slices.Concat(day.usage("pod=starved id=a", 0.5, mib), during(18.3, 18).usage("pod=starved id=b", 0.6, mib), []testenv.Series{
		day.series(pressureMetric, "job=kubelet namespace=shop container=app pod=starved id=a", func(t time.Time) float64 {
			return 0.9 * min(max(t.Sub(at(8.2)).Seconds(), 0), 600)
		}),
	})
	return slices.Concat(outage, infinite, zeroed, starved,
		noisy(day, "pod=steady id=a", 1), day.usage("pod=calm id=a", 0.1, mib),
		noisy(day, "pod=twice id=a", 1), noisy(day, "pod=twice id=a job=other", 1),
		noisy(during(15.47, 5.53), "pod=passing id=a", 1), noisy(during(9.2, 9.19), "pod=brief id=a", 1),
		noisy(during(24, 12.5), "pod=restarted id=a", 1), noisy(during(12.5, 0), "pod=restarted id=b", 2),
		join(noisy(during(24, 10.1), "pod=reset", 1), noisy(during(10.1, 0), "pod=reset", 0.1)),
		// The second batch of a scan begins 10.5 hours before the end. These start around that time.
		noisy(during(10.55, 0), "pod=before-a-batch id=a", 1), noisy(during(10.45, 0), "pod=early-in-a-batch id=a", 1),
		noisy(during(10.3, 0), "pod=later-in-a-batch id=a", 1),
		// Its series comes back after a gap, with a counter that begins anew.
		join(noisy(during(24, 6), "pod=returned id=a", 1), noisy(during(5.7, 0), "pod=returned id=a", 1)),
		// No counter falls, so only the gap shows its start.
		join(during(24, 4).usage("pod=woken id=a", 0, mib), during(3.5, 0).usage("pod=woken id=a", 1, mib)),
		noisy(day, "pod=held id=a", 1), noisy(day, "pod=held-until-an-hour-ends id=a", 1),
		[]testenv.Series{
			scrapes{at(4), end.Truncate(time.Hour).Add(-3*time.Hour - time.Minute), day.every}.
				gauge("tare_agent_suppressed_pod_limit_cores", "namespace=shop pod=held-until-an-hour-ends", 0.1),
		},
		[]testenv.Series{during(14.7, 14.52).gauge("tare_agent_suppressed_pod_limit_cores", "namespace=shop pod=held", 0.1)})
}

func TestAScanGivesEveryHourAsCollectDoes(t *testing.T) {
	const history = 22 * time.Hour
	p := prometheus(t, irregularDay())
	collect := collected(t, newRig(p.URL), history)
	want := collect.hours(t)
	agrees := func(t *testing.T, url string) {
		t.Helper()
		scan := scanned(t, newRig(url), history)
		got := scan.hours(t)
		if p.Backend == testenv.VictoriaMetrics {
			// It judges the scrape interval from the range of a query, so next to a gap a long one may give one more minute of CPU.
			for pod, hours := range got {
				for start, hour := range hours {
					if w := want[pod][start]; bits.OnesCount64(hour.Minutes[model.CPU]^w.Minutes[model.CPU]) == 1 {
						hour.Minutes[model.CPU], hour.Mean[model.CPU] = w.Minutes[model.CPU], w.Mean[model.CPU]
						hours[start] = hour
					}
				}
			}
		}
		equal(t, "hours", got, want)
		equal(t, "start-ups", scan.startupMillicores(), collect.startupMillicores())
	}
	agrees(t, p.URL)
	equal(t, "containers that started", slices.Sorted(maps.Keys(collect.startupMillicores())), []string{
		"before-a-batch", "brief", "early-in-a-batch", "later-in-a-batch", "passing", "reset", "restarted", "returned", "starved", "woken",
	})
	equal(t, "hours of a pod that is scraped twice", len(want["twice"]), 22)
	for start, hour := range want["twice"] {
		if hour.Mean[model.CPU] >= hour.Max[model.CPU] || hour.Mean[model.Memory] >= hour.Max[model.Memory] {
			t.Errorf("the hour from %v is flat: %+v", start, hour)
		}
	}

	for _, names := range []string{"namespace pod", "pod"} {
		t.Run("when a scrape renames "+names, func(t *testing.T) {
			all := irregularDay()
			for _, series := range all {
				for name := range strings.FieldsSeq(names) {
					series.Labels["exported_"+name], series.Labels[name] = series.Labels[name], "monitoring"
				}
			}
			agrees(t, prometheus(t, all).URL)
		})
	}

	t.Run("when queries have to be split", func(t *testing.T) {
		agrees(t, proxy(t, p.URL, func(w http.ResponseWriter, _ *http.Request, form url.Values) bool {
			return stepped(form) > 2*time.Hour &&
				answer(w, http.StatusUnprocessableEntity, `{"status":"error","errorType":"execution","error":"too many samples"}`)
		}))
	})
}

// stepped is the length of a range query, and 0 for an instant one.
func stepped(form url.Values) time.Duration {
	from, _ := time.ParseDuration(form.Get("start") + "s")
	to, _ := time.ParseDuration(form.Get("end") + "s")
	return to - from
}

func TestAScanSparesPrometheusOperatorsOnEveryMinute(t *testing.T) {
	var plain time.Duration
	scanned(t, newRig(proxy(t, prometheus(t, irregularDay()).URL, func(_ http.ResponseWriter, _ *http.Request, form url.Values) bool {
		switch query := form.Get("query"); {
		case stepped(form) < time.Hour || strings.Contains(query, "pod=~"):
		case strings.HasPrefix(query, "rate("+cpuMetric):
			plain += stepped(form) + time.Minute
		case strings.Contains(query, "node_load1") && stepped(form) > 3*time.Hour:
			t.Errorf("asked for %v of load, which a scan doesn't keep", stepped(form))
		case strings.HasPrefix(query, "max by") && (strings.Contains(query, cpuMetric) || strings.Contains(query, memoryMetric)):
			t.Errorf("asked for %v of %s", stepped(form), query)
		}
		return false
	})), 22*time.Hour)
	equal(t, "minutes of CPU that were read apart", plain, 22*time.Hour+30*time.Minute)
}
