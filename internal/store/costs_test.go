package store

import (
	"fmt"
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

// withJobs is a run with "web" and some one-off Jobs, of which the first still runs, on two nodes that cost 1 an hour.
func withJobs(first, jobs int) model.Decisions {
	d := sized(500, "web")
	d.Workloads[0].Baseline.CPU = 3000
	d.Bill = model.Bill{Currency: "USD", Pools: []model.PoolBill{{Pool: model.Pool{Name: "main"}, NodesNow: 2, Price: 1, Saved: 0.5}}}
	d.Rates = []model.Rate{{Workload: d.Workloads[0].Workload, Requested: 1, Used: 0.25, Saved: 0.5}, {Pool: "main", Idle: 0.75}}
	for i := range jobs {
		w := model.Workload{Namespace: "ci", Kind: model.KindJob, Name: fmt.Sprint("build-", first+i)}
		job := model.Recommendation{Workload: w, Container: "app", OneOff: true, Status: model.CodeTooLittleData, Labels: map[string]string{"team": "blue"}}
		if i == 0 {
			job.Replicas, d.Pods, d.Rates = 1, append(d.Pods, model.PodPlan{Workload: w}), append(d.Rates, model.Rate{Workload: w, Requested: 0.25})
		}
		if i == 1 {
			job.OOMCount = 1
		}
		d.Workloads = append(d.Workloads, job)
	}
	return d
}

func TestDaysOfCostAddUpAndDoNotGrowWithJobs(t *testing.T) {
	s := migrated(t)
	// 1 minute and 59 before midnight, and 9 hours of an outage after it.
	for i, at := range []int{-59, 0, 540} {
		publish(t, s, minute(at), withJobs(100*i, 50))
	}
	expect(t, s, `SELECT day, namespace, workload, pool, labels->>'team', cost::real, requested_cost::real, used_cost::real, idle_cost::real, saved_cost::real
		FROM tare.costs WHERE day = '2024-03-01' ORDER BY namespace`,
		`(2024-03-01,ci,"(one-off)",,blue,2.25,2.25,0,0,0)`, "(2024-03-01,shop,web,,red,9,9,2.25,0,4.5)", "(2024-03-01,,,main,,6.75,0,0,6.75,0)")
	expect(t, s, `SELECT day, node_hours::real, cost::real, saved_cost::real, (SELECT sum(cost)::real FROM tare.costs WHERE day = p.day) FROM tare.node_pool_days p ORDER BY day`,
		"(2024-02-29,2,2,0.5,2)", "(2024-03-01,18,18,4.5,18)")
	expect(t, s, `SELECT workload, replica_hours::real, cpu_baseline_core_hours::real, cpu_declared_core_hours::real FROM tare.savings WHERE day = '2024-02-29' ORDER BY namespace`,
		`("(one-off)",1,0,0)`, "(web,2,6,4)")
	expect(t, s, `SELECT workload, status, split_part(reason, ';', 1) FROM tare.workload_recommendations WHERE namespace = 'ci' ORDER BY workload COLLATE "C"`,
		`("(one-off)",one_off,"48 one-offs have ended")`, "(build-200,too_little_data,)", "(build-201,too_little_data,)")
}

func TestCostsAreKeptFor13Months(t *testing.T) {
	s := migrated(t)
	for _, months := range []int{-14, -12} {
		publish(t, s, t0.AddDate(0, months, 0), withJobs(0, 0))
	}
	must(t, s.Write(t.Context(), steady(0, 1, "p")))
	must(t, s.Prune(t.Context(), 14*oneDay))
	// The second run counts for the week before it.
	expect(t, s, `SELECT min(day), (SELECT min(day) FROM tare.costs) FROM tare.node_pool_days`, "(2023-02-22,2023-02-22)")
}

func TestSavingsOfOneOffsHaveOnlyTheLabelsThatAllShare(t *testing.T) {
	s := migrated(t)
	run := func(at int, teams ...string) {
		d := sized(500, "web")
		d.Workloads[0].Labels["team"] = teams[0]
		for i, team := range teams {
			w := model.Workload{Namespace: "ci", Kind: model.KindJob, Name: fmt.Sprint("build-", at, i)}
			d.Workloads = append(d.Workloads, model.Recommendation{Workload: w, OneOff: true, Labels: map[string]string{"team": team, "env": "test"}})
			d.Pods = append(d.Pods, model.PodPlan{Workload: w})
		}
		publish(t, s, minute(at), d)
	}
	// Two teams' Jobs run in turn on the first day, and together on the second. The third day has one team's.
	run(10, "red")
	run(15, "blue")
	run(1440+60, "red", "blue")
	run(2880+60, "red", "red")
	run(2880+65, "red")
	expect(t, s, `SELECT day, labels->>'team', labels->>'env' FROM tare.savings WHERE namespace = 'ci' ORDER BY day`,
		"(2024-03-01,,test)", "(2024-03-02,,test)", "(2024-03-03,red,test)")
	expect(t, s, `SELECT labels->>'team' FROM tare.savings WHERE workload = 'web' AND day = '2024-03-01'`, "(blue)")
}
