package decide

import (
	"fmt"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

var operator = model.Ref{Kind: "Stack", Name: "logs", Group: "example.com"}

func TestAnOperatorMergesNothingAndPassesSettingsDown(t *testing.T) {
	w := defaultWorld()
	w.owners = []model.Owner{{Namespace: "ns", Ref: operator, Meta: model.Meta{Labels: map[string]string{"team": "ops"}}}}
	needs := map[string]model.Resources{"gateway": size(50, 100*mi), "gateway-admin": size(20, 50*mi), "ingester": size(3500, 14*gi)}
	for name, need := range needs {
		p := w.pod(name, flat(10, 20*mi).since(time.Hour))
		p.Owners = append(p.Owners, operator)
		// Its predecessor was stored under the operator, whose group was not kept.
		old := w.pod(name, flat(need.CPU, need.Memory).between(8*day, time.Hour))
		old.gone, old.stored = true, model.Lineage{Workload: model.Ref{Kind: "Stack", Name: "logs"}, Controller: "ReplicaSet"}
	}
	d := w.decide(t)
	equal(t, "rows", len(d.Workloads), len(needs))
	for name, need := range needs {
		r := d.workload(t, name)
		equal(t, name, r.Static, need)
		equal(t, "kind", r.Workload.Kind, "Deployment")
		equal(t, "team", r.Labels["team"], "ops")
	}
}

func TestWorkloadsOfTwoAPIGroupsAreApart(t *testing.T) {
	w := defaultWorld()
	usual := w.pod("db", flat(100, gi)).of("StatefulSet")
	kruise := w.pod("db", flat(2000, 3*gi)).of("StatefulSet")
	kruise.Owners[0].Group = "apps.kruise.io"
	d := w.decide(t)
	equal(t, "rows", len(d.Workloads), 2)
	equal(t, "the usual one", d.target(usual).Requests, size(100, gi))
	equal(t, "the other", d.target(kruise).Requests, size(2000, 3*gi))
}

func TestHistoryWithoutAnAPIGroupCarriesOver(t *testing.T) {
	w := defaultWorld()
	old := w.pod("db", flat(700, gi).between(8*day, time.Hour)).of("Cluster")
	old.gone, old.stored = true, model.Lineage{Workload: old.Owners[0], Controller: "Cluster"}
	w.pod("db", flat(100, gi).since(time.Hour)).of("Cluster").Owners[0].Group = "example.com"
	d := w.decide(t)
	equal(t, "rows", len(d.Workloads), 1)
	equal(t, "static", d.Workloads[0].Static.CPU, 700)
}

func TestPodsOfAnotherKindAreOneWorkloadOnlyWhileTheyDeclareOneSize(t *testing.T) {
	w := defaultWorld()
	tiny := w.pod("dev", flat(20, 50*mi)).of("Service").sized(size(100, 128*mi), model.Resources{})
	twin := w.pod("dev", flat(40, 60*mi)).of("Service").sized(size(100, 128*mi), model.Resources{})
	d := w.decide(t)
	equal(t, "replicas while alike", d.workload(t, "dev").Replicas, 2)
	equal(t, "size while alike", d.target(tiny).Requests, size(40, 60*mi))

	huge := w.pod("dev", flat(3000, 6*gi)).of("Service").sized(size(4000, 8*gi), model.Resources{})
	d = w.decide(t)
	equal(t, "rows", len(d.Workloads), 2)
	equal(t, "the tiny one", d.target(twin).Requests, size(40, 60*mi))
	equal(t, "the huge one", d.workload(t, "dev~"+huge.Variant()).Static, size(3000, 6*gi))

	huge.gone = true
	equal(t, "once the huge one is gone", w.decide(t).workload(t, "dev").Static, size(40, 60*mi))
}

func TestAChosenNameGroupsJobsAndBarePods(t *testing.T) {
	const label = "app.kubernetes.io/name"
	for name, c := range map[string]struct {
		owners []string
		key    string
		want   string
	}{
		"a Job, by label":             {[]string{"Job"}, label, "export"},
		"a bare pod, by label":        {nil, label, "export"},
		"a Job, by annotation":        {[]string{"Job"}, model.KeyWorkload, "export"},
		"another kind, by annotation": {[]string{"Workflow"}, model.KeyWorkload, "export"},
		"another kind, not by label":  {[]string{"Cluster"}, label, "own"},
		"not a CronJob":               {[]string{"Job", "CronJob"}, model.KeyWorkload, "own"},
		"not a Deployment":            {[]string{"ReplicaSet", "Deployment"}, label, "own"},
	} {
		p := defaultWorld().pod("own", none).of(c.owners...).with(c.key, "export")
		p.Regroup(label, model.Meta{})
		equal(t, name, p.Workload().Name, c.want)
	}
}

// nightly adds a week of runs that are gone, beside a service that shows that nothing else was missed.
func nightly(w *world, length time.Duration, kinds ...string) (last *testPod) {
	w.pod("other", flat(100, gi))
	for run := range 8 {
		end := time.Duration(7-run)*day + 9*time.Hour
		last = w.pod("nightly", flat(700, gi).between(end+length, end)).of(kinds...).sized(size(8000, 4*gi), size(0, 8*gi))
		last.gone = true
	}
	return last
}

func TestAWorkloadWithoutAPodIsSizedFromItsTemplate(t *testing.T) {
	for _, kinds := range [][]string{{"Job", "CronJob"}, {"ReplicaSet", "Deployment"}} {
		t.Run(fmt.Sprint(kinds), func(t *testing.T) {
			w := defaultWorld()
			template := nightly(w, 2*time.Hour, kinds...).Pod
			r := w.decide(t).workload(t, "nightly")
			equal(t, "status without a template", r.Status, model.CodeMissingInput)
			equal(t, "the webhook is told so too", r.Insufficient.Code, model.CodeMissingInput)
			equal(t, "size without a template", r.Admission, model.Size{})

			template.Name, template.Node, template.Phase = "", "", model.Finished
			w.templates = []model.Pod{template}
			for _, source := range []string{"the template", "the last run"} {
				r = w.decide(t).workload(t, "nightly")
				equal(t, "status from "+source, r.Status, model.CodeOK)
				equal(t, "declared, from "+source, r.Declared.Requests, size(8000, 4*gi))
				equal(t, "size from "+source, r.Admission, sized(size(700, gi), size(0, 8*gi)))
				w.templates = nil
			}
		})
	}
}

func TestAServiceThatSleepsGetsASizeAndOneWithGapsDoesNot(t *testing.T) {
	w := defaultWorld()
	nightly(w, 2*time.Hour, "ReplicaSet", "Deployment")
	awake := w.pod("nightly", flat(300, gi).since(20*time.Minute))
	awake.Created = noon.Add(-20 * time.Minute)
	equal(t, "size", w.decide(t).target(awake).Requests, size(700, gi))

	w.pods[0].usage[0] = none
	equal(t, "status if nothing at all was collected in between", w.decide(t).workload(t, "nightly").Status, model.CodeShortHistory)
}

func TestSleepMustBeAHabit(t *testing.T) {
	w := defaultWorld()
	w.pod("other", flat(100, gi))
	w.pod("web", flat(10, 50*mi).between(2*day, 2*day-30*time.Minute)).gone = true
	w.pod("web", flat(10, 50*mi).since(30*time.Minute)).Created = noon.Add(-30 * time.Minute)
	equal(t, "status after one long silence", w.decide(t).workload(t, "web").Status, model.CodeShortHistory)
}

func TestAStatefulSetThatIsAsleepHasASize(t *testing.T) {
	w := defaultWorld()
	w.pod("other", flat(100, gi))
	db := w.pod("db", func(ago time.Duration) model.Sample {
		return flat(500, gi).between(8*time.Hour, 6*time.Hour)(ago % day)
	}).of("StatefulSet")
	db.gone, w.templates = true, []model.Pod{db.Pod}
	r := w.decide(t).workload(t, "db")
	equal(t, "status", r.Status, model.CodeOK)
	equal(t, "size", r.Admission.Requests, size(500, gi))
}

func TestAnEditOfAnOperatorsSizeKeepsItsPeak(t *testing.T) {
	w := defaultWorld()
	w.pod("kafka", flat(3000, 7*gi).between(8*day, 26*time.Hour)).of("PodSet").sized(size(4000, 8*gi), size(0, 16*gi)).gone = true
	p := w.pod("kafka", flat(100, 500*mi).since(26*time.Hour)).of("PodSet").sized(size(2000, 8*gi), size(0, 20*gi))
	equal(t, "requests", w.decide(t).target(p).Requests, size(2000, 7*gi))
}

func TestAContainerThatWasRemovedIsNoPartOfTheNextPod(t *testing.T) {
	w := defaultWorld()
	declared := size(1500, 4*gi)
	w.templates = []model.Pod{nightly(w, time.Hour, "Job", "CronJob").sized(declared, declared).Pod}
	old := w.pods[1]
	old.Containers, old.usage = append(old.Containers, model.Container{Name: "proxy"}), append(old.usage, old.usage[0])
	d := w.decide(t)
	equal(t, "rows", len(d.Workloads), 2)
	equal(t, "size", d.workload(t, "nightly").Admission, sized(declared, declared))
}
