package dashcheck

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A column's kind is a letter, so that a panel's needs can be a pattern.
const number, text, moment = 'n', 's', 't'

var kinds = map[uint32]byte{
	pgtype.Int4OID: number, pgtype.Int8OID: number, pgtype.Float8OID: number, pgtype.NumericOID: number,
	pgtype.TextOID: text, pgtype.TimestamptzOID: moment,
}

type column struct {
	name   string
	kind   byte
	filled bool
}

type result struct {
	columns []column
	rows    int
	// unsorted says that the first column is a time that is null or falls somewhere.
	unsorted bool
}

func read(rows pgx.Rows) (r result, err error) {
	defer rows.Close()
	for _, field := range rows.FieldDescriptions() {
		r.columns = append(r.columns, column{name: field.Name, kind: kinds[field.DataTypeOID]})
	}
	var last time.Time
	for ; rows.Next(); r.rows++ {
		values, err := rows.Values()
		if err != nil {
			return r, err
		}
		for i, v := range values {
			r.columns[i].filled = r.columns[i].filled || v != nil
		}
		at, ok := values[0].(time.Time)
		r.unsorted, last = r.unsorted || !ok || at.Before(last), at
	}
	return r, rows.Err()
}

var shapes = map[string]struct {
	pattern *regexp.Regexp
	words   string
}{
	"variable":   {regexp.MustCompile(`^s$`), "one column of text"},
	"stat":       {regexp.MustCompile(`^n+$`), "only numbers"},
	"table":      {regexp.MustCompile(`^[nst]+$`), "numbers, text and times"},
	"timeseries": {regexp.MustCompile(`^t(n+|sn)$`), "a time and then numbers, or a name and a number"},
}

func (r result) suits(p *panel) error {
	var letters []byte
	for _, c := range r.columns {
		letters = append(letters, c.kind)
	}
	shape, known := shapes[p.Type]
	switch {
	case !known:
		return fmt.Errorf("the needs of a %s panel are unknown", p.Type)
	case !shape.pattern.Match(letters):
		return fmt.Errorf("a %s needs %s, and the columns are %q", p.Type, shape.words, letters)
	case p.Type == "stat" && r.rows > 1:
		return fmt.Errorf("a stat would show one of its %d rows", r.rows)
	case p.Type != "timeseries":
		return nil
	case r.columns[0].name != "time" || r.columns[1].kind == text && r.columns[1].name != "metric":
		return errors.New("a time series needs its time in the column time, and any names in metric")
	case r.unsorted:
		return errors.New("a time series needs rising times")
	}
	return nil
}

func (r result) blank(p *panel) bool {
	switch p.Type {
	case "stat":
		return slices.ContainsFunc(r.columns, func(c column) bool { return !c.filled })
	case "timeseries":
		return !slices.ContainsFunc(r.columns, func(c column) bool { return c.kind == number && c.filled })
	}
	return r.rows == 0
}
