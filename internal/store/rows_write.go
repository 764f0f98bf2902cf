package store

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/store/row"
)

// rowsOf makes a row of each item, and leaves out those that are nil.
func rowsOf[T any](items []T, row func(*T) []any) iter.Seq[[]any] {
	return func(yield func([]any) bool) {
		for i := range items {
			if values := row(&items[i]); values != nil && !yield(values) {
				return
			}
		}
	}
}

// copyRows streams rows into a private table. Columns are separated by spaces.
func copyRows(ctx context.Context, tx pgx.Tx, table, columns string, rows iter.Seq[[]any]) error {
	next, stop := iter.Pull(rows)
	defer stop()
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"tare_private", table}, strings.Fields(columns),
		pgx.CopyFromFunc(func() ([]any, error) {
			values, _ := next()
			return values, nil
		}))
	return err
}

// unnestedAtOnce bounds the memory of a statement's arrays.
const unnestedAtOnce = 2000

// execRows runs a statement that unnests rows, as often as it takes. Its parameters are the shared ones, and then an array for each column.
func execRows(ctx context.Context, tx pgx.Tx, statement string, shared []any, rows iter.Seq[[]any]) error {
	var chunk [][]any
	flush := func() error {
		if len(chunk) == 0 {
			return nil
		}
		args := slices.Clone(shared)
		for i := range chunk[0] {
			args = append(args, column(chunk, func(values *[]any) any { return (*values)[i] }))
		}
		chunk = chunk[:0]
		_, err := tx.Exec(ctx, statement, args...)
		return err
	}
	for values := range rows {
		if chunk = append(chunk, values); len(chunk) == unnestedAtOnce {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// column is one field of each item, as the array that unnest takes.
func column[T, V any](items []T, field func(*T) V) []V {
	values := make([]V, len(items))
	for i := range items {
		values[i] = field(&items[i])
	}
	return values
}

// PostgreSQL refuses NUL and invalid UTF-8. One odd annotation or error message
// must not stop a whole cluster's writes, so both are replaced.
var jsonWithoutNUL = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`)

func storableText(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\ufffd"), "\x00", "\ufffd")
}

const noLabels = "{}"

func labelsJSONB(labels map[string]string) string {
	if len(labels) == 0 {
		return noLabels
	}
	data, _ := json.Marshal(labels) // strings always marshal
	return jsonWithoutNUL.Replace(string(data))
}

// freeText is null if it is empty.
func freeText(s string) *string { return row.NonZero(storableText(s)) }
