package sizing

import (
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

// killedAt takes the limit in MiB.
func killedAt(limit model.Bytes) func(*example) {
	return func(x *example) { x.Evidence.Incidents.Kills = []model.Kill{{At: now, Limit: limit * model.MiB}} }
}

func scalingOnMemory(x *example) {
	x.Namespace.HPAs = []model.HPA{{Name: "web", Target: x.Pod.Owners[0], Resource: model.Memory, Utilisation: 70, Min: 1, Max: 9, Replicas: 3}}
}

func limitsUnderQuota(x *example) {
	x.Namespace.Quotas = []model.Quota{{Limits: model.PerResource[bool]{model.Memory: true}}}
}

func annotated(key, value string) func(*example) {
	return func(x *example) { x.Pod.Annotations = map[string]string{key: value} }
}

// The container declares 1024 MiB under a limit of 2048, and was seen to use 350 at most. Its forecast has settled on 300.
func TestMemoryAfterAKill(t *testing.T) {
	type memory struct{ request, limit model.Bytes }
	killed, guaranteed := killedAt(2048), declaring(sized(1000, 2048, 1000, 2048))
	ratio := func(x *example) {
		x.Namespace.LimitRanges = []model.LimitRange{{MaxRatioMilli: model.PerResource[int64]{model.Memory: 2000}}}
	}
	for _, c := range []struct {
		name              string
		given             given
		admitted, running memory
	}{
		{"no sample shows the kill, so the declared request stays", given{killed}, memory{1024, 4096}, memory{1024, 4096}},
		{"or comes back", given{killed, func(x *example) { x.Pod.Containers[0].Current = sized(241, 300, 2000, 2048) }}, memory{1024, 4096}, memory{1024, 4096}},
		{"as far as the limit that it was killed at", given{killedAt(700)}, memory{700, 2048}, memory{700, 2048}},
		{"a kill that the samples show is in the forecast", given{declaring(sized(1000, 360, 2000, 360)), killedAt(360)}, memory{300, 720}, memory{300, 720}},
		{"the spec's strategy goes by samples alone", given{killed, spec}, memory{300, 4096}, memory{300, 4096}},

		{"an HPA holds only the request", given{scalingOnMemory, killed}, memory{1024, 4096}, memory{1024, 4096}},
		{"also without evidence", given{scalingOnMemory, killed, insufficient(model.CodeStale)}, memory{1024, 4096}, memory{1024, 4096}},
		{"and below what is used", given{scalingOnMemory, declaring(sized(1000, 100, 2000, 360)), killedAt(360)}, memory{100, 720}, memory{100, 720}},
		{"and near the limit, before any kill", given{scalingOnMemory, declaring(sized(1000, 100, 2000, 360)), func(x *example) { x.Unreclaimable = 340 * model.MiB.Amount() }}, memory{100, 425}, memory{100, 425}},
		{"no limit falls under it", given{scalingOnMemory, tightening}, memory{1024, 2048}, memory{1024, 2048}},
		{"a Guaranteed pod's request would have to follow", given{scalingOnMemory, killed, guaranteed}, memory{2048, 2048}, memory{2048, 2048}},
		{"so would one at a LimitRange's ratio", given{scalingOnMemory, killed, ratio}, memory{1024, 2048}, memory{1024, 2048}},
		{"a limit that the user keeps stays", given{scalingOnMemory, killed, annotated(model.KeyKeepLimits, "memory")}, memory{1024, 2048}, memory{1024, 2048}},
		{"no container is restarted for it", given{scalingOnMemory, killed, func(x *example) { x.Pod.Containers[0].RestartsOnResize[model.Memory] = true }}, memory{1024, 4096}, memory{1024, 2048}},

		{"a full quota would refuse the pod", given{limitsUnderQuota, killed}, memory{1024, 2048}, memory{1024, 2048}},
		{"but only the resize of one that runs", given{limitsUnderQuota, killed, annotated(model.KeyRaiseUnderQuota, "true")}, memory{1024, 2048}, memory{1024, 4096}},
		{"a quota of requests bounds no limit", given{underQuota, killed}, memory{1024, 4096}, memory{1024, 4096}},
	} {
		x := newExample(append(c.given, forecast)...)
		running := NewRunning(x.Subject, []model.Evidence{x.Evidence}, x.around)
		var granted model.Size
		for _, r := range model.AllResources {
			granted.Requests.Set(r, MaxSpike(r, []Demand{running.Demands[0][r]}).Requests[0])
		}
		inMiB := func(s model.Size) memory { return memory{s.Requests.Memory / model.MiB, s.Limits.Memory / model.MiB} }
		if got := inMiB(Admission(x.Subject, []model.Evidence{x.Evidence}).Sizes()[0]); got != c.admitted {
			t.Errorf("%s: admitted with %d, want %d", c.name, got, c.admitted)
		}
		if got := inMiB(running.Target([]model.Size{granted}, nil).Sizes()[0]); got != c.running {
			t.Errorf("%s: runs with %d, want %d", c.name, got, c.running)
		}
	}
}
