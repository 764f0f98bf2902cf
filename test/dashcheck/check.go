package dashcheck

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Findings is the outcome of a Check whose queries all ran and had the right columns.
type Findings struct {
	Queries int
	// Empty names the statements that left their panel, or one of its figures, blank.
	Empty []string
}

// Check runs every statement as the role tare_reader, which the URL's user must be able to become.
// It fails on one that names a private table, or whose columns don't suit its panel.
func Check(ctx context.Context, databaseURL string, view View) (Findings, error) {
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return Findings{}, err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `SET ROLE tare_reader`); err != nil {
		return Findings{}, err
	}
	statements, err := Statements(ctx, conn, view)
	if err != nil {
		return Findings{}, err
	}
	return check(ctx, conn, statements)
}

func check(ctx context.Context, db *pgx.Conn, statements []Statement) (Findings, error) {
	found := Findings{Queries: len(statements)}
	var problems []error
	var panels []*panel
	columns := map[*panel][]column{}
	for _, s := range statements {
		r, err := s.run(ctx, db)
		if err == nil {
			err = r.suits(s.panel)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", s.Name, err))
			continue
		}
		if r.blank(s.panel) {
			found.Empty = append(found.Empty, s.Name)
		}
		if columns[s.panel] == nil {
			panels = append(panels, s.panel)
		}
		columns[s.panel] = append(columns[s.panel], r.columns...)
	}
	for _, p := range panels {
		problems = append(problems, p.checkColumns(columns[p]))
	}
	return found, errors.Join(problems...)
}

func (s Statement) run(ctx context.Context, db *pgx.Conn) (result, error) {
	if strings.Contains(s.SQL, "tare_private") {
		return result{}, errors.New("it names a private table")
	}
	// As in Grafana, the statement has no parameters and is planned afresh.
	rows, err := db.Query(ctx, s.SQL, pgx.QueryExecModeExec)
	if err != nil {
		return result{}, err
	}
	return read(rows)
}

var linkedField = regexp.MustCompile(`\$\{__data\.fields\.(\w+)`)

// checkColumns checks that the columns which the panel styles or links by are there, and are numbers if they have a unit.
func (p *panel) checkColumns(columns []column) error {
	for _, o := range p.FieldConfig.Overrides {
		for _, property := range o.Properties {
			names := []string{o.Matcher.Options}
			for _, match := range linkedField.FindAllStringSubmatch(string(property.Value), -1) {
				names = append(names, match[1])
			}
			for _, name := range names {
				if !slices.ContainsFunc(columns, func(c column) bool { return c.name == name && (property.ID != "unit" || c.kind == number) }) {
					return fmt.Errorf("panel %q: no column %q for its %s", p.Title, name, property.ID)
				}
			}
		}
	}
	return nil
}
