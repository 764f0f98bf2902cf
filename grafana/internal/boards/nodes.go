package boards

var nodes = board{
	name: "nodes", title: "Nodes and headroom", span: "7d",
	about:     "The saturation that Tare promised against what it observed, and how full each node is.",
	variables: []variable{cluster, namespaces, workloads},
	rows:      [][]panel{both(saturation), both(saturationOverTime), both(capacity), {nodeList}, both(largestSpikes)},
}

func (r resource) overloadRows() string {
	return "\nFROM tare.overload\nWHERE " + inCluster + " AND resource = '" + r.name + "'"
}

func saturation(r resource) panel {
	return panel{
		look: figures, title: r.title + " saturation", unit: ratio, empty: "Not yet",
		about: "The share of node time in the last week in which pods used more than their node has. The promise binds once the " +
			"strategy is calibrated and Evidence is at 100%. Until then requests cover the most in the history, or with eviction the peak ahead.",
		sql: sql(`
SELECT promised AS "Promised", observed AS "Observed", observed / nullif(promised, 0) AS "Of the promise",
  least(evidence_node_hours / nullif(needed_node_hours, 0), 1) AS "Evidence"` + r.overloadRows() + ` AND latest`),
		columns: []column{redFrom(1, "Of the promise")},
	}
}

func saturationOverTime(r resource) panel {
	return panel{
		look: lines, title: r.title + " saturation over time", unit: ratio,
		about: "Each point looks back a week, over all nodes. Observed should stay below Promised.",
		sql: sql(`
SELECT ` + bucket("computed_at") + `, max(promised) AS "Promised", max(observed) AS "Observed"` + r.overloadRows() + ` AND $__timeFilter(computed_at)
GROUP BY 1
ORDER BY 1`),
		columns: []column{coloured("red", "Promised"), dashed("Promised"), coloured("blue", "Observed")},
	}
}

func capacity(r resource) panel {
	return panel{
		look: figures, title: r.title + " of all nodes", unit: r.unit, empty: "Unknown",
		about: "From the latest run, with only the pods in apply mode changed. Headroom is the part of Planned that is above the pods' bases.",
		sql: sql(`
SELECT sum(` + r.size("allocatable") + `) AS "Allocatable", sum(` + r.size("requested") + `) AS "Requested",
  sum(` + r.size("planned") + `) AS "Planned", sum(` + r.size("pool") + `) AS "Headroom"
FROM tare.node_recommendations
WHERE ` + inCluster),
	}
}

func (r resource) ofAllocatable(what string) string {
	return r.name + "_" + what + "_" + r.amount + "::float8 / nullif(" + r.name + "_allocatable_" + r.amount + `, 0) AS "` + r.title + " " + what + `"`
}

var nodeList = panel{
	look: list, title: "Nodes",
	about: "Shares of allocatable, with the nodes that don't fit first. Needed is bases, headroom and the pods that Tare won't change. " +
		"Pods to evict leave only if eviction is switched on.",
	sql: sql(`
SELECT node AS "Node", CASE WHEN fits THEN 'yes' ELSE 'NO' END AS "Fits", coalesce(leaving, 0) AS "Pods to evict", load_per_core AS "Load per core",
  ` + cpu.ofAllocatable("requested") + `,
  ` + cpu.ofAllocatable("needed") + `,
  ` + cpu.size("pool") + ` AS "CPU headroom",
  ` + memory.ofAllocatable("requested") + `,
  ` + memory.ofAllocatable("needed") + `,
  ` + memory.size("pool") + ` AS "Memory headroom"
FROM tare.node_recommendations
LEFT JOIN (
  SELECT node, count(DISTINCT (namespace, pod)) AS leaving FROM tare.pod_recommendations WHERE ` + inCluster + ` AND evict GROUP BY node
) evictions USING (node)
WHERE ` + inCluster + `
ORDER BY fits, "CPU needed" DESC NULLS LAST, node`),
	columns: []column{
		in(ratio, "CPU requested", "CPU needed", "Memory requested", "Memory needed"), in(cores, "CPU headroom"), in(bytesUnit, "Memory headroom"),
	},
}

func largestSpikes(r resource) panel {
	return panel{
		look: list, title: "Largest " + r.title + " spikes", unit: r.unit,
		about: "The 50 containers whose peak is furthest above their base, and which so call for the most headroom. " +
			"Only these tables follow the namespace and the workload.",
		sql: sql(`
SELECT ` + workloadColumns + `, container AS "Container", node AS "Node",
  ` + r.sizes("Base", "Peak", "Request") + `
FROM tare.pod_recommendations
WHERE ` + inScope + `
  AND ` + r.size("peak") + ` > ` + r.size("base") + `
ORDER BY ` + r.size("peak") + ` - ` + r.size("base") + ` DESC
LIMIT 50`),
		columns: []column{toContainer},
	}
}
