package guard_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// sized has CPU in millicores and memory in MiB. A limit of 0 is none.
func sized(cpu model.Millicores, memory model.Bytes, cpuLimit model.Millicores, memoryLimit model.Bytes) model.Size {
	return model.Size{Requests: model.Resources{CPU: cpu, Memory: memory * model.MiB}, Limits: model.Resources{CPU: cpuLimit, Memory: memoryLimit * model.MiB}}
}

// Each case is one guard rail, and what it makes of a proposal for a running container of 1000m and 1 GiB, limited to 4000m and 4 GiB.
func TestGuardRails(t *testing.T) {
	now, owner := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), model.Ref{Kind: "Deployment", Name: "web"}
	declared, shrink, raise := sized(1000, 1024, 4000, 4096), sized(200, 300, 4000, 4096), sized(3000, 3072, 4000, 4096)
	annotated := func(pairs ...string) func(*guard.Subject) {
		return func(s *guard.Subject) {
			for pair := range slices.Chunk(pairs, 2) {
				s.Pod.Annotations[pair[0]] = pair[1]
			}
		}
	}
	quota := func(s *guard.Subject) {
		s.Namespace.Quotas = []model.Quota{{Requests: model.PerResource[bool]{true, true}}}
	}
	hpa := func(s *guard.Subject) {
		s.Namespace.HPAs = []model.HPA{{Name: "web", Target: owner, Resource: model.CPU}}
	}
	shrunk := func(also func(*guard.Subject)) func(*guard.Subject) {
		return func(s *guard.Subject) { s.Pod.Containers[0].Current = shrink; also(s) }
	}
	for _, c := range []struct {
		name           string
		given          func(*guard.Subject)
		proposed, want model.Size
		code           model.Code
	}{
		{"nothing stands in the way", annotated(), shrink, shrink, ""},
		{"the mode is off", annotated(model.KeyMode, "off"), shrink, declared, model.CodeModeOff},
		{"a VPA manages the pod", func(s *guard.Subject) { s.Namespace.VPAs = []model.VPA{{Target: owner}} }, shrink, declared, model.CodeVPA},
		{"an HPA targets CPU", hpa, shrink, sized(1000, 300, 4000, 4096), model.CodeHPA},
		{"an HPA came after a shrink", shrunk(hpa), shrink, sized(1000, 300, 4000, 4096), model.CodeHPA},
		{"resizing memory would restart it", func(s *guard.Subject) { s.Pod.Containers[0].RestartsOnResize[model.Memory] = true }, shrink, sized(200, 1024, 4000, 4096), model.CodeWouldRestart},
		{"it reads its memory request", func(s *guard.Subject) { s.Pod.Containers[0].ReadsRequest[model.Memory] = true }, shrink, sized(200, 1024, 4000, 4096), model.CodeRequestKept},
		{"which doesn't rise either", func(s *guard.Subject) { s.Pod.Containers[0].ReadsRequest[model.Memory] = true }, raise, sized(3000, 1024, 4000, 4096), model.CodeRequestKept},
		{"it has just become Ready", func(s *guard.Subject) { s.Pod.ReadySince = now }, sized(200, 2048, 4000, 4096), sized(1000, 2048, 4000, 4096), model.CodeWarmingUp},
		{"someone resized it 23 hours ago", func(s *guard.Subject) { s.Pod.ResizedByHand = now.Add(-23 * time.Hour) }, shrink, declared, model.CodeResizedByHand},
		{"someone resized it 24 hours ago", func(s *guard.Subject) { s.Pod.ResizedByHand = now.Add(-24 * time.Hour) }, shrink, shrink, ""},
		{"a shrink was rolled back to 500m", func(s *guard.Subject) {
			s.Pod.Containers[0].Incidents.RollbackHold = model.RollbackHold{Until: now.Add(time.Hour), Size: sized(500, 256, 4000, 4096)}
		}, shrink, sized(500, 300, 4000, 4096), model.CodeRolledBack},
		{"the user's bounds", annotated(model.KeyMinCPU, "250m", model.KeyMaxMemory, "256Mi"), shrink, sized(250, 256, 4000, 4096), model.CodeBound},
		{"no limit is lowered", annotated(), sized(200, 300, 400, 600), shrink, model.CodeLimitKept},
		{"unless the user asks", annotated(model.KeyTightenLimits, "true"), sized(200, 300, 4000, 600), sized(200, 300, 4000, 600), ""},
		{"and then it stays a quarter above a heap of 800 MiB", func(s *guard.Subject) {
			s.Config.TightenLimits, s.Pod.Containers[0].MemoryCeiling = true, 800*model.MiB
		}, sized(200, 300, 4000, 600), sized(200, 300, 4000, 1000), model.CodeLimitKept},
		{"a limit tightened earlier comes back", func(s *guard.Subject) { s.Pod.Containers[0].Current = sized(200, 300, 4000, 600) }, sized(200, 300, 4000, 600), shrink, model.CodeLimitRestored},
		{"the node has 2500m for it", func(s *guard.Subject) { s.MaxRequests = model.Resources{CPU: 2500, Memory: 8192 * model.MiB} }, raise, sized(2500, 3072, 4000, 4096), model.CodeNodeSize},
		{"under a quota, a raise stops at what was declared", shrunk(quota), raise, declared, model.CodeQuota},
		{"a LimitRange asks for 300m", func(s *guard.Subject) { s.Namespace.LimitRanges = []model.LimitRange{{Min: model.Resources{CPU: 300}}} }, shrink, sized(300, 300, 4000, 4096), model.CodeLimitRange},
		{"a request stops at its limit", annotated(), sized(5000, 300, 4000, 4096), sized(4000, 300, 4000, 4096), model.CodeAtLimit},
		{"a Burstable pod stays so", annotated(), sized(4000, 4096, 4000, 4096), sized(3999, 4096, 4000, 4096), model.CodeQoSClass},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg := config.Default()
			pod := &model.Pod{Phase: model.Running, ReadySince: now.Add(-time.Hour), Owners: []model.Ref{owner}, Containers: []model.Container{{Current: declared, Declared: declared}}}
			pod.Annotations = map[string]string{}
			s := guard.Subject{Pod: pod, Namespace: &model.Namespace{}, Config: &cfg.Sizing, Now: now}
			c.given(&s)
			p := guard.Propose(s, guard.InPlace)
			change := &p.Containers[0]
			for _, r := range model.AllResources {
				p.SetRequest(change, r, c.proposed.Requests.Get(r))
				p.SetLimit(change, r, c.proposed.Limits.Get(r))
			}
			if p.Guard(); change.To != c.want {
				t.Errorf("got %v, want %v", change.To, c.want)
			}
			var code model.Code
			if len(change.Notes) > 0 {
				code = change.Notes[0].Code
			}
			if code != c.code {
				t.Errorf("got the notes %v, want %q first", change.Notes, c.code)
			}
		})
	}
}
