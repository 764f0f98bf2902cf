package boards

// ofHPAs is the workload's rows of hpa_recommendations.
var ofHPAs = `SELECT * FROM tare.hpa_recommendations WHERE ` + ofWorkload

var hpaDemand = panel{
	look: lines, title: "Demand and the HPA's threshold", unit: count,
	about: "Demand is the mean usage of all replicas together, in cores or GiB. Threshold is what each hour's most replicas held " +
		"before the HPA would add more, at today's target and declared requests. It is empty without an HPA.",
	sql: sql(`
SELECT hour AS time,
  sum(cpu_mean_millicores * cpu_samples / of_hour) FILTER (WHERE resource = 'cpu') / 1000 AS "CPU demand",
  sum(memory_mean_bytes::float8 * memory_samples / of_hour) FILTER (WHERE resource = 'memory') / 2 ^ 30 AS "Memory demand"
FROM (
  SELECT *, CASE WHEN complete THEN 60 ELSE greatest(max(memory_samples) OVER (PARTITION BY hour), 1) END AS of_hour
  FROM tare.usage_hourly
  WHERE `+ofWorkload+` AND `+inHours+` AND EXISTS (`+ofHPAs+`)
) used
JOIN (SELECT DISTINCT ON (resource) resource, container AS covered FROM (`+ofHPAs+`) hpas ORDER BY resource, container NULLS FIRST) targets
  ON container = coalesce(covered, container)
GROUP BY hour
ORDER BY hour`, `
SELECT hour AS time,
  max(replicas * threshold) FILTER (WHERE resource = 'cpu') / 1000.0 AS "CPU threshold",
  max(replicas * threshold) FILTER (WHERE resource = 'memory') / 2 ^ 30 AS "Memory threshold"
FROM (`+ofHPAs+`) hpas
JOIN tare.hpa_replicas_hourly USING (cluster, namespace, hpa)
WHERE `+inHours+`
GROUP BY hour
ORDER BY hour`),
	columns: []column{
		coloured("green", "CPU demand"), coloured("orange", "CPU threshold"), coloured("blue", "Memory demand"), coloured("purple", "Memory threshold"),
		dashed("CPU threshold", "Memory threshold"),
	},
}

var hpaReplicas = panel{
	look: lines, title: "Replicas under the HPA", unit: count,
	about: "Each hour's most replicas and its minimum, with today's maximum. It is empty without an HPA.",
	sql: sql(`
SELECT hour AS time, max(replicas) AS "Replicas", max(hours.min_replicas) AS "Minimum", max(max_replicas) AS "Maximum"
FROM (` + ofHPAs + `) hpas
JOIN tare.hpa_replicas_hourly hours USING (cluster, namespace, hpa)
WHERE ` + inHours + `
GROUP BY hour
ORDER BY hour`),
	columns: []column{coloured("green", "Replicas"), coloured("blue", "Minimum"), coloured("red", "Maximum"), dashed("Minimum", "Maximum")},
}

var hpaAdvice = panel{
	look: list, title: "HPA advice", about: "Each CPU or memory target of the workload's HPAs, in the latest run. Tare never changes replicas or bounds.",
	sql: sql(`
SELECT hpa AS "HPA", concat_ws(' of ', resource, container) AS "Resource", status AS "Status", target_utilization AS "Target",
  min_replicas AS "Minimum", current_replicas AS "Now", max_replicas AS "Maximum", advice AS "Advice"
FROM tare.hpa_recommendations
WHERE ` + ofWorkload + `
ORDER BY hpa, resource, container`),
	columns: []column{in("percent", "Target"), wide("Advice")},
}
