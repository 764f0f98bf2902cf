package boards

var gpus = board{
	name: "gpus", title: "GPUs", span: "7d",
	about:     "The GPUs that are held and idle, what that costs, and what would do instead.",
	variables: []variable{cluster, namespaces},
	rows:      [][]panel{{gpuTotals}, {gpuAdvice}, {gpusByHour, gpusByNamespace}},
}

const noGPUs = "No GPU is measured"

var fromGPUs = `
FROM tare.gpu_recommendations
WHERE ` + inNamespace

var gpuTotals = panel{
	look: figures, title: "The 7 days before the latest run", unit: unscaled, empty: noGPUs,
	about: "As `tare gpus` prints it. A minute under 1% utilisation is idle, and one without a reading doesn't count. " +
		"The cost is in the currency and at the prices that the table below names.",
	sql: sql(`
SELECT ` + wholeSum("gpu_hours") + ` AS "GPU-hours held", ` + wholeSum("idle_gpu_hours") + ` AS "Idle GPU-hours", ` + wholeSum("idle_cost") + ` AS "Cost of idle GPUs"` + fromGPUs),
	columns: []column{coloured("orange", "Idle GPU-hours", "Cost of idle GPUs")},
}

var gpuAdvice = panel{
	look: list, height: 12, title: "Advice", empty: noGPUs,
	about: "The 500 workloads whose idle time cost most. Utilisation doesn't show how full a GPU is, so try a smaller one before you move. Tare changes no GPU.",
	sql: sql(`
SELECT ` + workloadColumns + `, gpus AS "GPUs", concat_ws(', ', gpu_model, mig_profile) AS "Model", idle_gpu_hours AS "Idle GPU-hours", idle_cost AS "Idle cost",
  CASE price_source WHEN 'placeholder' THEN 'Warning: placeholder' ELSE price_source END || ', ' || currency AS "Prices",
  mean_utilisation AS "Mean use", peak_memory_bytes AS "Peak memory", concat_ws(': ', advice, target) AS "Advice", confidence AS "Confidence", reason AS "Reason"` + fromGPUs + `
ORDER BY idle_cost DESC, namespace, workload
LIMIT 500`),
	columns: append(warnings("Prices"), toWorkload, in(ratio, "Mean use"), in(bytesUnit, "Peak memory"), wide("Reason")),
}

var gpusByHour = panel{
	look: bars, title: "GPU-hours in each hour", unit: unscaled, empty: noGPUs,
	about: "Free GPUs are those that no pod held. They belong to no namespace, so they count only under All.",
	sql: sql(`
SELECT hour AS time, sum(gpu_hours - idle_gpu_hours) FILTER (WHERE pod IS NOT NULL) AS "Working",
  sum(idle_gpu_hours) FILTER (WHERE pod IS NOT NULL) AS "Held and idle", coalesce(sum(gpu_hours) FILTER (WHERE pod IS NULL), 0) AS "Free"
FROM tare.gpu_usage_hourly
WHERE ` + inNamespace + ` AND $__timeFilter(hour)
GROUP BY hour
ORDER BY hour`),
	columns: []column{coloured("green", "Working"), coloured("orange", "Held and idle"), coloured("blue", "Free")},
}

var gpusByNamespace = panel{
	look: list, title: "Idle GPUs by namespace", unit: unscaled, empty: noGPUs, about: "The 7 days before the latest run.",
	sql: sql(`
SELECT namespace AS "Namespace", ` + wholeSum("gpu_hours") + ` AS "GPU-hours held", ` + wholeSum("idle_gpu_hours") + ` AS "Idle GPU-hours",
  ` + centsSum("idle_cost") + ` AS "Idle cost", currency AS "Currency"` + fromGPUs + `
GROUP BY namespace, currency
ORDER BY sum(idle_cost) DESC, namespace`),
}
