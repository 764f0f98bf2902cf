package decide

import (
	"slices"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

func rules(t *testing.T, yaml string) []config.Rule {
	flags := pflag.NewFlagSet("", pflag.PanicOnError)
	loader := config.NewLoader(flags, config.GroupSizing)
	_ = flags.Parse([]string{"--rule", yaml})
	c, err := loader.Load(func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	return c.Sizing.Rules
}

// Each case starts from a pod that asks for 2 cores and 4 GiB, is limited to 4 and 8, and uses 100m and 1 GiB.
func TestGuardRailsRunBeforeThePlan(t *testing.T) {
	declared := model.Size{Requests: size(2000, 4*gi), Limits: size(4000, 8*gi)}
	sized := func(cpu model.Millicores, memory model.Bytes, cpuLimit model.Millicores, limit model.Bytes) model.Size {
		return model.Size{Requests: size(cpu, memory), Limits: size(cpuLimit, limit)}
	}
	usual, usualInPlace := sized(100, gi, 0, 2*gi), sized(100, gi, 4000, 2*gi)
	quota := func(w *world) {
		w.namespace.Quotas = []model.Quota{{Name: "q", Requests: model.PerResource[bool]{true, true}, Limits: model.PerResource[bool]{true, true}}}
	}
	for name, c := range map[string]struct {
		change             func(*world, *testPod)
		admission, inPlace model.Size
		code               model.Code
	}{
		"a VPA": {func(w *world, _ *testPod) {
			w.namespace.VPAs = []model.VPA{{Name: "v", Target: model.Ref{Kind: "Deployment", Name: "web"}}}
		}, declared, declared, model.CodeVPA},
		"pod-level resources":        {func(_ *world, p *testPod) { p.PodLevel = &declared }, declared, declared, model.CodeUnsupported},
		"excluded by name":           {func(_ *world, p *testPod) { p.with(model.KeyExclude, "app=true") }, declared, declared, model.CodeExcluded},
		"another is excluded":        {func(_ *world, p *testPod) { p.with(model.KeyExclude, "proxy=true") }, usual, usualInPlace, model.CodePeakMemory},
		"a bound that can't be read": {func(_ *world, p *testPod) { p.with(model.KeyMinMemory, "lots") }, declared, declared, model.CodeBadSetting},
		"bounds, the container's own first": {func(_ *world, p *testPod) {
			p.with(model.KeyMinCPU, "app=300m, 900m").with(model.KeyMaxMemory, "512Mi")
		}, sized(300, 512*mi, 0, 2*gi), sized(300, 512*mi, 4000, 2*gi), model.CodeBound},
		"the first rule that matches, under annotations": {func(w *world, p *testPod) {
			p.Containers[0].Image, p.Labels = "example.com/mesh/proxy:1", map[string]string{"team": "shop"}
			p.with(model.KeyMinMemory, "3Gi")
			w.config.Rules = rules(t, `[{container: other, exclude: true}, {labels: {team: cart}, exclude: true},
				{image: "*/proxy:*", labels: {team: shop}, minCPU: 250m, minMemory: 2Gi}, {container: "a*", minCPU: 1, keepLimits: cpu}]`)
		}, sized(250, 3*gi, 4000, 3*gi), sized(250, 3*gi, 4000, 3*gi), model.CodeBound},
		"a JVM": {func(_ *world, p *testPod) { p.Containers[0].ReadsLimit = model.PerResource[bool]{true, true} },
			sized(100, gi, 4000, 8*gi), sized(100, gi, 4000, 8*gi), model.CodeLimitKept},
		"a LimitRange": {func(w *world, _ *testPod) {
			w.namespace.LimitRanges = []model.LimitRange{{Name: "l", Min: size(0, 3*gi), MaxRatioMilli: model.PerResource[int64]{8000, 0}}}
		}, sized(500, 3*gi, 4000, 3*gi), sized(500, 3*gi, 4000, 3*gi), model.CodeLimitRange},
		"a quota stops raises": {func(w *world, p *testPod) { quota(w); p.usage[0] = flat(3000, 5*gi) }, declared, declared, model.CodeQuota},
		"unless they are allowed in place": {func(w *world, p *testPod) {
			quota(w)
			p.with(model.KeyRaiseUnderQuota, "true").usage[0] = flat(100, gi).spike(30*time.Hour, 3000, gi)
		}, sized(2000, gi, 4000, 2*gi), sized(3000, gi, 4000, 2*gi), model.CodeQuota},
		"under a quota a shrink covers the week": {func(w *world, p *testPod) { quota(w); p.usage[0] = flat(100, gi).spike(30*time.Hour, 900, gi) },
			sized(900, gi, 4000, 2*gi), sized(900, gi, 4000, 2*gi), model.CodeQuota},
		"not Ready": {func(_ *world, p *testPod) { p.ReadySince = time.Time{} }, usual, declared, model.CodeWarmingUp},
		"1.33":      {func(w *world, _ *testPod) { w.nodes[0].OldResize = true }, usual, sized(100, gi, 4000, 8*gi), model.CodeLimitInUse},
		"8 cores on a 4-core node with a DaemonSet": {func(w *world, p *testPod) {
			w.nodes[0].Allocatable.CPU, p.usage[0] = 4000, flat(8000, gi)
			w.pod("agent", none).of("DaemonSet").sized(size(500, gi), model.Resources{})
		}, sized(3500, gi, 0, 2*gi), sized(3500, gi, 4000, 2*gi), model.CodeNodeSize},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			p := w.pod("web", flat(100, gi)).sized(declared.Requests, declared.Limits)
			c.change(w, p)
			d := w.decide(t)
			equal(t, "admission", d.workload(t, "web").Admission, c.admission)
			equal(t, "in place", d.target(p), c.inPlace)
			if notes := d.plan(p).Containers[0].Notes; !slices.ContainsFunc(notes, func(n model.Note) bool { return n.Code == c.code }) {
				t.Errorf("no %s among %v", c.code, notes)
			}
		})
	}
}

// An HPA at 80% adds replicas when requests fall to usage, which lowers usage, and so on.
func TestARequestDoesNotSpiralDownUnderAnHPA(t *testing.T) {
	settle := func(hpa bool) (request model.Millicores, replicas int) {
		const load = 2400
		request, replicas = 1000, 3
		for range 10 {
			w := newWorld()
			w.history = 2 * day
			if hpa {
				w.namespace.HPAs = []model.HPA{{Name: "h", Target: model.Ref{Kind: "Deployment", Name: "web"}, Resource: model.CPU}}
			}
			for range replicas {
				w.pod("web", flat(load/model.Millicores(replicas), gi)).sized(size(request, gi), model.Resources{})
			}
			request = w.decide(t).target(w.pods[0]).Requests.CPU
			replicas = int((load*100 + 80*request - 1) / (80 * request))
		}
		return request, replicas
	}
	if request, replicas := settle(true); request != 1000 || replicas != 3 {
		t.Errorf("it ends at %d replicas of %s", replicas, request)
	}
	if _, replicas := settle(false); replicas < 20 {
		t.Errorf("without the guard rail it ends at %d replicas, so this shows no spiral", replicas)
	}
}

// rollOut replaces the world's one running pod.
func rollOut(w *world, change func(*testPod)) *testPod {
	old := w.pods[len(w.pods)-1]
	old.gone = true
	p := w.pod("web", flat(100, gi))
	p.Containers[0], p.Created = old.Containers[0], w.at
	change(p)
	return p
}

func TestAnOwnersRaiseIsAFloorFor24Hours(t *testing.T) {
	w := newWorld()
	w.pod("web", flat(100, gi))
	w.decide(t)
	p := rollOut(w, func(p *testPod) { p.sized(size(4000, 6*gi), model.Resources{}) })
	for _, c := range []struct {
		wait time.Duration
		want model.Bytes
	}{{0, 6 * gi}, {23 * time.Hour, 6 * gi}, {2 * time.Hour, gi}} {
		w.at = w.at.Add(c.wait)
		d := w.decide(t)
		equal(t, "admission", d.workload(t, "web").Admission.Requests, size(100, c.want))
		equal(t, "in place", d.target(p).Requests, size(100, c.want))
	}
}

func TestAHeldImageNeedsEvidenceOfItsOwn(t *testing.T) {
	w := newWorld()
	w.config.HoldNewImages = true
	w.pod("web", flat(100, gi)).Containers[0].Image = "web:1"
	equal(t, "the first image", w.decide(t).workload(t, "web").Status, model.CodeOK)
	p := rollOut(w, func(p *testPod) { p.Containers[0].Image = "web:2" })
	for _, c := range []struct {
		wait time.Duration
		want model.Resources
	}{{0, size(4000, 4*gi)}, {59 * time.Minute, size(4000, 4*gi)}, {time.Minute, size(100, gi)}} {
		w.at = w.at.Add(c.wait)
		d := w.decide(t)
		equal(t, "admission", d.workload(t, "web").Admission.Requests, c.want)
		equal(t, "in place", d.target(p).Requests, c.want)
	}
}

func TestAHoldOutlivesItsPodAndThenExpires(t *testing.T) {
	w := newWorld()
	w.pod("web", flat(100, gi)).Containers[0].Incidents.RollbackHold = model.RollbackHold{Until: noon.Add(day), Size: model.Size{Requests: size(700, 2*gi)}, Reason: "it restarted"}
	w.decide(t)
	rollOut(w, func(p *testPod) { p.Containers[0].Incidents = model.Incidents{} })
	held := w.decide(t).workload(t, "web")
	equal(t, "size", held.Admission, model.Size{Requests: size(700, 2*gi)})
	equal(t, "reason", held.Reason, "the last good size is held until 2026-03-11 12:30 UTC: it restarted")
	w.at = w.at.Add(day)
	equal(t, "size after", w.decide(t).workload(t, "web").Admission.Requests, size(100, gi))
}

func TestALeakStopsTheLimitFromDoubling(t *testing.T) {
	for name, gap := range map[string]time.Duration{"within a day": time.Hour, "over the week": 20 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			kills, limit := map[time.Duration]int{time.Hour: 4, 20 * time.Hour: 7}[gap], 128*mi
			p := w.pod("web", nil)
			for i := range kills {
				w.kill(p, time.Duration(kills-i)*gap, 128*mi<<i)
				limit = 128 * mi << i
			}
			p.sized(size(100, 100*mi), size(0, limit)).usage[0] = flat(100, 100*mi).spike(gap, 100, limit)
			p.Containers[0].Declared.Limits.Memory = 128 * mi
			r := w.decide(t).workload(t, "web")
			equal(t, "limit", r.Admission.Limits.Memory, limit)
			equal(t, "status", r.Status, model.CodeProbableLeak)
		})
	}
}

func TestAPauseTurnsApplyIntoAPreview(t *testing.T) {
	w := newWorld()
	w.namespace.Annotations = map[string]string{model.KeyPaused: "true"}
	p := w.pod("web", flat(100, gi)).with(model.KeyMode, "apply")
	d := w.decide(t)
	equal(t, "mode", d.plan(p).Mode, model.ModeRecommend)
	equal(t, "planned", d.Nodes[0].Planned, d.Nodes[0].Requested)
}

func TestKillsUnderALimitThatTareLoweredAreNoLeak(t *testing.T) {
	for declared, want := range map[model.Bytes]model.Bytes{8 * gi: 8 * gi, 0: 4 * gi} {
		w := newWorld()
		p := w.pod("web", flat(100, 50*mi)).sized(size(100, 50*mi), size(0, 2*gi))
		p.Containers[0].Declared.Limits.Memory = declared
		for i := range 5 {
			w.kill(p, time.Duration(10-i)*5*time.Minute, 128*mi<<i)
		}
		d := w.decide(t)
		equal(t, "status", d.workload(t, "web").Status, model.CodeOK)
		equal(t, "limit", d.target(p).Limits.Memory, want)
	}
}

func TestAHealedGuaranteedPodStaysAboveItsUsageOnceTheKillIsForgotten(t *testing.T) {
	w := newWorld()
	p := w.pod("db", flat(100, 200*mi).spike(30*time.Hour, 100, 800*mi)).sized(size(100, gi), size(100, gi))
	p.Containers[0].Declared = model.Size{Requests: size(100, 512*mi), Limits: size(100, 512*mi)}
	equal(t, "limit", w.decide(t).target(p).Limits.Memory, 1600*mi)
}

func TestFirstRequestsAndARemovedLimitAreRaisesToo(t *testing.T) {
	for name, c := range map[string]struct{ before, after model.Size }{
		"first requests":  {model.Size{}, model.Size{Requests: size(2000, 4*gi)}},
		"a removed limit": {model.Size{Requests: size(100, 4*gi), Limits: size(0, 4*gi)}, model.Size{Requests: size(100, 4*gi)}},
	} {
		w := newWorld()
		w.pod("web", flat(100, gi)).sized(c.before.Requests, c.before.Limits)
		w.decide(t)
		rollOut(w, func(p *testPod) { p.sized(c.after.Requests, c.after.Limits) })
		equal(t, name, w.decide(t).workload(t, "web").Admission, c.after)
	}
}

func TestAnImageThatHasNotRunGainsNothingFromTheOldOne(t *testing.T) {
	w := newWorld()
	w.config.HoldNewImages = true
	w.pod("web", flat(100, gi)).Containers[0].Image = "web:1"
	stuck := w.pod("web", none)
	stuck.Containers[0].Image, stuck.Phase, stuck.Created, stuck.ReadySince = "web:2", model.Pending, w.at, time.Time{}
	w.decide(t)
	w.at = w.at.Add(2 * time.Hour)
	equal(t, "status", w.decide(t).workload(t, "web").Status, model.CodeNewImage)
	stuck.Phase, stuck.ReadySince = model.Running, w.at
	equal(t, "status once it runs", w.decide(t).workload(t, "web").Status, model.CodeNewImage)
}

func TestAnHPAThatComesLaterGetsTheDeclaredRequestBack(t *testing.T) {
	w := newWorld()
	p := w.pod("web", flat(100, gi)).sized(size(100, gi), size(0, 2*gi))
	p.Containers[0].Declared = model.Size{Requests: size(1000, 4*gi)}
	w.namespace.HPAs = []model.HPA{{Name: "h", Target: model.Ref{Kind: "Deployment", Name: "web"}, Resource: model.CPU}}
	equal(t, "target", w.decide(t).target(p), model.Size{Requests: size(1000, gi), Limits: size(0, 2*gi)})
}

func TestAnAnnotationLeftOnAReplicaSetDoesNotCount(t *testing.T) {
	w := newWorld()
	w.config.Mode = model.ModeRecommend
	p := w.pod("web", flat(100, gi))
	w.owners = []model.Owner{{Namespace: "ns", Ref: p.Owners[0], Meta: model.Meta{Annotations: map[string]string{model.KeyMode: "apply"}}}}
	equal(t, "under a Deployment", w.decide(t).plan(p).Mode, model.ModeRecommend)
	p.Owners = p.Owners[:1]
	equal(t, "by itself", w.decide(t).plan(p).Mode, model.ModeApply)
}
