package boards

var (
	ofNamespace = inCluster + ` AND namespace = ${namespace:sqlstring}`
	ofName      = ofNamespace + ` AND workload = ${workload:sqlstring}`
	ofWorkload  = ofName + ` AND kind = ${kind:sqlstring}`
	ofContainer = ofWorkload + ` AND container = ${container:sqlstring}`
)

var workload = board{
	name: "workload", title: "Workload", span: "7d",
	about: "One container's usage against its sizes, and what Tare did to it.",
	variables: []variable{
		cluster, oneOf("namespace", "Namespace", inCluster), oneOf("workload", "Workload", ofNamespace),
		oneOf("kind", "Kind", ofName), oneOf("container", "Container", ofWorkload),
	},
	rows: [][]panel{both(latestSizes), both(usageAndSizes), {containerList}, {podList}, {hpaDemand, hpaReplicas}, {hpaAdvice}, {oomKills}, {workloadActions}},
}

func oneOf(name, label, where string) variable {
	return variable{name: name, label: label, sql: `SELECT DISTINCT ` + name + ` FROM tare.workload_recommendations WHERE ` + where + ` ORDER BY 1`}
}

func latestSizes(r resource) panel {
	return panel{
		look: figures, title: r.title + " of one replica", unit: r.unit, empty: "none",
		about: "From the latest run, for the highest replica. Declared is the owner's request and Current what runs. Base is steady " +
			"demand and Peak the highest expected this hour. Request is for a pod created now. Static holds at any hour: put that one in Git.",
		sql: sql(`
SELECT ` + r.sizes("Declared", "Current", "Base", "Peak", "Request", "Static") + `
FROM tare.workload_recommendations
WHERE ` + ofContainer),
		columns: []column{coloured("orange", "Declared"), coloured("blue", "Request", "Static")},
	}
}

func usageAndSizes(r resource) panel {
	return panel{
		look: lines, title: r.title + " usage and sizes", unit: r.unit,
		about: "Each hour's highest replica and the mean of all, beside the declared request and the request and limit that Tare " +
			"recommended at the time. Base and peak are kept only for the latest run, so they are flat.",
		sql: sql(`
SELECT hour AS time, max(`+r.size("max")+`) AS "Highest usage", avg(`+r.size("mean")+`) AS "Mean usage"
FROM tare.usage_hourly
WHERE `+ofContainer+`
  AND `+inHours+`
GROUP BY hour
ORDER BY hour`,
			// History has changes only, so the row in force may be from before the range, and the last one holds until now.
			`
SELECT DISTINCT ON (time) time, `+r.sizes("Declared", "Request", "Limit")+`
FROM (
  SELECT *, lead(computed_at, 1, least(now(), $__timeTo())) OVER (ORDER BY computed_at, run_id) AS until
  FROM tare.recommendation_history
  WHERE `+ofContainer+` AND computed_at <= $__timeTo()
) history, LATERAL (VALUES (greatest(computed_at, $__timeFrom())), (until)) ends (time)
WHERE until >= $__timeFrom()
ORDER BY time, computed_at DESC, run_id DESC`, `
SELECT time, `+r.sizes("Base now", "Peak now")+`
FROM tare.workload_recommendations, (VALUES ($__timeFrom()::timestamptz), ($__timeTo())) ends (time)
WHERE `+ofContainer+`
ORDER BY time`),
		columns: []column{
			coloured("green", "Highest usage"), coloured("super-light-green", "Mean usage"), coloured("orange", "Declared"),
			coloured("blue", "Request"), coloured("red", "Limit"), coloured("purple", "Peak now"), coloured("super-light-purple", "Base now"),
			dashed("Base now", "Peak now"),
		},
	}
}

var containerList = panel{
	look: list, title: "Containers",
	about: "Every container of the workload in the latest run, with the rules that changed or held its size. `tare explain` tells the rest.",
	sql: sql(`
SELECT container AS "Container", mode AS "Mode", status AS "Status", replicas AS "Replicas", history_hours AS "History",
  oom_count AS "OOM kills in 7 days", ` + cpu.size("declared_limit") + ` AS "Declared CPU limit", ` + cpu.size("limit") + ` AS "CPU limit",
  ` + memory.size("limit") + ` AS "Memory limit", reason AS "Reason"
FROM tare.workload_recommendations
WHERE ` + ofWorkload + `
ORDER BY container`),
	columns: []column{in("h", "History"), in(cores, "Declared CPU limit", "CPU limit"), in(bytesUnit, "Memory limit"), wide("Reason")},
}

var podList = panel{
	look: list, title: "Pods",
	about: "The container in each pod, sized for its node. Used is the last hour's mean. Planned is carried out only in apply mode.",
	sql: sql(`
SELECT pod AS "Pod", node AS "Node", status AS "Status",
  ` + cpu.size("used") + ` AS "CPU used", ` + cpu.size("current") + ` AS "CPU current", ` + cpu.size("request") + ` AS "CPU planned",
  ` + memory.size("used") + ` AS "Memory used", ` + memory.size("current") + ` AS "Memory current", ` + memory.size("request") + ` AS "Memory planned",
  reason AS "Reason"
FROM tare.pod_recommendations
WHERE ` + ofContainer + `
ORDER BY pod`),
	columns: []column{in(cores, "CPU used", "CPU current", "CPU planned"), in(bytesUnit, "Memory used", "Memory current", "Memory planned"), wide("Reason")},
}

var oomKills = panel{
	look: list, title: "OOM kills", about: "The latest 200 in the time range, of any container of the workload, with the limit at the time.",
	sql: sql(`
SELECT at AS "At", pod AS "Pod", container AS "Container", memory_limit_bytes AS "Limit"
FROM tare.oom_kills
WHERE ` + ofWorkload + ` AND $__timeFilter(at)
ORDER BY at DESC
LIMIT 200`),
	columns: []column{in(bytesUnit, "Limit")},
}

var workloadActions = panel{
	look: list, title: "Actions", about: "The latest 500 changes, refusals and skips on the workload's pods. There are none in recommend mode.",
	sql: sql(`
SELECT at AS "At", pod AS "Pod", container AS "Container", action AS "Action", outcome AS "Outcome",
  (before ->> 'cpu_request_millicores')::bigint / 1000.0 AS "CPU before", (after ->> 'cpu_request_millicores')::bigint / 1000.0 AS "CPU after",
  (before ->> 'memory_request_bytes')::bigint AS "Memory before", (after ->> 'memory_request_bytes')::bigint AS "Memory after",
  (before ->> 'cpu_limit_millicores')::bigint / 1000.0 AS "CPU limit before", (after ->> 'cpu_limit_millicores')::bigint / 1000.0 AS "CPU limit after",
  (before ->> 'memory_limit_bytes')::bigint AS "Limit before", (after ->> 'memory_limit_bytes')::bigint AS "Limit after",
  coalesce(reason, code) AS "Reason"
FROM tare.actions
WHERE ` + ofWorkload + ` AND $__timeFilter(at)
ORDER BY at DESC, id DESC
LIMIT 500`),
	columns: []column{
		in(cores, "CPU before", "CPU after", "CPU limit before", "CPU limit after"),
		in(bytesUnit, "Memory before", "Memory after", "Limit before", "Limit after"), wide("Reason"),
	},
}
