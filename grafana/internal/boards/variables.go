package boards

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

type variable struct {
	name, label, about, sql string
	// many allows several values, and All.
	many bool
}

// everything is what All expands to, in place of a list of thousands. Grafana doesn't quote it, and no Kubernetes object has this name.
const everything = `'*'`

// Conditions on the variables. The planner folds All away.
var (
	inCluster   = `cluster = ${cluster:sqlstring}`
	inNamespace = inCluster + "\n  AND " + among("namespace")
	inScope     = inNamespace + "\n  AND " + among("workload")
)

// among uses an array because an empty selection expands to nothing, and IN () is a syntax error.
func among(name string) string {
	chosen := `ANY (ARRAY[${` + name + `:sqlstring}]::text[])`
	return `(` + everything + ` = ` + chosen + ` OR ` + name + ` = ` + chosen + `)`
}

// For the views that have a row for each UTC day.
const (
	inDays    = `day BETWEEN ($__timeFrom()::timestamptz AT TIME ZONE 'UTC')::date AND ($__timeTo()::timestamptz AT TIME ZONE 'UTC')::date`
	dayAsTime = `greatest(day::timestamp AT TIME ZONE 'UTC', $__timeFrom()) AS time`
	ofTeam    = `coalesce(labels ->> ${team:sqlstring}, '(none)')`
)

// inHours is for the views that have a row for each hour.
const inHours = `hour >= date_trunc('hour', $__timeFrom()::timestamptz, 'UTC') AND hour <= $__timeTo()`

const sameCluster = "${datasource:queryparam}&${cluster:queryparam}"

var (
	cluster = variable{name: "cluster", label: "Cluster",
		sql: `SELECT cluster FROM tare.clusters ORDER BY 1`}
	namespaces = variable{name: "namespace", label: "Namespace", many: true,
		sql: `SELECT DISTINCT namespace FROM tare.workload_recommendations WHERE ` + inCluster + ` ORDER BY 1`}
	workloads = variable{name: "workload", label: "Workload", many: true,
		sql: `SELECT DISTINCT workload FROM tare.workload_recommendations WHERE ` + inNamespace + ` ORDER BY 1`}
	team = variable{name: "team", label: "Team label", about: "One of the labels that Tare's setting `labels` names.",
		sql: `SELECT key FROM tare.workload_recommendations, jsonb_object_keys(labels) key WHERE ` + inCluster + ` GROUP BY key ORDER BY key <> 'team', key`}
)

func (v variable) builder() *dashboard.QueryVariableBuilder {
	b := dashboard.NewQueryVariableBuilder(v.name).Label(v.label).Datasource(source).
		Query(dashboard.StringOrMap{String: &v.sql}).Definition(v.sql).Refresh(dashboard.VariableRefreshOnDashboardLoad)
	if v.about != "" {
		b.Description(v.about)
	}
	if v.many {
		b.Multi(true).IncludeAll(true).AllValue(everything).Current(option("All", "$__all"))
	}
	return b
}

func option(text, value string) dashboard.VariableOption {
	return dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: &text}, Value: dashboard.StringOrArrayOfString{String: &value}}
}
