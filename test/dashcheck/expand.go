package dashcheck

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// scope is the state of an open dashboard.
type scope struct {
	from, to time.Time
	// values are already SQL.
	values map[string]string
}

// reference matches all that Grafana might replace: a variable in any of its three forms, or a macro.
var reference = regexp.MustCompile(`\$\{[^}]*\}|\[\[\w+(:\w+)?\]\]|\$\w+(\([^)]*\))?`)

// expand knows only what the dashboards use, and refuses the rest. That keeps out any format but sqlstring.
func (s scope) expand(query string, points int) (string, error) {
	literal := func(t time.Time) string {
		return "'" + t.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano) + "'"
	}
	known := map[string]string{"$__timeFrom()": literal(s.from), "$__timeTo()": literal(s.to)}
	for name, value := range s.values {
		known["${"+name+":sqlstring}"] = value
	}
	if points > 0 {
		// Grafana also rounds this to a nearby even figure.
		known["$__interval_ms"] = strconv.FormatInt(max(s.to.Sub(s.from)/time.Duration(points), time.Minute).Milliseconds(), 10)
	}
	var unknown error
	expanded := reference.ReplaceAllStringFunc(query, func(match string) string {
		if column, ok := strings.CutPrefix(match, "$__timeFilter("); ok {
			return strings.TrimSuffix(column, ")") + " BETWEEN " + literal(s.from) + " AND " + literal(s.to)
		}
		value, ok := known[match]
		if !ok {
			unknown = errors.Join(unknown, fmt.Errorf("%s is no known macro, nor an earlier variable in the form ${name:sqlstring}", match))
		}
		return value
	})
	return expanded, unknown
}

// sqlString is Grafana's format of that name, which also puts a backslash before a double quote. No values give no text.
func sqlString(values ...string) string {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = "'" + strings.NewReplacer(`'`, `''`, `"`, `\"`).Replace(v) + "'"
	}
	return strings.Join(quoted, ",")
}
