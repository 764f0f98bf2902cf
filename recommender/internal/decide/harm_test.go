package decide

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

func sized(requests, limits model.Resources) model.Size {
	return model.Size{Requests: requests, Limits: limits}
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

func TestByDefaultALimitOnlyRises(t *testing.T) {
	for name, c := range map[string]struct {
		declared, workingSet, unreclaimable, killedAt, want model.Bytes
	}{
		"far above usage":                       {declared: 4 * gi, workingSet: 400 * mi, unreclaimable: 300 * mi, want: 4 * gi},
		"none":                                  {workingSet: 60 * mi, unreclaimable: 50 * mi},
		"filled by page cache":                  {declared: 4 * gi, workingSet: 4000 * mi, unreclaimable: 300 * mi, want: 4 * gi},
		"filled by what may be page cache":      {declared: 4 * gi, workingSet: 4000 * mi, want: 4 * gi},
		"89% can't be reclaimed":                {declared: 1000 * mi, workingSet: 990 * mi, unreclaimable: 890 * mi, want: 1000 * mi},
		"96% can't be reclaimed":                {declared: 1000 * mi, workingSet: 990 * mi, unreclaimable: 960 * mi, want: 1200 * mi},
		"a leak stops at twice the declared":    {declared: 1000 * mi, workingSet: 1900 * mi, unreclaimable: 1900 * mi, want: 2000 * mi},
		"an OOM kill":                           {declared: gi, workingSet: 500 * mi, killedAt: gi, want: 2 * gi},
		"usage under the owner's earlier limit": {declared: 1000 * mi, workingSet: 1200 * mi, want: 1000 * mi},
	} {
		t.Run(name, func(t *testing.T) {
			w := defaultWorld()
			p := w.pod("web", flat(100, c.workingSet)).sized(size(1000, 500*mi), size(0, c.declared))
			if w.used(p, c.unreclaimable, model.Unmeasured); c.killedAt > 0 {
				w.kill(p, time.Hour, c.killedAt)
			}
			d := w.decide(t)
			want := sized(size(100, min(c.workingSet, cmp.Or(c.want, c.workingSet))), size(0, c.want))
			equal(t, "at admission", d.workload(t, "web").Admission, want)
			equal(t, "in place", d.target(p), want)
		})
	}
}

func TestATightenedLimitStaysAboveWhatTheProcessMayUse(t *testing.T) {
	for name, c := range map[string]struct {
		declared, ceiling model.Bytes
		readsLimit        bool
		want              model.Bytes
	}{
		"no ceiling":                 {declared: 4 * gi, want: 800 * mi},
		"a ceiling, with its margin": {declared: 4 * gi, ceiling: 3 * gi, want: 3840 * mi},
		"up to the declared limit":   {declared: 4 * gi, ceiling: 3600 * mi, want: 4 * gi},
		"under a limit that is new":  {ceiling: 2 * gi, want: 2560 * mi},
		"one that can't be read":     {declared: 4 * gi, ceiling: model.UnknownCeiling, want: 4 * gi},
		"which gets no new limit":    {ceiling: model.UnknownCeiling},
		"one taken from the limit":   {declared: 4 * gi, readsLimit: true, want: 4 * gi},
	} {
		t.Run(name, func(t *testing.T) {
			w := defaultWorld()
			p := w.pod("web", flat(100, 400*mi)).sized(size(1000, gi), size(0, c.declared)).with(model.KeyTightenLimits, "true")
			p.Containers[0].MemoryCeiling, p.Containers[0].ReadsLimit[model.Memory] = c.ceiling, c.readsLimit
			d := w.decide(t)
			equal(t, "at admission", d.workload(t, "web").Admission.Limits.Memory, c.want)
			equal(t, "in place", d.target(p).Limits.Memory, c.want)
		})
	}
}

func TestPageCacheDoesNotDoubleATightenedLimit(t *testing.T) {
	w := newWorld()
	p := w.pod("web", flat(100, 4000*mi)).sized(size(1000, gi), size(0, 4*gi))
	w.used(p, 300*mi, model.Unmeasured)
	equal(t, "limit", w.decide(t).target(p).Limits.Memory, 4*gi)
}

func TestLimitsThatWereTightenedComeBack(t *testing.T) {
	guaranteed := func(r model.Resources) model.Size { return sized(r, r) }
	small := sized(size(100, 200*mi), size(0, 400*mi))
	for name, c := range map[string]struct {
		declared, current model.Size
		want              model.Resources
	}{
		"lowered":    {sized(size(1000, gi), size(0, 8*gi)), small, size(0, 8*gi)},
		"added":      {sized(size(1000, gi), model.Resources{}), small, size(0, 256*gi)},
		"Guaranteed": {guaranteed(size(1500, 4*gi)), guaranteed(size(160, 400*mi)), size(1500, 4*gi)},
		"raised":     {sized(size(1000, gi), size(0, gi)), sized(size(100, 200*mi), size(0, 2*gi)), size(0, 2*gi)},
	} {
		for situation, change := range map[string]func(*world, *testPod){
			"with evidence": func(*world, *testPod) {},
			"with none":     func(_ *world, p *testPod) { p.usage[0] = none },
			"not Ready":     func(_ *world, p *testPod) { p.ReadySince = time.Time{} },
			"kept by name":  func(_ *world, p *testPod) { p.with(model.KeyKeepLimits, "true") },
			"of a JVM":      func(_ *world, p *testPod) { p.Containers[0].ReadsLimit = model.PerResource[bool]{true, true} },
			"under an HPA": func(w *world, _ *testPod) {
				w.namespace.HPAs = []model.HPA{{Target: model.Ref{Kind: "Deployment", Name: "web"}, Resource: model.Memory}}
			},
			"under a quota": func(w *world, _ *testPod) {
				w.namespace.Quotas = []model.Quota{{Requests: model.PerResource[bool]{true, true}}}
			},
		} {
			w := defaultWorld()
			p := w.pod("web", flat(100, 200*mi))
			p.Containers[0].Declared, p.Containers[0].Current = c.declared, c.current
			change(w, p)
			equal(t, name+", "+situation, w.decide(t).target(p).Limits, c.want)
		}
	}
}

func TestANewLimitRangeLowersNoLimit(t *testing.T) {
	w := defaultWorld()
	p := w.pod("web", flat(100, gi)).sized(size(1000, 2*gi), size(2000, 8*gi))
	w.namespace.LimitRanges = []model.LimitRange{{Name: "l", Max: size(0, 4*gi)}}
	equal(t, "size", w.decide(t).target(p), p.Containers[0].Current)
}

func TestByDefaultAGuaranteedPodStaysAndShowsWhatItCouldSave(t *testing.T) {
	declared := size(1500, 4*gi)
	w := defaultWorld()
	p := w.pod("db", flat(160, gi)).sized(declared, declared)
	d := w.decide(t)
	r := d.workload(t, "db")
	equal(t, "at admission", r.Admission, sized(declared, declared))
	equal(t, "in place", d.target(p), sized(declared, declared))
	equal(t, "status", r.Status, model.CodeGuaranteed)
	equal(t, "as Burstable", r.Burstable, size(160, gi))
	mentions(t, r.Reason, "tare.sh/keep-guaranteed=false", "160m", "1Gi")

	p.with(model.KeyKeepGuaranteed, "false")
	equal(t, "after opting out", w.decide(t).workload(t, "db").Admission, sized(size(160, gi), declared))

	w.kill(p, time.Hour, 4*gi)
	equal(t, "after a kill", w.decide(t).target(p), sized(size(1500, 8*gi), size(1500, 8*gi)))
}

func TestAGuaranteedCPULimitFallsOnlyWithThrottlingCounters(t *testing.T) {
	for name, c := range map[string]struct {
		declared  model.Millicores
		throttled int32
		want      model.Millicores
	}{
		"never throttled: four times its highest": {1500, 0, 640},
		"never above the declared":                {500, 0, 500},
		"no counters":                             {1500, model.Unmeasured, 1500},
		"throttled":                               {1500, 300_000, 1500},
		"whole cores":                             {4000, 0, 4000},
	} {
		w := newWorld()
		p := w.pod("db", flat(160, gi)).sized(size(c.declared, 4*gi), size(c.declared, 4*gi))
		w.used(p, 0, c.throttled)
		d, want := w.decide(t), sized(size(c.want, 2*gi), size(c.want, 2*gi))
		equal(t, name+", at admission", d.workload(t, "db").Admission, want)
		equal(t, name+", in place", d.target(p), want)
	}
}

func TestAStandbyIsSizedToTakeOver(t *testing.T) {
	for _, strategy := range []string{config.StrategyCalibrated, config.StrategyPeak} {
		for perReplica, want := range map[string]model.Resources{"false": size(2000, 6*gi), "true": size(50, 200*mi)} {
			w := defaultWorld()
			w.config.Strategy = strategy
			w.pod("db", flat(2000, 6*gi)).of("StatefulSet").sized(size(4000, 8*gi), size(0, 8*gi))
			standby := w.pod("db", flat(50, 200*mi)).of("StatefulSet").sized(size(4000, 8*gi), size(0, 8*gi)).with(model.KeyPerReplica, perReplica)
			equal(t, strategy+" per replica "+perReplica, w.decide(t).target(standby), sized(want, size(0, 8*gi)))
		}
	}
}

func TestAPodShrinksAtNightOnlyIfItCanGetItsRoomBack(t *testing.T) {
	night, morning := size(250, 1536*mi), size(1400, 6*gi)
	for name, c := range map[string]struct {
		change func(*world, *testPod)
		want   model.Resources
	}{
		"by default":          {func(w *world, _ *testPod) { w.config.Evict = false }, morning},
		"with --evict":        {func(*world, *testPod) {}, size(276, 1690*mi)}, // A tenth above the night.
		"never evicted":       {func(_ *world, p *testPod) { p.with(model.KeyEvictionRanking, "no-eviction") }, morning},
		"not to be disrupted": {func(_ *world, p *testPod) { p.with(model.KeyDoNotDisrupt, "true") }, morning},
		"under a quota": {func(w *world, _ *testPod) {
			w.namespace.Quotas = []model.Quota{{Requests: model.PerResource[bool]{true, true}}}
		}, morning},
	} {
		w := defaultWorld()
		w.config.Evict = true
		p := w.pod("web", flat(night.CPU, night.Memory).spike(10*time.Hour, morning.CPU, morning.Memory)).sized(size(2000, 8*gi), model.Resources{})
		c.change(w, p)
		d := w.decide(t)
		equal(t, name+", at admission", d.workload(t, "web").Admission.Requests, c.want)
		equal(t, name+", in place", d.target(p).Requests, c.want)
	}
}

func TestARaiseWithoutRoomIsOnRecord(t *testing.T) {
	w := defaultWorld()
	w.nodes[0].Allocatable = size(4000, 16*gi)
	p := w.pod("web", flat(1400, 6*gi)).sized(size(250, 2*gi), model.Resources{})
	w.pod("filler", none).sized(size(3750, 13*gi), model.Resources{})
	plan := w.decide(t).plan(p).Containers[0]
	equal(t, "target", plan.Target.Requests, size(250, 3*gi))
	equal(t, "unmet", plan.Unmet, size(1150, 3*gi))
}

func TestUnderAQuotaARequestRisesBackToTheDeclaredOne(t *testing.T) {
	for used, want := range map[model.Millicores]model.Millicores{800: 800, 1300: 1000} {
		w := defaultWorld()
		w.namespace.Quotas = []model.Quota{{Name: "q", Requests: model.PerResource[bool]{true, true}}}
		p := w.pod("web", flat(104, gi).during(time.Hour, 0, flat(used, gi))).sized(size(1000, gi), model.Resources{})
		p.Containers[0].Current.Requests.CPU = 104
		equal(t, "request", w.decide(t).target(p).Requests.CPU, want)
	}
}

func TestAWeeklyPeakThatComesLateIsStillKnown(t *testing.T) {
	paris, _ := time.LoadLocation("Europe/Paris")
	for name, ago := range map[string]time.Duration{"clocks went back": 7*day + 50*time.Minute, "a day late": 8 * day, "a week was skipped": 13 * day} {
		w := defaultWorld()
		w.at, w.config.Zone, w.history = time.Date(2026, 10, 27, 8, 5, 0, 0, time.UTC), paris, 14*day
		p := w.pod("web", flat(100, 400*mi).spike(ago, 900, 6*gi)).sized(size(1000, 8*gi), model.Resources{})
		d := w.decide(t)
		equal(t, name+", static", d.workload(t, "web").Static, size(900, 6*gi))
		equal(t, name+", in place", d.target(p).Requests, size(900, 6*gi))
	}
}

func TestWhatAMissingInputWouldProtectIsLeftAlone(t *testing.T) {
	w := defaultWorld()
	w.namespace.Missing = []model.MissingInput{{Text: "no HPA target", Target: model.Ref{Kind: "Deployment", Name: "web"}, Resources: model.PerResource[bool]{model.CPU: true}}}
	web, other := w.pod("web", flat(100, gi)), w.pod("other", flat(100, gi))
	d := w.decide(t)
	equal(t, "its row", d.workload(t, "web").Static, size(4000, gi))
	equal(t, "its status", d.workload(t, "web").Status, model.CodeMissingInput)
	equal(t, "its pod", d.target(web).Requests, size(4000, gi))
	equal(t, "another", d.target(other).Requests, size(100, gi))
}

func TestAPodWithAnUnreadOwnerSavesNothing(t *testing.T) {
	w := defaultWorld()
	p := w.pod("web", flat(100, gi))
	p.Owners = append(p.Owners, model.Ref{Kind: "Shop", Name: "main", Group: "example.com"})
	w.owners = []model.Owner{{Namespace: "ns", Ref: p.Owners[2], Forbidden: true}}
	d := w.decide(t)
	equal(t, "status", d.workload(t, "web").Status, model.CodeOwnerUnread)
	equal(t, "planned", d.Nodes[0].Planned, size(4000, 4*gi))
}

func TestADaemonSetsManifestFitsItsSmallestNode(t *testing.T) {
	for need, want := range map[model.Resources]model.Resources{size(3000, 5*gi): size(200, 512*mi), size(600, gi): size(600, gi)} {
		w := defaultWorld()
		w.node("small", size(2000, 3500*mi))
		small := w.pod("agent", flat(50, 200*mi)).of("DaemonSet").sized(size(200, 512*mi), model.Resources{})
		small.Node = "small"
		large := w.pod("agent", flat(need.CPU, need.Memory)).of("DaemonSet").sized(size(200, 512*mi), model.Resources{})
		d := w.decide(t)
		r := d.workload(t, "agent")
		equal(t, "static", r.Static, want)
		equal(t, "it says why", strings.Contains(r.Reason, "no one size fits"), want != need)
		equal(t, "at admission", r.Admission.Requests, size(200, 512*mi))
		equal(t, "on the small node", d.target(small).Requests, size(50, 200*mi))
		equal(t, "on the large one", d.target(large).Requests, need)
	}
}

func TestAnInitContainerThatHoldsTheReservationIsNamed(t *testing.T) {
	for request, named := range map[model.Resources]bool{size(4000, 4*gi): true, size(100, 100*mi): false} {
		w := defaultWorld()
		w.pod("web", flat(500, gi)).Init = []model.Container{{Name: "migrate", Current: model.Size{Requests: request}}}
		equal(t, "named", strings.Contains(w.decide(t).workload(t, "web").Reason, "init container migrate keeps the pod at 4 of cpu"), named)
	}
}

func TestAKillWithoutALimitBringsTheDeclaredRequestBack(t *testing.T) {
	w := defaultWorld()
	p := w.pod("web", flat(100, 60*mi))
	p.Containers[0].Current.Requests = size(100, 60*mi)
	w.kill(p, time.Hour, 0)
	d := w.decide(t)
	equal(t, "at admission", d.workload(t, "web").Admission, sized(size(100, 4*gi), model.Resources{}))
	equal(t, "in place", d.target(p), sized(size(100, 4*gi), model.Resources{}))
}

func TestAResizeByHandStandsForADay(t *testing.T) {
	for ago, want := range map[time.Duration]model.Resources{23 * time.Hour: size(6000, 8*gi), 25 * time.Hour: size(100, gi)} {
		w := defaultWorld()
		p := w.pod("web", flat(100, gi))
		p.Containers[0].Current.Requests, p.ResizedByHand = size(6000, 8*gi), noon.Add(-ago)
		equal(t, "request", w.decide(t).target(p).Requests, want)
	}
}

func TestAPodThatCannotGrowInPlaceIsAdmittedForAnyHour(t *testing.T) {
	w := defaultWorld()
	w.config.Evict = true
	w.pod("web", flat(250, gi).spike(10*time.Hour, 1400, 3*gi)).Containers[0].RestartsOnResize[model.Memory] = true
	equal(t, "requests", w.decide(t).workload(t, "web").Admission.Requests, size(276, 3*gi))
}

func TestAJobThatIsKilledBeforeItsFirstSampleGetsAHigherLimit(t *testing.T) {
	w := defaultWorld()
	w.pod("other", flat(100, gi))
	p := w.pod("export", none).of("Job").sized(size(500, 256*mi), size(0, 256*mi))
	p.gone, w.templates = true, []model.Pod{p.Pod}
	w.kill(p, time.Minute, 256*mi)
	r := w.decide(t).workload(t, "export")
	equal(t, "limit", r.Admission.Limits.Memory, 512*mi)
	equal(t, "kills", r.OOMCount, 1)
}

func TestANewPodGetsARaiseWhoseKillIsForgotten(t *testing.T) {
	w := defaultWorld()
	w.pod("web", flat(100, 1200*mi)).sized(size(100, 500*mi), size(0, 1000*mi)).Containers[0].Current.Limits.Memory = 2000 * mi
	equal(t, "limit", w.decide(t).workload(t, "web").Admission.Limits.Memory, 1500*mi)
}
