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

// peaksOf is what OnlyPeaks promises of a container.
type peaksOf struct {
	All, EveryThirdHour model.Amount
	Memory              map[time.Time]model.Amount
	Blocks              map[time.Time]bool
	First, Last         time.Time
	ConstrainedHours    []time.Time
	LastHour            []model.Sample
}

func everyThirdHour(start time.Time) bool { return start.Hour()%3 == 0 }

func (s *sink) peaks() map[string]*peaksOf {
	all := map[string]*peaksOf{}
	for _, b := range s.batches {
		for _, series := range b.Series {
			if all[series.Pod] == nil {
				all[series.Pod] = &peaksOf{Memory: map[time.Time]model.Amount{}, Blocks: map[time.Time]bool{}, First: series.FirstMinute(b.Span)}
			}
			for i, sample := range series.Samples {
				if !sample.Empty() {
					all[series.Pod].add(b.Span.Minute(i), sample)
				}
			}
		}
	}
	return all
}

func (p *peaksOf) add(minute time.Time, sample model.Sample) {
	hour, _ := model.HourOf(minute)
	p.All, p.Memory[hour], p.Last = max(p.All, sample.Demand(model.CPU)), max(p.Memory[hour], sample.Memory), minute
	if everyThirdHour(hour) {
		p.EveryThirdHour = max(p.EveryThirdHour, sample.Demand(model.CPU))
	}
	if sample.CPU != model.Missing && sample.Memory != model.Missing {
		p.Blocks[minute.Add(-time.Minute).Truncate(5*time.Minute)] = true
	}
	if sample.Constrained {
		p.ConstrainedHours = slices.Compact(append(p.ConstrainedHours, hour))
	}
	if minute.After(ago(time.Hour)) {
		p.LastHour = append(p.LastHour, sample)
	}
}

// irregularDay has a pod for each thing that hourly maxima would hide.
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
	// Its hour of most demand is one of the calmest in raw CPU.
	starved := slices.Concat(day.usage("pod=starved id=a", 0.5, mib), during(18.3, 18).usage("pod=starved id=b", 0.6, mib), []testenv.Series{
		day.series(pressureMetric, "job=kubelet namespace=shop container=app pod=starved id=a", func(t time.Time) float64 {
			return 0.9 * min(max(t.Sub(at(8.2)).Seconds(), 0), 600)
		}),
	})
	return slices.Concat(outage, infinite, starved,
		noisy(day, "pod=steady id=a", 1), day.usage("pod=calm id=a", 0.1, mib),
		noisy(day, "pod=twice id=a", 1), noisy(day, "pod=twice id=a job=other", 1),
		noisy(during(15.47, 5.53), "pod=passing id=a", 1), noisy(during(9.2, 9.19), "pod=brief id=a", 1),
		noisy(during(24, 12.5), "pod=restarted id=a", 1), noisy(during(12.5, 0), "pod=restarted id=b", 2),
		join(noisy(during(24, 10.1), "pod=reset", 1), noisy(during(10.1, 0), "pod=reset", 0.1)),
		noisy(day, "pod=held id=a", 1), noisy(day, "pod=held-until-an-hour-ends id=a", 1),
		[]testenv.Series{
			scrapes{at(4), end.Truncate(time.Hour).Add(-3*time.Hour - time.Minute), day.every}.
				gauge("tare_agent_suppressed_pod_limit_cores", "namespace=shop pod=held-until-an-hour-ends", 0.1),
		},
		[]testenv.Series{during(14.7, 14.52).gauge("tare_agent_suppressed_pod_limit_cores", "namespace=shop pod=held", 0.1)})
}

// storedPeaks has each pod's highest values in the summaries of a store, and the minutes that those count.
func storedPeaks(t *testing.T, batches []model.Batch) map[string][3]int64 {
	s, all := memstore.New(), map[string][3]int64{}
	for _, b := range batches {
		must(t, s.Write(t.Context(), b))
	}
	must(t, s.Read(t.Context(), time.Time{}, end, func(snapshot model.Snapshot) error {
		for hour, err := range snapshot.Hours {
			must(t, err)
			pod := snapshot.Series[hour.Series].Pod
			all[pod] = [3]int64{
				max(all[pod][0], int64(hour.Max[model.CPU])), max(all[pod][1], int64(hour.Max[model.Memory])),
				all[pod][2] + int64(bits.OnesCount64(hour.Minutes[model.CPU])),
			}
		}
		return nil
	}))
	return all
}

func TestOnlyPeaksGivesThePeaksOfEveryMinute(t *testing.T) {
	p := prometheus(t, irregularDay())
	read := func(url string, peaks ...func(time.Time) bool) *rig {
		r := newRig(url)
		r.Collector.Backfill, r.OnlyPeaks = 22*time.Hour, peaks
		return r.once(t)
	}
	peaks := []func(time.Time) bool{func(time.Time) bool { return true }, everyThirdHour}
	minutes, hourly := read(p.URL), read(p.URL, peaks...)
	want := minutes.peaks()
	equal(t, "peaks", hourly.peaks(), want)

	flat := 0
	for hour := range 22 {
		minute := end.Add(-time.Duration(hour) * time.Hour)
		if hourly.sample("steady", minute) != minutes.sample("steady", minute) {
			flat++
		}
	}
	if flat == 0 {
		t.Error("every hour was read minute by minute")
	}

	t.Run("the in-memory store has the same peaks", func(t *testing.T) {
		equal(t, "peaks", storedPeaks(t, hourly.batches), storedPeaks(t, minutes.batches))
	})

	equal(t, "start-ups", hourly.startupMillicores(), minutes.startupMillicores())
	equal(t, "containers that started", slices.Sorted(maps.Keys(hourly.startupMillicores())), []string{"brief", "passing", "reset", "restarted", "starved"})

	t.Run("when a scrape renames the labels", func(t *testing.T) {
		all := irregularDay()
		for _, series := range all {
			for _, name := range []string{"namespace", "pod"} {
				series.Labels["exported_"+name], series.Labels[name] = series.Labels[name], "monitoring"
			}
		}
		equal(t, "peaks", read(prometheus(t, all).URL, peaks...).peaks(), want)
	})

	t.Run("when hourly queries have to be split", func(t *testing.T) {
		limited := proxy(t, p.URL, func(w http.ResponseWriter, _ *http.Request, form url.Values) bool {
			from, _ := time.ParseDuration(form.Get("start") + "s")
			to, _ := time.ParseDuration(form.Get("end") + "s")
			return strings.Contains(form.Get("query"), "59s:") && to-from > 4*time.Hour &&
				answer(w, http.StatusUnprocessableEntity, `{"status":"error","errorType":"execution","error":"too many samples"}`)
		})
		equal(t, "peaks", read(limited, peaks...).peaks(), want)
	})
}
