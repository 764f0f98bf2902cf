package boards

// staleSeconds is where the stale collector's alert begins, and three runs on the default schedule.
const staleSeconds = 15 * 60

var (
	fromRuns    = "\nFROM tare.runs\nWHERE " + inCluster + " AND $__timeFilter(computed_at)"
	fromActions = "\nFROM tare.action_counts\nWHERE " + inCluster + " AND $__timeFilter(latest)"
	fromGaps    = "\nFROM tare.collection_gaps\nWHERE " + inCluster + " AND ends_at > $__timeFrom() AND starts_at < $__timeTo()"
)

var pipeline = board{
	name: "pipeline", title: "Pipeline health", span: "6h",
	about:     "Whether usage arrives, runs succeed and the applier gets its changes through.",
	variables: []variable{cluster},
	rows:      [][]panel{{freshness, troubles}, {runTime, actionRate}, {statuses, actionCodes}, {runList, gapList}},
}

var freshness = panel{
	look: figures, title: "Age", unit: seconds, empty: "Never",
	about: "As of now, whatever the time range. Usage is 2 to 3 minutes old when all is well, and the plan no older than the schedule's interval.",
	sql: sql(`
SELECT (SELECT extract(epoch FROM now() - collected_through) FROM tare.clusters WHERE ` + inCluster + `) AS "Latest usage",
  (SELECT extract(epoch FROM now() - computed_at) FROM tare.runs WHERE ` + inCluster + ` AND status = 'succeeded' ORDER BY id DESC LIMIT 1) AS "Latest plan"`),
	columns: []column{redFrom(staleSeconds, "Latest usage", "Latest plan")},
}

var troubles = panel{
	look: figures, title: "Trouble", unit: count, about: "Counts within the time range. The tables below say why.",
	sql: sql(`
SELECT (SELECT count(*)` + fromRuns + ` AND status IN ('failed', 'interrupted')) AS "Failed runs",
  (SELECT coalesce(sum(actions), 0)` + fromActions + ` AND outcome IN ('refused', 'failed')) AS "Refused or failed actions",
  (SELECT count(*)` + fromGaps + `) AS "Gaps in usage"`),
	columns: []column{redFrom(1, "Failed runs", "Refused or failed actions", "Gaps in usage")},
}

var runTime = panel{
	look: lines, title: "Length of runs", unit: seconds, about: "The longest successful run at each point. A run that outlasts the schedule's interval makes the next one skip.",
	sql: sql(`
SELECT ` + bucket("computed_at") + `, max(extract(epoch FROM finished_at - started_at)) AS "Length"` + fromRuns + ` AND status = 'succeeded'
GROUP BY 1
ORDER BY 1`),
}

var actionRate = panel{
	look: bars, title: "Actions by outcome", unit: count, about: "Clamped means that a rule adjusted the size. There are no actions in recommend mode.",
	sql: sql(`
SELECT ` + bucket("minute") + `, outcome AS metric, sum(actions) AS actions` + fromActions + `
GROUP BY 1, 2
ORDER BY 1`),
}

var statuses = panel{
	look: list, title: "Containers by status", about: "In the latest run. Any status but ok names what held a size back.",
	sql: sql(`
SELECT status AS "Status", count(*) AS "Containers", min(reason) AS "Example"
FROM tare.workload_recommendations
WHERE ` + inCluster + `
GROUP BY status
ORDER BY 2 DESC`),
	columns: []column{wide("Example")},
}

var actionCodes = panel{
	look: list, title: "Actions by reason", about: "Refusals and failures come first.",
	sql: sql(`
SELECT action AS "Action", outcome AS "Outcome", code AS "Code", sum(actions) AS "Count", max(latest) AS "Latest", min(example COLLATE "C") AS "Example"` + fromActions + `
GROUP BY action, outcome, code
ORDER BY outcome IN ('refused', 'failed') DESC, 4 DESC`),
	columns: []column{wide("Example")},
}

var runList = panel{
	look: list, title: "Runs", about: "Failed and interrupted runs, then the others, up to 200.",
	sql: sql(`
SELECT computed_at AS "At", status AS "Status", strategy AS "Strategy", workloads AS "Workloads", pods AS "Pods", nodes AS "Nodes", error AS "Error"` + fromRuns + `
ORDER BY status IN ('failed', 'interrupted') DESC, id DESC
LIMIT 200`),
	columns: []column{wide("Error")},
}

var gapList = panel{
	look: list, title: "Gaps in usage", about: "Stretches for which Prometheus had no usage at all. Tare doesn't take them for zero usage.",
	sql: sql(`
SELECT starts_at AS "From", ends_at AS "To", minutes AS "Length"` + fromGaps + `
ORDER BY starts_at DESC`),
	columns: []column{in("m", "Length")},
}
