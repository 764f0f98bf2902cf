package heal

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/model"
)

func TestTheLastKillMovesWithEachKillOfALoopAndThenGoes(t *testing.T) {
	pod, now := &corev1.Pod{}, time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	for range 5 {
		now = now.Add(time.Minute)
		podsize.RecordIncidents(pod, map[string]model.Incidents{"app": {Kills: []model.Kill{{At: now, Limit: model.GiB}}}}, now)
		if diff := cmp.Diff(map[string]time.Time{"app": now}, lastKillsOf(pod, now)); diff != "" {
			t.Fatal(diff)
		}
	}
	if left := lastKillsOf(pod, now.Add(shown)); len(left) > 0 {
		t.Errorf("still shown after an hour: %v", left)
	}
}
