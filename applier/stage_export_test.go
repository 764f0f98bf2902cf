package applier

import "github.com/tare-k8s/tare/applier/internal/stage"

// StageOf shows a test what an applier has seen so far.
func StageOf(a *Applier) *stage.Stage { return a.stage }
