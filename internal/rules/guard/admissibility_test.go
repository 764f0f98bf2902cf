package guard_test

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// Each case is one that the API server refused.
func TestRefusalsOfTheAPIServer(t *testing.T) {
	const (
		mi = model.MiB
		// fraction is 1.1Gi, rounded up to a whole byte.
		fraction model.Bytes = 1181116007
	)
	memory := func(request, limit model.Bytes) model.Size {
		return model.Size{Requests: model.Resources{Memory: request}, Limits: model.Resources{Memory: limit}}
	}
	ranged := func(perPod bool) model.Namespace {
		return model.Namespace{LimitRanges: []model.LimitRange{{PerPod: perPod, Max: model.Resources{Memory: fraction}}}}
	}
	quota := model.Namespace{Quotas: []model.Quota{{Limits: model.PerResource[bool]{model.CPU: true}}}}
	for _, c := range []struct {
		name           string
		stage          guard.Moment
		namespace      model.Namespace
		from, to, want model.Size
	}{
		{"a request stops short of a limit with a fraction", guard.InPlace, model.Namespace{}, memory(mi, fraction), memory(2000*mi, fraction), memory(1126*mi, fraction)},
		{"a request reaches a decimal limit", guard.InPlace, model.Namespace{}, memory(mi, 1e9), memory(2000*mi, 1e9), memory(1e9, 1e9)},
		{"a request that is at such a limit stays", guard.InPlace, model.Namespace{}, memory(fraction, fraction), memory(2000*mi, fraction), memory(fraction, fraction)},
		{"a limit stops short of a container's maximum with a fraction", guard.AtAdmission, ranged(false), memory(mi, 500*mi), memory(mi, 2000*mi), memory(mi, 1126*mi)},
		{"a limit that is at such a maximum stays", guard.AtAdmission, ranged(false), memory(mi, fraction), memory(mi, 2000*mi), memory(mi, fraction)},
		{"a limit stops short of a pod's maximum with a fraction", guard.AtAdmission, ranged(true), memory(mi, 500*mi), memory(mi, 2000*mi), memory(mi, 1126*mi)},
		{"a pod that lacks what a newer quota counts is left", guard.InPlace, quota, memory(500*mi, 500*mi), memory(100*mi, 500*mi), memory(500*mi, 500*mi)},
		{"healing such a pod is still tried", guard.Urgent, quota, memory(500*mi, 500*mi), memory(500*mi, 1000*mi), memory(500*mi, 1000*mi)},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg, now := config.Default(), time.Now()
			pod := &model.Pod{Phase: model.Running, ReadySince: now.Add(-time.Hour), Containers: []model.Container{{Current: c.from, Declared: c.from}}}
			p := guard.Propose(guard.Subject{Pod: pod, Namespace: &c.namespace, Config: &cfg.Sizing, Now: now}, c.stage)
			p.Containers[0].To = c.to
			if got := p.Guard().Containers[0].To; got != c.want {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}
