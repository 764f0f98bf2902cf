package store

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

func stateAt(t *testing.T, s *Store, at time.Time) (state model.State) {
	t.Helper()
	must(t, s.Read(t.Context(), t0, at, func(snap model.Snapshot) error {
		state = snap.State
		return nil
	}))
	return state
}

func TestStateGoesOnlyForwardInTime(t *testing.T) {
	s := migrated(t)
	other := s.as("b")
	must(t, s.Write(t.Context(), steady(0, 30, "p")))
	must(t, other.Write(t.Context(), steady(0, 30, "p")))
	named := func(container string) model.State {
		return model.State{Containers: []model.ContainerState{{Container: container}}}
	}
	same(t, "before any run", model.State{}, stateAt(t, s, minute(20)))

	whole := everyField().State
	publish(t, s, minute(20), model.Decisions{State: whole})
	same(t, "at the run's own time", whole, stateAt(t, s, minute(20)))
	same(t, "earlier", model.State{}, stateAt(t, s, minute(19)))
	same(t, "in another cluster", model.State{}, stateAt(t, other, minute(20)))

	skip(t, s, minute(10), model.Decisions{State: named("replay")})
	same(t, "after a replay", whole, stateAt(t, s, minute(25)))
	same(t, "between the replay and the newer run", model.State{}, stateAt(t, s, minute(15)))

	publish(t, s, minute(25), model.Decisions{State: named("next")})
	same(t, "after the next run", named("next"), stateAt(t, s, minute(30)))

	tomorrow := time.Now().Add(oneDay)
	skip(t, s, tomorrow, model.Decisions{State: named("mistyped")})
	same(t, "after a run for the future", named("next"), stateAt(t, s, tomorrow))
}

func TestARunStartsWithoutAStateThatIsDamaged(t *testing.T) {
	s := migrated(t)
	must(t, s.Write(t.Context(), steady(0, 30, "p")))
	whole := model.Decisions{State: everyField().State}
	for name, damage := range map[string]string{
		"not gzip":     `'text'`,
		"cut short":    `substr(state, 1, length(state) / 2)`,
		"bad checksum": `set_byte(state, length(state) - 8, get_byte(state, length(state) - 8) # 1)`,
		"another type": `'\x` + hex.EncodeToString(gzipped(t, []byte(`{"containers":[{"container":"app"}],"power":1}`))) + `'`,
	} {
		var log strings.Builder
		s.log = slog.New(slog.NewTextHandler(&log, nil))
		publish(t, s, minute(20), whole)
		same(t, "before "+name, whole.State, stateAt(t, s, minute(20)))
		exec(t, s, `UPDATE tare_private.latest_runs SET state = `+damage)
		same(t, name, model.State{}, stateAt(t, s, minute(20)))
		same(t, "warnings of "+name, 1, strings.Count(log.String(), "level=WARN"))
	}
}

func gzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	_, err := zip.Write(data)
	must(t, errors.Join(err, zip.Close()))
	return out.Bytes()
}

func TestLastActionsAreOfOneWorkloadNewestFirst(t *testing.T) {
	s := migrated(t)
	web := model.Workload{Namespace: "shop", Kind: "Deployment", Name: "web"}
	all := []model.Action{
		{At: minute(4), Workload: web, Type: "resize", Outcome: model.OutcomeClamped, Code: model.CodeBound, Reason: "why",
			Pod: "web-1", Container: "app", Node: "n", Before: map[string]int64{"a": 1}, After: map[string]int64{"a": 2}},
		{At: minute(3), Workload: web, Container: "mesh"},
		{At: minute(2), Workload: web, Type: "evict"},
		{At: minute(1), Workload: web, Container: "app"},
		{At: minute(5), Workload: model.Workload{Namespace: "shop", Kind: "CronJob", Name: "web"}},
	}
	must(t, s.RecordActions(t.Context(), all))
	must(t, s.as("b").RecordActions(t.Context(), all))
	for container, want := range map[string][]model.Action{"": all[:3], "app": {all[0], all[2], all[3]}} {
		got, err := s.LastActions(t.Context(), web, container, 3)
		must(t, err)
		same(t, "actions of "+container, want, got)
	}
}
