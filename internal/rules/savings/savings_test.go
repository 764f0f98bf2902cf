package savings

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tare-k8s/tare/internal/model"
)

func TestDays(t *testing.T) {
	monday := time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)
	sunday := monday.AddDate(0, 0, -1)
	at := func(minutes int) *time.Time { return new(monday.Add(time.Duration(minutes) * time.Minute)) }
	for name, c := range map[string]struct {
		last, at *time.Time
		want     []DayShare
	}{
		"the first run counts a minute":  {nil, at(600), []DayShare{{monday, 1.0 / 60}}},
		"a later one, the time since":    {at(600), at(615), []DayShare{{monday, 0.25}}},
		"an outage counts an hour":       {at(60), at(600), []DayShare{{monday, 1}}},
		"midnight splits the time":       {at(-15), at(30), []DayShare{{sunday, 0.25}, {monday, 0.5}}},
		"a run at midnight ends the day": {at(-30), at(0), []DayShare{{sunday, 0.5}}},
		"the days are those of UTC":      {at(-30), new(at(0).In(time.FixedZone("", 9*3600))), []DayShare{{sunday, 0.5}}},
		"a repeated run adds nothing":    {at(600), at(600), nil},
		"nor does an earlier one":        {at(600), at(590), nil},
	} {
		if diff := cmp.Diff(c.want, Days(c.last, *c.at, LongestCounted)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestByWorkload(t *testing.T) {
	web, db := model.Workload{Name: "web"}, model.Workload{Name: "db"}
	size := func(cpu model.Millicores, memory model.Bytes) model.Size {
		return model.Size{Requests: model.Resources{CPU: cpu, Memory: memory}}
	}
	// Tare leaves the memory of this container as it is, and has no reading of it.
	app := model.ContainerPlan{
		Declared: size(4, 80), Current: size(3, 70), Target: size(2, 70),
		Usage: model.PerResource[model.Estimate]{{Used: 1000}, model.NoEstimate}, Excluded: model.PerResource[bool]{model.Memory: true},
	}
	idle := model.ContainerPlan{}
	apps := func(n model.Amount) model.PerResource[Amounts] {
		return model.PerResource[Amounts]{
			{Declared: n * 4000, Current: n * 3000, Recommended: n * 2000, Used: n * 1000, Measured: true},
			{Declared: n * 80, Current: n * 70, Recommended: n * 70, Excluded: n * 80},
		}
	}
	pod := func(w model.Workload, mode model.Mode, containers ...model.ContainerPlan) model.PodPlan {
		return model.PodPlan{Workload: w, Mode: mode, Containers: containers}
	}
	const recommend, apply = model.ModeRecommend, model.ModeApply
	type totals = map[model.Workload]*Total
	for name, c := range map[string]struct {
		pods []model.PodPlan
		want totals
	}{
		"replicas and containers add up, by workload": {
			[]model.PodPlan{pod(web, recommend, app, app), pod(db, apply, app), pod(web, recommend, app)},
			totals{web: {recommend, nil, 2, apps(3)}, db: {apply, nil, 1, apps(1)}},
		},
		"one pod in apply mode gives the workload's mode": {
			[]model.PodPlan{pod(web, recommend, app), pod(web, apply, app), pod(web, recommend, app)},
			totals{web: {apply, nil, 3, apps(3)}},
		},
		"a usage of zero is a measurement": {
			[]model.PodPlan{pod(web, apply, idle)},
			totals{web: {apply, nil, 1, model.PerResource[Amounts]{{Measured: true}, {Measured: true}}}},
		},
		"a pod that may be gone doesn't count": {
			[]model.PodPlan{{Workload: web, Unseen: true, Containers: []model.ContainerPlan{app}}},
			totals{},
		},
	} {
		if diff := cmp.Diff(c.want, ByWorkload(&model.Decisions{Pods: c.pods}, func(w model.Workload) model.Workload { return w }), cmpopts.IgnoreFields(Amounts{}, "Baseline")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
