package store

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"iter"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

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

// rowsOf makes a row of each item.
func rowsOf[T any](items []T, row func(*T) []any) iter.Seq[[]any] {
	return func(yield func([]any) bool) {
		for i := range items {
			if !yield(row(&items[i])) {
				return
			}
		}
	}
}

// forEach scans each row of a query into the targets, and calls use.
func forEach(ctx context.Context, tx pgx.Tx, query string, args, targets []any, use func() error) error {
	rows, _ := tx.Query(ctx, query, args...) // The rows report the error too.
	_, err := pgx.ForEachRow(rows, targets, use)
	return err
}

// rawRow is a row in PostgreSQL's binary format. A null column is nil, and must not be decoded.
// Decoding them by hand keeps reads of millions of rows free of allocation.
type rawRow [][]byte

// postgresEpoch is 2000-01-01, in Unix microseconds.
const postgresEpoch = 946_684_800_000_000

func (r rawRow) bool(i int) bool      { return r[i][0] != 0 }
func (r rawRow) int32(i int) int32    { return int32(binary.BigEndian.Uint32(r[i])) }
func (r rawRow) uint64(i int) uint64  { return binary.BigEndian.Uint64(r[i]) }
func (r rawRow) int64(i int) int64    { return int64(r.uint64(i)) }
func (r rawRow) time(i int) time.Time { return time.UnixMicro(postgresEpoch + r.int64(i)).UTC() }

// textPool keeps one copy of each text that many rows repeat.
type textPool map[string]string

func (n textPool) of(text []byte) string {
	name, known := n[string(text)]
	if !known {
		name = string(text)
		n[name] = name
	}
	return name
}

// forEachRaw calls use with each row, until it returns false. A row is valid only during the call.
func forEachRaw(ctx context.Context, tx pgx.Tx, query string, args []any, use func(rawRow) bool) error {
	rows, err := tx.Query(ctx, query, append([]any{pgx.QueryResultFormats{pgx.BinaryFormatCode}}, args...)...)
	if err != nil {
		return err
	}
	for rows.Next() {
		if !use(rows.RawValues()) {
			break
		}
	}
	rows.Close()
	return rows.Err()
}

// PostgreSQL refuses NUL and invalid UTF-8. One odd annotation or error message
// must not stop a whole cluster's writes, so both are replaced.
var jsonWithoutNUL = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`)

func labelsJSONB(labels map[string]string) string {
	if len(labels) == 0 {
		return "{}"
	}
	data, _ := json.Marshal(labels) // strings always marshal
	return jsonWithoutNUL.Replace(string(data))
}

// freeText is null if it is empty.
func freeText(s string) *string {
	if s == "" {
		return nil
	}
	return new(strings.ReplaceAll(strings.ToValidUTF8(s, "\ufffd"), "\x00", "\ufffd"))
}
