package source

import (
	"cmp"
	"slices"
)

// query describes `max by (by) (form(metric{match}) or ...)`. The maximum makes
// duplicates count once. PromQL joins only on all of a series' labels, since on fewer they would fail.
type query struct {
	metrics []string
	match   string
	// cores narrows match for $m alone, since no other metric has the label cpu.
	cores string
	// form wraps each selector, $m; $unnamed is those of its series that name no cgroup. For other metrics, $same is
	// the matchers of $m. Lengths of time, such as $rate, are listed in windows.go.
	form string
	// by is nil for a query that isn't aggregated.
	by []string
	// global is true for series that belong to no namespace, or are wanted from all.
	global bool
	// others are queries whose series count too, before the maximum is taken.
	others []query
	// apart is true to get each series as it is, and leave the maximum to the caller. Prometheus evaluates a function
	// of one selector series by series, while an aggregation or an operator costs it about three times as much a point.
	apart bool
	// local, if set, lets a query that is apart be streamed. It does what form does.
	local *local
}

func list(names ...string) []string { return names }

func ofPod(metric, form string, by ...string) query {
	return query{metrics: list(metric), form: form, by: append(list("namespace", "pod", "uid"), by...)}
}

func ofContainer(match, form string, metrics ...string) query {
	return query{metrics: metrics, match: match, form: form, by: list("namespace", "pod", "container")}
}

func ofNamespace(metric string, by ...string) query {
	return query{metrics: list(metric), by: append(list("namespace"), by...)}
}

func ofNode(metric string, by ...string) query {
	return query{metrics: list(metric), by: append(list("node"), by...), global: true}
}

func ofMachine(metric, match, form string, by ...string) query {
	return query{metrics: list(metric), match: match, form: form, by: slices.Concat(nodeLabels, hostLabels, by), global: true}
}

func (q query) where(match string) query {
	q.match = match
	return q
}

func (q query) or(others ...query) query {
	q.others = slices.Concat(q.others, others)
	return q
}

func (q query) as(form string) query {
	q.form = form
	return q
}

func (q query) ofCores(cores string) query {
	q.cores = cores
	return q
}

func (q query) locally(l *local) query {
	q.local = l
	return q
}

func (q query) during() query { return q.as(atAnyTime) }

// finite leaves out +Inf, which wins every maximum.
func (q query) finite() query {
	q.form = cmp.Or(q.form, "$m") + " < +Inf"
	q.others = slices.Clone(q.others)
	for i, other := range q.others {
		q.others[i] = other.finite()
	}
	return q
}

// countOf counts the series of a query's first metric in the whole cluster, whatever their labels.
func countOf(q query) query { return query{metrics: q.metrics[:1], form: "count($m)", global: true} }

// anyOfThem has a result if any of the queries has one.
func anyOfThem(queries []query) query {
	q := queries[0]
	q.by, q.others = []string{}, queries[1:]
	return q
}
