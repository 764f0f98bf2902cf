package plans

import (
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

func TestASnapshotFindsEachContainerInAnyOrder(t *testing.T) {
	var d model.Decisions
	order := [][2]string{{"web", "app"}, {"web", "proxy"}, {"db", "app"}, {"web", "logs"}, {"db", "proxy"}}
	for i, names := range order {
		d.Workloads = append(d.Workloads, model.Recommendation{Workload: model.Workload{Name: names[0]}, Container: names[1], Replicas: i})
	}
	s := NewSnapshot(1, &d)
	for i, names := range order {
		if r := s.Recommendation(model.Workload{Name: names[0]}, names[1]); r == nil || r.Replicas != i {
			t.Errorf("%v: %+v", names, r)
		}
	}
}
