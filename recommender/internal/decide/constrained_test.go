package decide

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

func TestEarlierSuppressionShrinksNoSizeThatCoversItsHour(t *testing.T) {
	suppressed := func(time.Duration) model.Sample {
		return model.Sample{CPU: 200_000, Memory: gi.Amount(), Constrained: true}
	}
	for name, c := range map[string]struct {
		ago             time.Duration
		limits          model.Resources
		request, static model.Millicores
	}{
		"this hour yesterday":        {day, model.Resources{}, 4000, 4000},
		"last night":                 {10 * time.Hour, model.Resources{}, 100, 4000},
		"last night, and Guaranteed": {10 * time.Hour, size(4000, 4*gi), 4000, 4000},
		"over a week ago":            {7*day + 10*time.Hour, model.Resources{}, 100, 4000},
		"before the history":         {9 * day, model.Resources{}, 100, 100},
	} {
		w := newWorld()
		w.pod("job", flat(100, gi).during(c.ago+10*time.Minute, c.ago, suppressed)).sized(size(4000, 4*gi), c.limits)
		got := w.decide(t).workload(t, "job")
		if got.Admission.Requests.CPU != c.request || got.Static.CPU != c.static {
			t.Errorf("%s: the request is %s and static %s, want %s and %s", name, got.Admission.Requests.CPU, got.Static.CPU, c.request, c.static)
		}
	}
}
