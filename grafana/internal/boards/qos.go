package boards

// actionsOf takes a list of SQL strings.
func actionsOf(types string) string {
	return `
FROM tare.actions
WHERE ` + inScope + `
  AND action IN (` + types + `) AND $__timeFilter(at)`
}

var qos = board{
	name: "qos", title: "QoS and placement", span: "24h",
	about:     "What time-based QoS and resource policies did. It shows changes, not the present state of pods.",
	variables: []variable{cluster, namespaces, workloads},
	rows:      [][]panel{{qosTotals, placementTotals}, {levelChanges, costChanges}, {windows, placedByUnit}, {podChanges}},
}

var qosTotals = panel{
	look: figures, title: "Time-based QoS", unit: count,
	about: "Changes of pods' levels in the time range. All are 0 unless Tare runs with --qos.",
	sql: sql(`
SELECT count(*) FILTER (WHERE outcome = 'applied' AND code = 'qos_active') AS "Levels set",
  count(*) FILTER (WHERE outcome = 'applied' AND code <> 'qos_active') AS "Levels put back",
  count(*) FILTER (WHERE outcome IN ('refused', 'failed')) AS "Refused or failed"` + actionsOf(`'qos'`)),
	columns: []column{redFrom(1, "Refused or failed")},
}

var placementTotals = panel{
	look: figures, title: "Placement", unit: count,
	about: "Pods in the time range. A misplaced pod stands where the extender would not have put it. All are 0 unless Tare runs with --placement.",
	sql: sql(`
SELECT count(DISTINCT (namespace, pod)) FILTER (WHERE action = 'cost' AND code = 'in_unit') AS "In a unit",
  count(DISTINCT (namespace, pod)) FILTER (WHERE action = 'cost' AND code IN ('over_max_count', 'outside_units')) AS "Over or outside units",
  count(DISTINCT (namespace, pod)) FILTER (WHERE action = 'placement') AS "Misplaced"` + actionsOf(`'cost', 'placement'`)),
	columns: []column{redFrom(1, "Misplaced")},
}

// unitOf is "policy P, unit U" where a cost's reason begins so, else the code.
const unitOf = `CASE WHEN reason LIKE 'policy %, unit %' THEN split_part(reason, ':', 1) ELSE code END`

var (
	levelChanges = changesBy("Changes of QoS level", "Pods whose level changed, by their new level. Below 0, a pod yields its CPU to others.",
		`'qos'`, `coalesce('level ' || (after ->> 'qos_level'), 'no level')`)
	costChanges = changesBy("Changes of deletion cost", "A pod gets a cost when it is bound, and again when its place in the policy changes.", `'cost'`, unitOf)
)

func changesBy(title, about, action, series string) panel {
	return panel{look: bars, title: title, about: about, unit: count, sql: sql(`
SELECT ` + bucket("at") + `, ` + series + ` AS metric, count(*) AS pods` + actionsOf(action) + ` AND outcome = 'applied'
GROUP BY 1, 2
ORDER BY 1`)}
}

var windows = panel{
	look: list, title: "QoS windows",
	about: "The latest 200 times that a policy became active or expired, or the ConfigMap was refused, whatever the namespace. A new leader repeats the active ones.",
	sql: sql(`
SELECT at AS "At", workload AS "Policy", code AS "Change", (coalesce(after, before) ->> 'qos_level')::integer AS "Level", reason AS "Reason"
FROM tare.actions
WHERE ` + inCluster + ` AND (action = 'window' OR action = 'qos' AND code = 'qos_invalid') AND $__timeFilter(at)
ORDER BY at DESC, id DESC
LIMIT 200`),
	columns: []column{wide("Reason")},
}

// placedByUnit materialises its few rows first. Otherwise the planner would get them sorted by walking through every workload's resizes.
var placedByUnit = panel{
	look: list, title: "Pods placed in each unit",
	about: "Pods that got a deletion cost in the time range, also those that have gone since. The lowest cost leaves first on scale-in.",
	sql: sql(`
WITH placed AS MATERIALIZED (
SELECT namespace, workload, kind, pod, ` + unitOf + ` AS unit, (after ->> 'deletion_cost')::integer AS cost` + actionsOf(`'cost'`) + ` AND outcome = 'applied'
)
SELECT ` + workloadColumns + `, unit AS "Unit", cost AS "Cost", count(DISTINCT pod) AS "Pods"
FROM placed
WHERE cost IS NOT NULL
GROUP BY 1, 2, 3, 4, 5
ORDER BY 1, 2, "Cost" DESC
LIMIT 500`),
	columns: []column{toWorkload},
}

var podChanges = panel{
	look: list, title: "Actions on pods",
	about: "The latest 500: qos is a level, cost a deletion cost, steer what the webhook added, and placement a misplaced pod.",
	sql: sql(`
SELECT at AS "At", ` + workloadColumns + `, pod AS "Pod", node AS "Node", action AS "Action", outcome AS "Outcome", code AS "Code", reason AS "Reason"` +
		actionsOf(`'qos', 'cost', 'steer', 'placement'`) + `
ORDER BY at DESC, id DESC
LIMIT 500`),
	columns: []column{toWorkload, wide("Reason")},
}
