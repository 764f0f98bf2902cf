package applier

import (
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/plans"
)

// Manager shows a test the applier's caches.
func (a *Applier) Manager() *loop.Manager { return a.manager }

// Plans shows a test which plan the applier has.
func (a *Applier) Plans() *plans.Poller { return a.plans }
