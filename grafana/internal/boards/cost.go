package boards

// currency keeps every sum to one currency, since nothing is converted. That of the latest run comes first.
var currency = variable{
	name: "currency", label: "Currency", about: "Only money in this currency is shown. There are several only if the setting has changed.",
	sql: `SELECT currency FROM (
  SELECT currency, 'infinity'::date AS day FROM tare.node_pools WHERE ` + inCluster + `
  UNION ALL SELECT currency, day FROM tare.node_pool_days WHERE ` + inCluster + `
) used GROUP BY currency ORDER BY max(day) DESC, currency`,
}

const (
	inCurrency = `currency = ${currency:sqlstring}`
	// inMoney ends a title, since Grafana doesn't expand a variable in a unit.
	inMoney = ", in ${currency}"
	noBill  = "The latest run has no bill in this currency"
)

var (
	fromPools = `
FROM tare.node_pools
WHERE ` + inCluster + ` AND ` + inCurrency
	fromCosts = `
FROM tare.costs
WHERE ` + inNamespace + `
  AND ` + inCurrency + `
  AND ` + inDays
)

var cost = board{
	name: "cost", title: "Cost", span: "30d",
	about:     "The bill now and after, the nodes that can go, and who spends the money.",
	variables: []variable{cluster, currency, namespaces, team},
	rows: [][]panel{
		{bill, billedNodes}, {billNotes}, {pools}, {furtherSavings}, {costTotals}, {costByDay, savedByDay}, {nodeHours},
		{costBy("namespace", "Namespace", `namespace`), costBy("team", "Team", ofTeam)},
		{
			topWorkloads("Workloads that cost most", "monthly_cost", noBill),
			topWorkloads("Workloads that can save most", "monthly_saving", "No further shrinking is known to free a node"),
		},
	},
}

var bill = panel{
	look: figures, title: "Bill for a month" + inMoney, unit: unscaled, empty: "Unknown",
	about: "The whole cluster in the latest run, as `tare cost` prints it, for 730 hours. " +
		"The bill with Tare is for apply mode, once the nodes that are not needed have gone.",
	sql: sql(`
SELECT ` + wholeSum("monthly_now") + ` AS "Now", ` + wholeSum("monthly_after") + ` AS "With Tare",
  ` + wholeSum("monthly_now") + ` - ` + wholeSum("monthly_after") + ` AS "Saving"` + fromPools),
	columns: []column{coloured("blue", "With Tare"), coloured("green", "Saving")},
}

var billedNodes = panel{
	look: figures, title: "Nodes", unit: unscaled, empty: "Unknown",
	about: "The whole cluster in the latest run. An autoscaled pool may need more nodes in the week's busiest hour than it does for the present pods.",
	sql: sql(`
SELECT sum(nodes_now) AS "Now", sum(nodes_after) AS "With Tare", sum(nodes_at_peak) AS "With Tare, at the peak"` + fromPools),
	columns: []column{coloured("blue", "With Tare")},
}

var billNotes = panel{
	look: list, height: 5, title: "About this bill", empty: noBill,
	about: "Where the prices come from, and what the bill with Tare takes.",
	sql: sql(`
SELECT format(note, string_agg(DISTINCT pool, ', ' ORDER BY pool)) AS "Note"
FROM tare.node_pools, LATERAL (VALUES
  (1, price_source = 'placeholder', 'Warning: these pools have placeholder prices, so this is not your real bill: %s. Give Tare a --price-file that lists their types.'),
  (2, monthly_after IS NULL, 'Warning: the bill with Tare is unknown, since only some namespaces are collected, and the pods of the others need nodes too.'),
  (3, NOT autoscaled AND nodes_after < nodes_now, 'No node autoscaler was found, so you must remove the spare nodes yourself in: %s.'),
  (4, price_source = 'flat', 'Flat prices for cores, memory and GPUs are used for: %s.'),
  (5, price_source = 'opencost', 'Prices from OpenCost are used for: %s.'),
  (6, price_source = 'file', 'The price file is used for: %s.')
) notes (rank, applies, note)
WHERE ` + inCluster + ` AND ` + inCurrency + ` AND applies
GROUP BY rank, note
ORDER BY rank`),
	columns: warnings("Note"),
}

var pools = panel{
	look: list, title: "Pools" + inMoney, unit: unscaled,
	about: "The latest run, for a month. Bound by is what keeps one more node from going. " +
		"A cheaper type is one from the price file that would hold the same pods, and its saving is beyond the bill with Tare.",
	sql: sql(`
SELECT pool AS "Pool", instance_type AS "Instance type", capacity_type AS "Capacity", price_per_hour AS "Price an hour", price_source AS "Price from",
  nodes_now AS "Nodes now", nodes_after AS "Nodes with Tare", nodes_at_peak AS "At the peak",
  ` + rounded("monthly_now", "0") + ` AS "Bill now", ` + rounded("monthly_after", "0") + ` AS "Bill with Tare",
  bound_by || coalesce(': ' || bound_by_object, '') AS "Bound by",
  cheaper_nodes || ' × ' || cheaper_instance_type AS "Cheaper type", ` + rounded("cheaper_monthly_saving", "0") + ` AS "It saves"` + fromPools + `
ORDER BY monthly_now DESC, pool`),
	columns: []column{in("none", "Price an hour")},
}

var furtherSavings = panel{
	look: list, height: 5, title: "Further savings" + inMoney, unit: unscaled, empty: "No setting is known to shrink requests further",
	about: "What each flag or annotation alone would take off a month's bill with Tare, in the latest run. The savings overlap, so don't add them up.",
	sql: sql(`
SELECT step AS "With", ` + rounded("monthly_saving", "0") + ` AS "Saves a month", nodes_saved AS "Fewer nodes, on average"
FROM tare.further_savings
WHERE ` + inCluster + ` AND ` + inCurrency + `
ORDER BY monthly_saving DESC, step`),
}

const aboutIdle = "Idle room is what no pod requested. It belongs to no namespace, so it counts only under All."

var costTotals = panel{
	look: figures, title: "Cost in the time range" + inMoney, unit: unscaled, empty: "No run yet",
	about: "Sums over the UTC days that the time range touches. Cost is requested and idle together. " + aboutIdle,
	sql: sql(`
SELECT ` + centsSum("cost") + ` AS "Cost", ` + centsSum("requested_cost") + ` AS "Requested", ` + centsSum("idle_cost") + ` AS "Idle",
  ` + centsSum("used_cost") + ` AS "Used", ` + centsSum("saved_cost") + ` AS "Saved"` + fromCosts),
	columns: []column{coloured("blue", "Requested"), coloured("orange", "Idle"), coloured("purple", "Used"), coloured("green", "Saved")},
}

var costByDay = panel{
	look: bars, title: "Cost by day" + inMoney, unit: unscaled,
	about: "The bars add up to the price of the nodes, and the line is the part that pods used. Days are in UTC, and today is partial. " + aboutIdle,
	sql: sql(`
SELECT ` + dayAsTime + `,
  ` + centsSum("requested_cost") + ` AS "Requested", ` + centsSum("idle_cost") + ` AS "Idle", ` + centsSum("used_cost") + ` AS "Used"` + fromCosts + `
GROUP BY day
ORDER BY day`),
	columns: append(overBars("Used"), coloured("blue", "Requested"), coloured("orange", "Idle"), coloured("purple", "Used")),
}

var savedByDay = panel{
	look: bars, title: "Saved by day" + inMoney, unit: unscaled,
	about: "The price of the further nodes that the baseline's requests would have needed. It stays 0 until nodes have gone, and patches to manifests don't lower it.",
	sql: sql(`
SELECT ` + dayAsTime + `, ` + centsSum("saved_cost") + ` AS "Saved"` + fromCosts + `
GROUP BY day
ORDER BY day`),
	columns: []column{coloured("green", "Saved")},
}

var nodeHours = panel{
	look: bars, title: "Node-hours by day", unit: count,
	about: "Each pool of the whole cluster, whatever the currency. A node that runs all day has 24.",
	sql: sql(`
SELECT ` + dayAsTime + `, pool || ', ' || capacity_type AS metric, sum(node_hours) AS node_hours
FROM tare.node_pool_days
WHERE ` + inCluster + `
  AND ` + inDays + `
GROUP BY day, pool, capacity_type
ORDER BY day, metric`),
}

// costBy gives idle room a row of its own, so that the rows add up to the cost.
func costBy(what, heading, key string) panel {
	return panel{
		look: list, title: "Cost by " + what + inMoney, unit: unscaled,
		about: "Sums over the time range. " + aboutIdle,
		sql: sql(`
SELECT CASE WHEN namespace IS NULL THEN '(idle room)' ELSE ` + key + ` END AS "` + heading + `",
  ` + centsSum("cost") + ` AS "Cost", sum(cost) / nullif(sum(sum(cost)) OVER (), 0) AS "Share",
  ` + centsSum("used_cost") + ` AS "Used", ` + centsSum("saved_cost") + ` AS "Saved"` + fromCosts + `
GROUP BY 1
ORDER BY "Cost" DESC, 1`),
		columns: []column{in(ratio, "Share")},
	}
}

// topWorkloads checks the currency against the pools, since the recommendations have no column for it.
func topWorkloads(title, by, empty string) panel {
	return panel{
		look: list, title: title + inMoney, unit: unscaled, empty: empty,
		about: "The top 50 of the latest run, over all containers and replicas. The cost is that of the requests. " +
			"The saving is the workload's share of the nodes that further resizing would free.",
		sql: sql(`
SELECT ` + workloadColumns + `, ` + centsSum("monthly_cost") + ` AS "Cost a month", ` + centsSum("monthly_saving") + ` AS "Saving a month"
FROM tare.workload_recommendations
WHERE ` + inNamespace + `
  AND EXISTS (SELECT` + fromPools + `)
GROUP BY namespace, kind, api_group, workload
HAVING sum(` + by + `) > 0
ORDER BY sum(` + by + `) DESC, namespace, workload
LIMIT 50`),
		columns: []column{toWorkload},
	}
}
