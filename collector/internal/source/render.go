package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// term is one expression of a query.
type term struct {
	expr, selector string
	// local is the query's, if the term can be streamed.
	local *local
}

// render writes a query for a scope, as terms whose series together are its result.
func (s *Source) render(q query, in scope) []term {
	terms := s.terms(q, in)
	for _, other := range q.others {
		terms = append(terms, s.terms(other, in)...)
	}
	if q.apart {
		return terms
	}
	exprs := make([]string, len(terms))
	for i := range terms {
		exprs[i] = terms[i].expr
	}
	union := strings.Join(exprs, " or ")
	if q.by == nil {
		return []term{{expr: union}}
	}
	by := slices.Concat(q.by, s.clusterLabels, list("job"))
	for _, name := range clashing {
		if slices.Contains(q.by, name) {
			by = append(by, exported+name)
		}
	}
	slices.Sort(by)
	return []term{{expr: fmt.Sprintf("max by (%s) (%s)", strings.Join(slices.Compact(by), ","), union)}}
}

func (s *Source) terms(q query, in scope) (terms []term) {
	windows := s.placeholders(in)
	for _, selector := range s.selectors(q, in) {
		_, matchers, _ := strings.Cut(selector, "{")
		expr := strings.NewReplacer(append(list(
			"$m", narrowed(selector, q.cores),
			"$unnamed", narrowed(selector, `id=""`),
			"$same", "{"+matchers,
			"$clusterLabels", strings.Join(s.clusterLabels, ","),
		), windows...)...).Replace(cmp.Or(q.form, "$m"))
		terms = append(terms, term{expr, narrowed(selector, q.cores), q.local})
	}
	return terms
}

func narrowed(selector, match string) string {
	if match == "" {
		return selector
	}
	return strings.Replace(selector, "{", "{"+match+",", 1)
}

func (s *Source) selectors(q query, in scope) []string {
	filters := list("")
	if !q.global && len(s.excluded) > 0 {
		filters = list("namespace!~"+anyOf(s.excluded)+`,exported_namespace=""`, "exported_namespace!~"+anyOf(s.excluded)+`,exported_namespace!=""`)
	}
	if !q.global && len(in.namespaces) > 0 {
		filters = list("namespace=~"+anyOf(in.namespaces)+`,exported_namespace=""`, "exported_namespace=~"+anyOf(in.namespaces))
		if len(in.pods) > 0 {
			var names []string
			for _, pod := range in.pods {
				names = append(names, pod.Pod)
			}
			// A scrape may rename either label without the other.
			named := anyOf(names)
			filters = list(
				filters[0]+`,exported_pod="",pod=~`+named,
				filters[0]+",exported_pod=~"+named,
				filters[1]+",exported_pod=~"+anyOf(append(list(""), names...)),
			)
		}
		if in.ownLabels {
			filters = filters[:1]
		}
	}
	var selectors []string
	for _, metric := range q.metrics {
		for _, filter := range filters {
			for _, names := range in.nameFilters(objectLabel(metric)) {
				matchers := slices.DeleteFunc(list(q.match, filter, names, s.selector), func(m string) bool { return m == "" })
				selectors = append(selectors, metric+"{"+strings.Join(matchers, ",")+"}")
			}
		}
	}
	return selectors
}

// nameFilters applies the halves to a label, whether or not a scrape has renamed it.
func (in scope) nameFilters(name string) []string {
	if len(in.halves) == 0 {
		return list("")
	}
	on := func(name string) string { return name + strings.Join(in.halves, ","+name) }
	return list(exported+name+`="",`+on(name), exported+name+`!="",`+on(exported+name))
}

func anyOf(values []string) string {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = regexp.QuoteMeta(v)
	}
	return strconv.Quote(strings.Join(quoted, "|"))
}
