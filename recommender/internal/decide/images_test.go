package decide

import (
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

var (
	declaredSize = size(4000, 4*gi)
	learnedSize  = size(100, gi)
)

// deployed has had a workload learn its size on web:1, and returns the pod that has just replaced it at that size with web:2.
func deployed(t *testing.T, w *world) *testPod {
	old := w.pod("web", flat(100, gi))
	old.Containers[0].Image = "web:1"
	equal(t, "the first image", w.decide(t).workload(t, "web").Status, model.CodeOK)
	p := w.pod("web", nil)
	p.Created, p.ReadySince, p.Containers[0].Image, p.Containers[0].Current.Requests = w.at, w.at, "web:2", learnedSize
	old.gone, old.usage[0] = true, func(ago time.Duration) model.Sample {
		return flat(100, gi).between(w.history, w.at.Sub(p.Created))(ago)
	}
	w.uses(p, flat(100, gi))
	return p
}

// uses gives a pod a usage from its creation on, however far the world's time moves.
func (w *world) uses(p *testPod, u usage) {
	p.usage[0] = func(ago time.Duration) model.Sample { return u.since(w.at.Sub(p.Created))(ago) }
}

func TestANewImageKeepsTheLearnedSizeWithoutCause(t *testing.T) {
	w := defaultWorld()
	p := deployed(t, w)
	for _, wait := range []time.Duration{0, 10 * time.Minute, time.Hour} {
		w.at = w.at.Add(wait)
		d := w.decide(t)
		equal(t, "status", d.workload(t, "web").Status, model.CodeOK)
		equal(t, "admission", d.workload(t, "web").Admission.Requests.CPU < 200, true)
		equal(t, "in place", d.target(p).Requests.CPU < 200, true)
	}
	equal(t, "the trial once it is over", w.state.Containers[0].Template.Trial, model.Trial{})
}

func TestWhatIsCauseToDoubtANewImage(t *testing.T) {
	waiting := func(time.Duration) model.Sample {
		return model.Sample{CPU: model.Millicores(50).Amount(), Memory: gi.Amount(), CPUWait: model.FullCPUWait / 4}
	}
	for name, c := range map[string]struct {
		happens func(*world, *testPod)
		// cause is part of the reason; empty if there is none.
		cause string
	}{
		"a tenth more":              {func(w *world, p *testPod) { w.uses(p, flat(110, 1126*mi)) }, ""},
		"more CPU":                  {func(w *world, p *testPod) { w.uses(p, flat(111, gi)) }, "used 111m of cpu, and the most before was 100m"},
		"more memory":               {func(w *world, p *testPod) { w.uses(p, flat(100, 2*gi)) }, "used 2Gi of memory"},
		"an OOM kill":               {func(w *world, p *testPod) { w.kill(p, time.Minute, 8*gi) }, "OOM-killed"},
		"a kill before the rollout": {func(w *world, _ *testPod) { w.kill(w.pods[0], 15*time.Minute, 8*gi) }, ""},
		"a crash":                   {func(_ *world, p *testPod) { p.Containers[0].Restarted = true }, "web-1 restarted"},
		"CPU pressure":              {func(w *world, p *testPod) { w.uses(p, waiting) }, "web-1 waits for CPU"},
		"not Ready":                 {func(_ *world, p *testPod) { p.ReadySince = time.Time{} }, "web-1 is not Ready"},
		"still starting":            {func(w *world, p *testPod) { p.ReadySince, w.config.StartupGrace = time.Time{}, time.Hour }, ""},
		"waiting for its image":     {func(_ *world, p *testPod) { p.ReadySince, p.Phase = time.Time{}, model.Pending }, ""},
		"trouble with the old one": {func(w *world, _ *testPod) {
			old := w.pods[0]
			old.gone, old.ReadySince, old.Containers[0].Restarted = false, time.Time{}, true
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := defaultWorld()
			p := deployed(t, w)
			w.decide(t)
			w.at = w.at.Add(10 * time.Minute)
			c.happens(w, p)
			d := w.decide(t)
			row := d.workload(t, "web")
			equal(t, "held", row.Status == model.CodeNewImage, c.cause != "")
			equal(t, "admitted as declared", row.Admission.Requests == declaredSize, c.cause != "")
			equal(t, "raised to the declared size", d.target(p).Requests == declaredSize, c.cause != "")
			equal(t, "the reason "+row.Reason, strings.Contains(row.Reason, c.cause), true)
		})
	}
}

func TestADoubtLastsForTheEvidencePeriodAndSparesTheOldPods(t *testing.T) {
	w := defaultWorld()
	w.config.ImageEvidence = 2 * time.Hour
	p := deployed(t, w)
	old := w.pods[0]
	old.gone, old.usage[0], old.Containers[0].Current.Requests = false, flat(100, gi), learnedSize
	w.decide(t)
	// By now the new image's usage is part of the history, and must still be compared with what came before.
	w.at = w.at.Add(100 * time.Minute)
	w.uses(p, flat(300, gi))
	for _, c := range []struct {
		wait    time.Duration
		doubted bool
	}{{0, true}, {119 * time.Minute, true}, {time.Minute, false}, {time.Minute, false}} {
		w.at = w.at.Add(c.wait)
		d := w.decide(t)
		equal(t, "admitted as declared", d.workload(t, "web").Admission.Requests == declaredSize, c.doubted)
		equal(t, "the old pod stays small", d.target(old).Requests.CPU < 1000, true)
	}
}

func TestTheNextImageStartsWithoutTheDoubt(t *testing.T) {
	w := defaultWorld()
	p := deployed(t, w)
	p.Containers[0].Restarted = true
	equal(t, "status", w.decide(t).workload(t, "web").Status, model.CodeNewImage)
	p.Containers[0].Restarted, p.Containers[0].Image = false, "web:3"
	equal(t, "status with the fix", w.decide(t).workload(t, "web").Status, model.CodeOK)
}

func TestNoLimitIsTightenedOnAnotherImagesEvidence(t *testing.T) {
	w := newWorld()
	deployed(t, w)
	equal(t, "at first", w.decide(t).workload(t, "web").Admission, model.Size{Requests: learnedSize})
	w.at = w.at.Add(time.Hour)
	equal(t, "after an hour", w.decide(t).workload(t, "web").Admission, model.Size{Requests: learnedSize, Limits: size(0, 2*gi)})
}
