package decide

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

func TestWorkloadSizes(t *testing.T) {
	steady := flat(100, 200*mi)
	waiting := usage(func(time.Duration) model.Sample {
		return model.Sample{CPU: 500_000, Memory: gi.Amount(), CPUWait: 200_000}
	})
	suppressed := usage(func(ago time.Duration) model.Sample { s := waiting(ago); s.Constrained = true; return s })
	declared := size(4000, 4*gi)
	for name, c := range map[string]struct {
		usage           usage
		status          model.Code
		request, static model.Resources
		limit           model.Bytes
	}{
		"steady":                          {steady, "ok", size(100, 200*mi), size(100, 200*mi), 400 * mi},
		"half a core at 20% PSI":          {waiting, "ok", size(600, gi), size(600, gi), 2 * gi},
		"floors":                          {flat(0, mi), "ok", size(10, 16*mi), size(10, 16*mi), 128 * mi},
		"rounding comes last":             {flat(100, 100*mi+1), "ok", size(100, 101*mi), size(100, 101*mi), 201 * mi},
		"a spike in the last hour":        {steady.spike(59*time.Minute, 900, gi), "ok", size(900, gi), size(900, gi), 2 * gi},
		"a spike just over an hour ago":   {steady.spike(time.Hour, 900, gi), "ok", size(100, 200*mi), size(900, gi), 2 * gi},
		"this hour 7 days ago":            {steady.spike(7*day+25*time.Minute, 900, gi), "ok", size(900, gi), size(900, gi), 2 * gi},
		"another hour of the week":        {steady.spike(3*day+2*time.Hour, 900, gi), "ok", size(100, 200*mi), size(900, gi), 2 * gi},
		"before the week":                 {steady.spike(7*day+time.Hour, 900, gi), "ok", size(100, 200*mi), size(900, gi), 2 * gi},
		"three days add no limit":         {steady.since(3 * day), "ok", size(100, 200*mi), size(100, 200*mi), 0},
		"a week with a long gap nor that": {steady.during(6*day, 2*day, none), "ok", size(100, 200*mi), size(100, 200*mi), 0},
		"23 hours shrink nothing":         {steady.since(23 * time.Hour), "short_history", declared, declared, 0},
		"but may raise":                   {flat(5000, gi).since(2 * time.Hour), "short_history", size(5000, 4*gi), size(5000, 4*gi), 0},
		"a gap is not history":            {steady.during(8*day-time.Hour, time.Hour, none), "short_history", declared, declared, 0},
		"too few samples":                 {steady.since(10 * time.Minute), "too_little_data", declared, declared, 0},
		"no samples":                      {none, "too_little_data", declared, declared, 0},
		"stale":                           {steady.during(20*time.Minute, 0, none), "stale", declared, declared, 0},
		"suppression: no PSI, no shrink":  {flat(500, gi).during(time.Hour, 0, suppressed), "ok", size(4000, gi), size(4000, gi), 2 * gi},
		"an hour never seen takes the week's maximum": {
			steady.spike(5*time.Hour, 700, 200*mi).during(day+time.Hour, day-time.Hour, none).since(40 * time.Hour), "ok", size(700, 200*mi), size(700, 200*mi), 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.pod("web", c.usage)
			r := w.decide(t).workload(t, "web")
			equal(t, "status", r.Status, c.status)
			equal(t, "request", r.Admission.Requests, c.request)
			equal(t, "static", r.Static, c.static)
			equal(t, "limit", r.Admission.Limits.Memory, c.limit)
			if c.status != model.CodeOK && r.Reason == "" {
				t.Error("no reason is given")
			}
		})
	}
}

func TestBaseIsTheInterpolatedP75OfItsWindow(t *testing.T) {
	w := newWorld()
	w.pod("web", func(ago time.Duration) model.Sample {
		n := model.Amount(min(ago/time.Minute, 60))
		return model.Sample{CPU: n * 100_000, Memory: n * 1000}
	})
	usage := w.decide(t).workload(t, "web").Usage
	equal(t, "CPU base", usage[model.CPU].Base, 675_000)
	equal(t, "memory base", usage[model.Memory].Base, 21_750)
}

func TestTheNextHourCountsWithinTenMinutes(t *testing.T) {
	for minute, want := range map[int]model.Millicores{49: 100, 55: 900} {
		w := newWorld()
		w.at = time.Date(2026, 3, 10, 8, minute, 0, 0, time.UTC)
		w.pod("web", flat(100, gi).spike(w.at.Sub(time.Date(2026, 3, 9, 9, 1, 0, 0, time.UTC)), 900, gi))
		equal(t, "request", w.decide(t).workload(t, "web").Admission.Requests.CPU, want)
	}
}

func TestHistorySurvivesARolloutAndShowsTheHighestReplica(t *testing.T) {
	w := newWorld()
	w.pod("web", flat(100, gi).spike(2*day, 800, gi).between(8*day, 5*time.Minute)).gone = true
	w.pod("web", flat(50, gi).since(5*time.Minute)).sized(size(3000, gi), model.Resources{})
	w.pod("web", flat(300, gi).since(5*time.Minute)).sized(size(2000, gi), model.Resources{}).Created = noon.Add(-5 * time.Minute)
	d := w.decide(t)
	r := d.workload(t, "web")
	equal(t, "rows", len(d.Workloads), 1)
	equal(t, "status", r.Status, model.CodeOK)
	equal(t, "replicas", r.Replicas, 2)
	equal(t, "base", r.Usage[model.CPU].Base.Millicores(), 300)
	equal(t, "request", r.Admission.Requests.CPU, 800)
	equal(t, "declared, of the newest pod", r.Declared.Requests.CPU, 2000)
	equal(t, "current, of the highest", r.Current.Requests.CPU, 3000)
}

func TestMemoryLimits(t *testing.T) {
	for name, c := range map[string]struct {
		history, killed time.Duration
		present, want   model.Bytes
		kills           int
	}{
		"lowered with a week":        {history: 8 * day, present: 8 * gi, want: 2 * gi},
		"not lowered without":        {history: 6 * day, present: 8 * gi, want: 8 * gi},
		"raised without":             {history: 2 * day, present: 1500 * mi, want: 2 * gi},
		"twice the limit at a kill":  {history: 8 * day, killed: 6 * day, present: 1500 * mi, want: 3000 * mi, kills: 1},
		"a kill is forgotten":        {history: 8 * day, killed: 7*day + time.Minute, present: 1500 * mi, want: 2 * gi},
		"a kill needs no other data": {history: time.Minute, killed: 3 * time.Minute, present: 1500 * mi, want: 3000 * mi, kills: 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			p := w.pod("web", flat(100, gi).since(c.history)).sized(size(1000, gi), size(2000, c.present))
			if c.killed > 0 {
				w.kill(p, c.killed, c.present)
				w.kill(p, c.killed+time.Minute, c.present) // the same kill, as another source dates it
			}
			d := w.decide(t)
			equal(t, "limit at admission", d.workload(t, "web").Admission.Limits.Memory, c.want)
			equal(t, "limit in place", d.target(p).Limits, size(2000, c.want))
			equal(t, "kills", d.workload(t, "web").OOMCount, c.kills)
		})
	}
}

func TestGuaranteedPodsStayGuaranteed(t *testing.T) {
	for name, c := range map[string]struct {
		declared, want model.Resources
		killed         bool
	}{
		"room for bursts, and the limit": {declared: size(5500, 8*gi), want: size(4800, 2*gi)},
		"whole cores never change":       {declared: size(8000, 8*gi), want: size(8000, 2*gi)},
		"never above the original":       {declared: size(1000, 1500*mi), want: size(1000, 1500*mi)},
		"except after an OOM kill":       {declared: size(1000, 1500*mi), want: size(1000, 3000*mi), killed: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			p := w.pod("db", flat(100, 500*mi).spike(30*time.Hour, 1200, gi)).sized(c.declared, c.declared)
			if w.used(p, 0, 0); c.killed {
				w.kill(p, time.Hour, c.declared.Memory)
			}
			d, want := w.decide(t), model.Size{Requests: c.want, Limits: c.want}
			equal(t, "admission", d.workload(t, "db").Admission, want)
			equal(t, "in place", d.target(p), want)
		})
	}
	w := newWorld()
	p := w.pod("db", flat(100, gi)).sized(size(1500, 4*gi), size(1500, 4*gi)).with(model.KeyKeepGuaranteed, "false")
	d := w.decide(t)
	equal(t, "admission after opting out", d.workload(t, "db").Admission, model.Size{Requests: size(100, gi), Limits: size(0, 2*gi)})
	equal(t, "in place, where the class can't change", d.target(p), model.Size{Requests: size(1500, 2*gi), Limits: size(1500, 2*gi)})
}

func TestAnHPAsResourceIsLeftAlone(t *testing.T) {
	for container, want := range map[string]model.Millicores{"": 4000, "app": 4000, "other": 100} {
		w := newWorld()
		p := w.pod("web", flat(100, gi))
		w.namespace.HPAs = []model.HPA{{Name: "h", Target: model.Ref{Kind: "Deployment", Name: "web"}, Resource: model.CPU, Container: container}}
		d := w.decide(t)
		equal(t, "admission", d.workload(t, "web").Admission.Requests, size(want, gi))
		equal(t, "in place", d.target(p).Requests, size(want, gi))
		equal(t, "status is hpa", d.workload(t, "web").Status == model.CodeHPA, want == 4000)
	}
}

func TestJobs(t *testing.T) {
	w := newWorld()
	for run := range 7 {
		end := time.Duration(run)*day + 9*time.Hour
		w.pod("nightly", flat(700, gi).between(end+20*time.Minute, end)).of("Job", "CronJob").gone = true
	}
	for run := range 300 {
		end := time.Duration(run) * 10 * time.Minute
		w.pod("brief", flat(100, gi).between(end+time.Minute, end)).of("Job", "CronJob").gone = true
	}
	w.templates = []model.Pod{w.pods[0].Pod}
	w.pod("deleted", flat(100, gi).between(8*day, 2*day)).gone = true
	d := w.decide(t)
	nightly := d.workload(t, "nightly")
	equal(t, "status between runs", nightly.Status, model.CodeOK)
	equal(t, "size between runs", nightly.Admission, model.Size{Requests: size(700, gi), Limits: size(0, 2*gi)})
	equal(t, "base between runs", nightly.Usage[model.CPU].Base, model.Missing)
	equal(t, "status of runs too brief to measure", d.workload(t, "brief").Status, model.CodeTooLittleData)
	equal(t, "rows", len(d.Workloads), 2)
}

func TestSettingsComeFromThePodThenTheWorkloadThenTheNamespace(t *testing.T) {
	w := newWorld()
	w.config.Mode = model.ModeOff
	w.namespace.Labels = map[string]string{model.KeyMode: "apply", "team": "shop"}
	for _, name := range []string{"workload", "pod"} {
		w.owners = append(w.owners, model.Owner{Namespace: "ns", Ref: model.Ref{Kind: "Deployment", Name: name},
			Meta: model.Meta{Annotations: map[string]string{model.KeyMode: "recommend"}, Labels: map[string]string{"team": "cart"}}})
	}
	w.pod("namespace", flat(100, gi))
	w.pod("workload", flat(100, gi))
	w.pod("pod", flat(100, gi)).with(model.KeyMode, "Off")
	w.pod("typo", flat(100, gi)).with(model.KeyMode, "aply")
	d := w.decide(t)
	for name, want := range map[string]model.Mode{"namespace": "apply", "workload": "recommend", "pod": "off", "typo": "recommend"} {
		equal(t, name, d.workload(t, name).Mode, want)
	}
	equal(t, "size when off", d.workload(t, "pod").Admission.Requests, size(4000, 4*gi))
	equal(t, "reason", d.workload(t, "typo").Reason, `tare.sh/mode="aply" is not valid, and counts as recommend`)
	equal(t, "team", d.workload(t, "namespace").Labels["team"]+" "+d.workload(t, "workload").Labels["team"], "shop cart")
}
