package boards

var fromSavings = `
FROM tare.savings
WHERE ` + inScope + `
  AND ` + inDays

var savings = board{
	name: "savings", title: "Savings", span: "14d",
	about:     "What owners declared, what ran and what was used, weighted by replica-hours.",
	variables: []variable{cluster, namespaces, workloads, team},
	rows:      [][]panel{both(savingsTotals), both(savingsByDay), both(savingsByTeam), both(mostSpare), both(mostShort), {heldBack}},
}

func savingsTotals(r resource) panel {
	return panel{
		look: figures, title: r.title + " requests", unit: r.hoursUnit, empty: "No run yet",
		about: "Sums over the UTC days that the time range touches. The baseline is what Tare first saw declared, or what is declared now if that is more. " +
			"Saved is baseline minus applied, so patches to manifests don't lower it. Still to save is applied minus recommended, net of raises. " +
			"Held back is the part of declared that guard rails left as it was; it adds nothing to either.",
		sql: sql(`
SELECT ` + r.sums("Baseline", "Declared", "Saved", "Still to save", "Held back") + fromSavings),
		columns: []column{coloured("green", "Saved"), coloured("blue", "Still to save"), coloured("orange", "Held back")},
	}
}

func savingsByDay(r resource) panel {
	return panel{
		look: lines, title: r.title + " by day", unit: r.hoursUnit,
		about: "Each pod counts for as long as it ran. Days are in UTC. Today and the first day are partial, so they are lower.",
		sql: sql(`
SELECT ` + dayAsTime + `,
  ` + r.sums("Baseline", "Declared", "Applied", "Recommended", "Used") + fromSavings + `
GROUP BY day
ORDER BY day`),
		columns: []column{
			coloured("red", "Baseline"), coloured("orange", "Declared"), coloured("blue", "Applied"), coloured("purple", "Recommended"), coloured("green", "Used"),
			dashed("Baseline", "Recommended"),
		},
	}
}

func savingsByTeam(r resource) panel {
	return panel{
		look: list, title: r.title + " by team", unit: r.hoursUnit,
		about: "By the chosen label of the workload, else of its namespace. If all is under (none), start Tare with --labels team.",
		sql: sql(`
SELECT ` + ofTeam + ` AS "Team",
  ` + r.sums("Baseline", "Declared", "Applied", "Used", "Saved", "Still to save", "Held back") + fromSavings + `
GROUP BY 1
ORDER BY "Baseline" DESC`),
	}
}

func mostSpare(r resource) panel {
	return largestGaps(r, "Most "+r.title+" to spare", "Spare", "declared", "static")
}

func mostShort(r resource) panel {
	return largestGaps(r, "Most short of "+r.title, "Short", "static", "declared")
}

// largestGaps ranks containers by how far one size is above another. No request counts as 0.
func largestGaps(r resource, title, gap, above, below string) panel {
	difference := `coalesce(` + r.size(above) + `, 0) - coalesce(` + r.size(below) + `, 0)`
	return panel{
		look: list, title: title, unit: r.unit,
		about: "The top 50 of the latest run. Static is the request that holds at any hour: the one to put in Git. " +
			gap + " is its distance from declared, over all replicas.",
		sql: sql(`
SELECT ` + workloadColumns + `, container AS "Container", replicas AS "Replicas",
  ` + r.sizes("Declared", "Static") + `,
  replicas * (` + difference + `) AS "` + gap + `"
FROM tare.workload_recommendations
WHERE ` + inScope + `
  AND ` + r.size("static") + ` IS NOT NULL AND ` + difference + ` > 0
ORDER BY "` + gap + `" DESC
LIMIT 50`),
		columns: []column{toContainer, in(count, "Replicas")},
	}
}

var heldBack = panel{
	look: list, title: "Held back by guard rails",
	about: "Containers whose status in the latest run is not ok: the 200 that declare the most CPU, over all replicas. A rule may hold only one resource.",
	sql: sql(`
SELECT ` + workloadColumns + `, container AS "Container", status AS "Status",
  replicas * ` + cpu.size("declared") + ` AS "CPU declared",
  replicas * ` + memory.size("declared") + ` AS "Memory declared",
  reason AS "Reason"
FROM tare.workload_recommendations
WHERE ` + inScope + `
  AND status <> 'ok'
ORDER BY "CPU declared" DESC NULLS LAST
LIMIT 200`),
	columns: []column{toContainer, in(cores, "CPU declared"), in(bytesUnit, "Memory declared"), wide("Reason")},
}
