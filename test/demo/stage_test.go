package main

import (
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

func TestWattsMustFallOnEcoNodesAndNoOther(t *testing.T) {
	with := func(free, busy nodePower) stage {
		full := nodePower{model.ProfilePerformance, 400}
		return stage{nodes: map[string]nodePower{"power-1": full, "power-2": full, freeNode: free, busyNode: busy}}
	}
	first, capped := with(nodePower{watts: 400}, nodePower{watts: 400}), nodePower{model.ProfileEco, 300}
	for name, c := range map[string]struct {
		now             stage
		drains, settles bool
	}{
		"draining":              {with(capped, nodePower{model.ProfileDraining, 400}), true, false},
		"settled":               {with(capped, capped), false, true},
		"capped while draining": {with(capped, nodePower{model.ProfileDraining, 300}), false, false},
		"only labelled":         {with(capped, nodePower{model.ProfileEco, 400}), false, false},
		"no longer measured":    {with(capped, nodePower{model.ProfileEco, 0}), false, false},
	} {
		if drains, settles := first.drains(c.now), first.settles(c.now); drains != c.drains || settles != c.settles {
			t.Errorf("%s: drains is %t and settles %t", name, drains, settles)
		}
	}
}
