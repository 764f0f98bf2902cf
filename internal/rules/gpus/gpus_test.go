package gpus

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/cost"
)

var now = time.Date(2026, 3, 9, 0, 0, 0, 0, time.UTC)

const a100, wholeHour = "NVIDIA A100-SXM4-80GB", 1<<60 - 1

// device is one pod's GPU over the last hours. use gives the utilisation of the hour that began so many hours ago, or -1 for a gap.
type device struct {
	pod, model, profile string
	hours, sharers      int
	peak, size          model.Bytes
	use                 func(ago int) float64
}

func steady(use float64) func(int) float64 { return func(int) float64 { return use } }

func between(first, last int, inside, outside float64) func(int) float64 {
	return func(ago int) float64 {
		if ago >= first && ago <= last {
			return inside
		}
		return outside
	}
}

func review(devices ...device) model.GPUUse {
	in := Input{Through: now, At: now, Prices: cost.GPUPrices{Flat: cost.GPUPrice{Hourly: 2, Source: model.PriceFlat}}}
	for ago := 200; ago > 0; ago-- {
		for i, d := range devices {
			h := model.GPUHour{
				GPUHourKey: model.GPUHourKey{Start: now.Add(time.Duration(-ago) * time.Hour), Namespace: "ml", Pod: d.pod, Device: fmt.Sprint(i), Sharers: max(d.sharers, 1)},
				Lineage:    model.Lineage{Workload: model.Ref{Kind: model.KindDeployment, Name: "w"}}, Model: d.model, Profile: d.profile,
				Minutes: wholeHour, Utilisation: d.use(ago), PeakMemory: (d.peak * model.GiB).Amount(), Memory: (d.size * model.GiB).Amount(),
			}
			if h.Share = SliceShare(d.model, d.profile) / float64(h.Sharers); h.Utilisation > 0 {
				h.Busy = wholeHour
			}
			if d.peak == 0 {
				h.PeakMemory = model.Missing
			}
			if ago <= d.hours && h.Utilisation >= 0 {
				in.Hours = append(in.Hours, h)
			}
		}
	}
	return Review(in)
}

func TestAdvice(t *testing.T) {
	on := func(hours int, peak model.Bytes, use func(int) float64) device {
		return device{pod: "p", model: a100, hours: hours, peak: peak, size: 80, use: use}
	}
	of := func(name string, size, peak model.Bytes, use float64) device {
		return device{pod: "p", model: name, hours: 200, peak: peak, size: size, use: steady(use)}
	}
	byDay := func(ago int) float64 { return between(0, 7, 0.9, 0)(ago % 24) }
	inTurns := func(turn int) device {
		return device{pod: fmt.Sprint(turn), model: a100, hours: 200, use: func(ago int) float64 { return float64((ago + turn) % 2) }}
	}
	for name, c := range map[string]struct {
		devices []device
		want    string
	}{
		"idle all week":              {[]device{on(200, 1, steady(0))}, "1 GPUs, 168 idle: release  high"},
		"idle for 4 days":            {[]device{on(200, 70, between(1, 96, 0, 0.9))}, "1 GPUs, 96 idle: release  medium"},
		"idle for a weekend":         {[]device{on(200, 70, between(1, 60, 0, 0.9))}, "1 GPUs, 60 idle: keep  medium"},
		"idle for its only day":      {[]device{on(24, 1, steady(0))}, "1 GPUs, 24 idle: release  low"},
		"idle for its only 2 hours":  {[]device{on(2, 1, steady(0))}, "1 GPUs, 2 idle: too_little_data  low"},
		"a gap is not idle":          {[]device{on(200, 70, between(2, 120, -1, 0.9))}, "1 GPUs, 0 idle: keep  low"},
		"a gap is no evidence":       {[]device{on(200, 1, between(10, 150, -1, 0))}, "1 GPUs, 27 idle: release  low"},
		"gone, so nothing to free":   {[]device{on(200, 1, between(1, 24, -1, 0))}, "1 GPUs, 144 idle: release_when_idle  medium"},
		"one hour of work":           {[]device{on(200, 7, between(5, 5, 0.02, 0))}, "1 GPUs, 167 idle: release_when_idle  medium"},
		"one of four works":          {append(slices.Repeat([]device{on(200, 1, steady(0))}, 3), on(200, 70, steady(0.9))), "4 GPUs, 504 idle: fewer_gpus 1 high"},
		"just scaled up":             {append(slices.Repeat([]device{on(1, 1, steady(0))}, 3), on(200, 70, steady(0.9))), "4 GPUs, 3 idle: keep  medium"},
		"scaled up a day ago":        {append(slices.Repeat([]device{on(24, 1, steady(0))}, 3), on(200, 70, steady(0.9))), "4 GPUs, 72 idle: fewer_gpus 1 low"},
		"a pod that changed its GPU": {[]device{on(200, 7, between(1, 49, -1, 0.1)), on(50, 7, steady(0.1))}, "1 GPUs, 0 idle: mig 1g.10gb medium"},
		"two work in turns":          {[]device{inTurns(0), inTurns(1)}, "2 GPUs, 168 idle: fewer_gpus 1 low"},
		"light and small":            {[]device{on(200, 7, steady(0.1))}, "1 GPUs, 0 idle: mig 1g.10gb medium"},
		"memory picks the slice":     {[]device{on(200, 9, steady(0.1))}, "1 GPUs, 0 idle: mig 1g.20gb medium"},
		"the busiest hour picks it":  {[]device{on(200, 7, between(50, 50, 0.3, 0.01))}, "1 GPUs, 0 idle: mig 3g.40gb medium"},
		"light, but full of memory":  {[]device{on(200, 70, steady(0.05))}, "1 GPUs, 0 idle: keep  medium"},
		"light, of unknown memory":   {[]device{on(200, 0, steady(0.05))}, "1 GPUs, 0 idle: keep  medium"},
		"a pod that spans two GPUs":  {[]device{on(200, 7, steady(0.1)), on(200, 7, steady(0.1))}, "2 GPUs, 0 idle: keep  medium"},
		"no MIG, so a smaller model": {[]device{of("NVIDIA L40S", 45, 18, 0.1)}, "1 GPUs, 0 idle: smaller_gpu L4 low"},
		"the smallest model":         {[]device{of("Tesla T4", 15, 4, 0.2)}, "1 GPUs, 0 idle: share 3 medium"},
		"working hours only":         {[]device{on(200, 70, byDay)}, "1 GPUs, 112 idle: release_when_idle  medium"},
		"a slice that is too large":  {[]device{{"p", a100, "3g.40gb", 200, 1, 5, 39, steady(0.2)}}, "0.429 GPUs, 0 idle: mig 1g.10gb medium"},
		"an idle share":              {[]device{{"p", a100, "", 200, 4, 5, 80, steady(0)}}, "0.25 GPUs, 42 idle: release  high"},
	} {
		p := review(c.devices...).Workloads[0]
		if got := fmt.Sprintf("%.3g GPUs, %.0f idle: %s %s %s", p.GPUs, p.IdleHours, p.Advice, p.Target, p.Confidence); got != c.want {
			t.Errorf("%s: got %q, want %q (%s)", name, got, c.want, p.Reason)
		}
		if math.Abs(p.IdleCost-2*p.IdleHours) > 1e-6 {
			t.Errorf("%s: %v idle hours at 2 cost %v", name, p.IdleHours, p.IdleCost)
		}
	}
}

func TestAGPUOnANodeThatIsGoneCostsAsItsModelDoes(t *testing.T) {
	hour := func(pod, node, name string) model.GPUHour {
		return model.GPUHour{GPUHourKey: model.GPUHourKey{Start: now.Add(-time.Hour), Pod: pod}, Node: node, Model: name, Share: 1, Minutes: wholeHour}
	}
	use := Review(Input{Through: now, At: now, Hours: []model.GPUHour{hour("", "here", a100), hour("a", "gone", a100), hour("b", "gone", "T4")}, Prices: cost.GPUPrices{
		Nodes: map[string]cost.GPUPrice{"here": {Hourly: 3, Source: model.PriceFromFile}}, Flat: cost.GPUPrice{Hourly: 1, Source: model.PricePlaceholder},
	}})
	a, b := use.Workloads[0], use.Workloads[1]
	if got, want := fmt.Sprintln(use.FreeHours, use.FreeCost, a.IdleCost, a.Source, b.IdleCost, b.Source), "1 3 3 file 1 placeholder\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFewMinutesAreNotTheBusiestHour(t *testing.T) {
	hour := func(ago int, pod string, minutes uint64, use float64) model.GPUHour {
		return model.GPUHour{
			GPUHourKey: model.GPUHourKey{Start: now.Add(time.Duration(-ago) * time.Hour), Pod: pod, Device: pod, Sharers: 1},
			Lineage:    model.Lineage{Workload: model.Ref{Kind: model.KindDeployment, Name: "w"}}, Model: a100, Share: 1,
			Minutes: minutes, Busy: minutes, Utilisation: use, PeakMemory: model.GiB.Amount(), Memory: (80 * model.GiB).Amount(),
		}
	}
	const three, half = 1<<3 - 1, 1<<30 - 1
	for name, c := range map[string]struct {
		earlier model.GPUHour
		last    []model.GPUHour
		want    string
	}{
		"an hour that begins with a burst": {hour(0, "p", wholeHour, 0.1), []model.GPUHour{hour(1, "p", three, 1)}, "0.10: mig 1g.10gb"},
		"the same hour at its end":         {hour(0, "p", wholeHour, 0.1), []model.GPUHour{hour(1, "p", wholeHour, 0.1)}, "0.10: mig 1g.10gb"},
		"a burst in each replica":          {hour(0, "p", wholeHour, 0.1), []model.GPUHour{hour(1, "p", three, 1), hour(1, "q", three, 1), hour(1, "r", three, 1)}, "0.10: mig 1g.10gb"},
		"a burst that goes on":             {hour(0, "p", wholeHour, 0.1), []model.GPUHour{hour(1, "p", half, 0.8)}, "0.40: mig 4g.40gb"},
		"a rollout in a busy hour":         {hour(0, "p", wholeHour, 0.1), []model.GPUHour{hour(1, "p", half, 0.9), hour(1, "q", half<<30, 0.9)}, "0.90: keep "},
		"runs that are all short":          {hour(0, "p", 1<<10-1, 0.9), nil, "0.90: keep "},
	} {
		in := Input{Through: now, At: now, Prices: cost.GPUPrices{Flat: cost.GPUPrice{Source: model.PriceFlat}}}
		for ago := 100; ago > 1; ago-- {
			in.Hours = append(in.Hours, hour(ago, "p", c.earlier.Minutes, c.earlier.Utilisation))
		}
		in.Hours = append(in.Hours, c.last...)
		p := Review(in).Workloads[0]
		if got := fmt.Sprintf("%.2f: %s %s", p.BusiestHour, p.Advice, p.Target); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
