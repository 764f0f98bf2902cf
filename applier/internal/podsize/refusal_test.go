package podsize

import (
	"testing"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

func burstable(cpu model.Millicores, request, limit model.Bytes) model.Size {
	return model.Size{Requests: model.Resources{CPU: cpu, Memory: request * model.GiB}, Limits: model.Resources{Memory: limit * model.GiB}}
}

func guaranteed(cpu model.Millicores, memory model.Bytes) model.Size {
	amounts := model.Resources{CPU: cpu, Memory: memory * model.GiB}
	return model.Size{Requests: amounts, Limits: amounts}
}

func proposal(from, to model.Size) *guard.Proposal {
	pod := &model.Pod{Phase: model.Running, Containers: []model.Container{{Name: "app", Current: from, Declared: from}}}
	p := guard.Propose(guard.Subject{Pod: pod, Namespace: &model.Namespace{}, Config: new(config.Default().Sizing)}, guard.Undo)
	p.Containers[0].To = to
	return p
}

func TestOnlyWhatWasRefusedIsAvoided(t *testing.T) {
	const infeasible = "Resize is infeasible for Guaranteed Pods "
	for message, c := range map[string]struct{ has, refused, next, want model.Size }{
		"Node didn't have enough capacity: cpu, requested: 8000, capacity: 4000": {
			guaranteed(500, 1), guaranteed(8000, 2), guaranteed(9000, 4), guaranteed(500, 4),
		},
		"Node didn't have enough capacity: memory, requested: 9, capacity: 8": {
			burstable(500, 1, 2), burstable(700, 9, 9), burstable(900, 9, 12), burstable(900, 1, 12),
		},
		infeasible + `alongside CPU Manager policy "static"`:    {guaranteed(500, 1), guaranteed(700, 2), guaranteed(300, 4), guaranteed(500, 4)},
		infeasible + "when CPU allocation mode is exclusive":    {guaranteed(500, 1), guaranteed(700, 2), guaranteed(300, 4), guaranteed(500, 4)},
		infeasible + `alongside Memory Manager policy "Static"`: {guaranteed(500, 2), guaranteed(700, 3), guaranteed(900, 1), guaranteed(900, 2)},
		infeasible + "when memory allocation mode is exclusive": {guaranteed(500, 2), guaranteed(700, 3), guaranteed(900, 1), guaranteed(900, 2)},
		infeasible + "alongside CPU Manager static policy":      {guaranteed(500, 1), guaranteed(500, 2), guaranteed(300, 4), guaranteed(500, 1)},
		"In-place resize of containers with swap is not supported.": {
			burstable(500, 2, 4), burstable(700, 3, 4), burstable(900, 1, 8), burstable(900, 2, 8),
		},
		"a new reason, and another size":  {burstable(500, 1, 2), burstable(700, 2, 4), burstable(900, 3, 4), burstable(900, 3, 4)},
		"a new reason, and the same size": {burstable(500, 1, 2), burstable(700, 2, 4), burstable(700, 2, 4), burstable(500, 1, 4)},
	} {
		var r Refusal
		r.Remember(proposal(c.refused, c.has), message)
		p := proposal(c.has, c.next)
		if r.Avoid(p); p.Containers[0].To != c.want {
			t.Errorf("%s: %s, want %s", message, c.has.Changes(p.Containers[0].To), c.has.Changes(c.want))
		}
	}
}

func TestARaiseThatTheFirstReleaseTookForTooBigIsTriedAgain(t *testing.T) {
	state := StateOf(withStoredState(`{"refusal":{"count":1,"raised":{"cpuMillicores":700,"memoryBytes":2147483648}}}`))
	p := proposal(guaranteed(500, 1), guaranteed(500, 2))
	if state.Refusal.Avoid(p); p.Containers[0].To != guaranteed(500, 2) {
		t.Errorf("got %+v", p.Containers[0].To)
	}
}
