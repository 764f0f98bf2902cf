package dashcheck

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/common/model"
)

// View is what a user has picked. The zero View is each dashboard as it first opens.
type View struct {
	// Values are by variable. One that is left out is All where it can be, else its first option.
	Values map[string][]string
	// To defaults to now, and Span to each dashboard's own.
	To   time.Time
	Span time.Duration
}

// Statement is one query of a panel or a variable, with nothing left to expand.
type Statement struct {
	// Name is such as "tare-power/Plan/A" or "tare-power/$cluster".
	Name, SQL string
	// panel is one of the type "variable" for a variable.
	panel *panel
}

// Statements lists every query of every dashboard. It runs those of the variables, on which the others depend.
func Statements(ctx context.Context, db *pgx.Conn, view View) ([]Statement, error) {
	all, err := dashboards()
	if err != nil {
		return nil, err
	}
	var statements []Statement
	for _, d := range all {
		more, err := d.open(ctx, db, view)
		if err != nil {
			return nil, err
		}
		statements = append(statements, more...)
	}
	return statements, nil
}

func (d dashboard) open(ctx context.Context, db *pgx.Conn, view View) ([]Statement, error) {
	span, err := model.ParseDuration(strings.TrimPrefix(d.Time.From, "now-"))
	if err != nil {
		return nil, fmt.Errorf("%s: time range: %w", d.UID, err)
	}
	s := scope{to: cmp.Or(view.To, time.Now()), values: map[string]string{}}
	s.from = s.to.Add(-cmp.Or(view.Span, time.Duration(span)))

	var statements []Statement
	for _, v := range d.Templating.List {
		if v.Type != "query" {
			continue
		}
		statement := Statement{Name: d.UID + "/$" + v.Name, panel: &panel{Type: "variable"}}
		if statement.SQL, err = s.expand(v.Query, 0); err == nil {
			s.values[v.Name], err = v.choose(ctx, db, statement.SQL, view)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", statement.Name, err)
		}
		statements = append(statements, statement)
	}
	for i := range d.Panels {
		p := &d.Panels[i]
		for _, target := range p.Targets {
			statement := Statement{Name: d.UID + "/" + p.Title + "/" + target.RefID, panel: p}
			if statement.SQL, err = s.expand(target.RawSQL, p.MaxDataPoints); err != nil {
				return nil, fmt.Errorf("%s: %w", statement.Name, err)
			}
			statements = append(statements, statement)
		}
	}
	return statements, nil
}

// choose gives the variable's value as SQL. Grafana leaves a custom All value as it is, and takes "" for lack of options.
func (v variable) choose(ctx context.Context, db *pgx.Conn, query string, view View) (string, error) {
	values, picked := view.Values[v.Name]
	if v.IncludeAll {
		if picked {
			return sqlString(values...), nil
		}
		return v.AllValue, nil
	}
	if len(values) == 0 {
		rows, _ := db.Query(ctx, query) // The rows report the error too.
		options, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return "", err
		}
		values = slices.Concat(options, []string{""})
	}
	return sqlString(values[0]), nil
}
