package store

import (
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

// metered has a pod of "web" and a Job's that each use 100m of node n. Its CPUs draw 100 W, web's GPU 300 W and a free one 100 W.
// The node "bare" draws 50 W and has no usage.
func metered(from, to int) model.Batch {
	b := steady(from, to, "p", "build-x")
	b.Series[0].Node, b.Series[1].Node, b.Series[1].Lineage = "n", "n", model.Lineage{Workload: model.Ref{Kind: model.KindJob, Name: "build"}}
	// Time spent waiting raises the demand for CPU, and uses no energy.
	for i := range b.Series[0].Samples {
		b.Series[0].Samples[i].CPUWait = model.FullCPUWait / 2
	}
	for m := from + 1; m <= to; m++ {
		b.Nodes = append(b.Nodes, model.NodeSample{Node: "n", Minute: minute(m), CPUWatts: new(100.0), GPUWatts: new(400.0)},
			model.NodeSample{Node: "bare", Minute: minute(m), CPUWatts: new(50.0)})
	}
	for hour := from / 60 * 60; hour < to; hour += 60 {
		b.GPUHours = append(b.GPUHours, onGPU("p", hour, from, to, 1, 300), onGPU("", hour, from, to, 0, 100))
	}
	return b
}

func TestEnergyAddsUpAndCountsEachMinuteOnce(t *testing.T) {
	s, runs := migrated(t), 0
	run := func(through int, capped bool) {
		d := sized(500, "web")
		d.Through, d.Energy = minute(through), model.EnergyTerms{
			Price: 0.5, Carbon: 200, Currency: "EUR", Cores: map[string]float64{"n": 1}, Capped: map[string]bool{"n": capped},
		}
		runs++
		publish(t, s, minute(2000+runs), d)
	}
	// Runs that are behind the collector, see nothing new, go back, end within an hour and end on one.
	must(t, s.Write(t.Context(), metered(0, 95)))
	for _, through := range []int{70, 70, 20, 95} {
		run(through, false)
	}
	must(t, s.Write(t.Context(), metered(95, 1440)))
	run(1440, false)
	must(t, s.Write(t.Context(), metered(1440, 1470)))
	run(1470, true)

	expect(t, s, `SELECT part, workload, labels->>'team', cpu_kwh::real, gpu_kwh::real, core_hours::real, busy_gpu_hours::real, cost::real, carbon_kg::real, capped_kwh
		FROM tare.energy WHERE day = '2024-03-01' ORDER BY part, kind`,
		"(idle,,,1.92,2.4,0,0,2.16,0.864,0)", "(unknown,,,1.2,0,0,0,0.6,0.24,0)",
		"(workload,web,red,0.24,7.2,2.4,24,3.72,1.488,0)", `(workload,"(one-off)",,0.24,0,2.4,0,0.12,0.048,0)`)
	expect(t, s, `SELECT day, sum(kwh)::real, sum(capped_kwh)::real, (SELECT (sum(cpu_watts + coalesce(gpu_watts, 0)) / 60000)::real FROM tare.node_power
		WHERE (minute - interval '1 minute')::date = day) FROM tare.energy GROUP BY day ORDER BY day`, "(2024-03-01,13.2,0,13.2)", "(2024-03-02,0.275,0.25,0.275)")

	exec(t, s, `UPDATE tare_private.energy SET day = day - CASE day WHEN '2024-03-01' THEN 400 ELSE 380 END`)
	must(t, s.Prune(t.Context(), oneDay))
	expect(t, s, `SELECT DISTINCT day FROM tare.energy`, "(2023-02-16)")
}
