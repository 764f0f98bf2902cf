//go:build kubelet

package kubelet_test

import "testing"

// A process can have only one real cluster, so the parts take turns on it.
func TestOnARealKubelet(t *testing.T) {
	w := newWorld(t)
	_ = w.step(t, "suppression", w.suppresses) && t.Run("sizing", w.sizes)
}

// The steps share one wait for samples, which come once a minute.
func (w *world) sizes(t *testing.T) {
	web, fragile, cached := w.deployWeb(t), w.deployFragile(t), w.deployCached(t)
	looping := w.deployLooping(t)

	// Healing must need no recommender, so there is none yet.
	w.install(t, `sizing: {apply: true}`)
	applier := w.start(t, "applier")
	healed := w.step(t, "a container in CrashLoopBackOff is healed", func(t *testing.T) { w.healsLooping(t, looping) }) &&
		w.step(t, "two OOM kills are healed, and the next pod is spared", w.healsTwice)
	if exit := applier.Stop(); exit != 0 || !healed {
		t.Fatalf("tare apply ended with status %d", exit)
	}

	w.run(t)
	_ = w.step(t, "an oversized pod shrinks in place", func(t *testing.T) { w.shrinks(t, web) }) &&
		w.step(t, "a shrink that costs readiness is put back", func(t *testing.T) { w.rollsBack(t, fragile) }) &&
		w.step(t, "a memory limit below usage is put back", func(t *testing.T) { w.takesBackLimit(t, cached) }) &&
		w.step(t, "the next pod is sized at admission", func(t *testing.T) { web = w.admits(t, web) }) &&
		w.step(t, "revert restores", func(t *testing.T) { w.reverts(t, web, cached) })
}
