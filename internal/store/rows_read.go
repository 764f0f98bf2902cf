package store

import (
	"context"
	"encoding/binary"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
)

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

func (r rawRow) bool(i int) bool       { return r[i][0] != 0 }
func (r rawRow) int32(i int) int32     { return int32(binary.BigEndian.Uint32(r[i])) }
func (r rawRow) uint64(i int) uint64   { return binary.BigEndian.Uint64(r[i]) }
func (r rawRow) int64(i int) int64     { return int64(r.uint64(i)) }
func (r rawRow) float64(i int) float64 { return math.Float64frombits(r.uint64(i)) }
func (r rawRow) time(i int) time.Time  { return time.UnixMicro(postgresEpoch + r.int64(i)).UTC() }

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

// forEachRaw calls use with each row of a query. A row is valid only during the call.
func forEachRaw(ctx context.Context, tx pgx.Tx, query string, args []any, use func(rawRow)) error {
	rows, _ := tx.Query(ctx, query, append([]any{pgx.QueryResultFormats{pgx.BinaryFormatCode}}, args...)...) // The rows report the error too.
	defer rows.Close()
	for rows.Next() {
		use(rows.RawValues())
	}
	return rows.Err()
}
