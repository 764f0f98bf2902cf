package store

import (
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestEveryRowIsUnnestedOnce(t *testing.T) {
	s := migrated(t)
	exec(t, s, `CREATE TABLE seen (batch integer, name text)`)
	for _, n := range []int{0, unnestedAtOnce, 2*unnestedAtOnce + 1} {
		must(t, s.transact(t.Context(), func(tx pgx.Tx) error {
			return execRows(t.Context(), tx, `INSERT INTO seen SELECT $1, unnest($2::text[])`, []any{n}, rowsOf(names("row", n), func(name *string) []any { return []any{*name} }))
		}))
	}
	expect(t, s, `SELECT count(*) = batch, count(DISTINCT name) = batch FROM seen GROUP BY batch`, "(t,t)", "(t,t)")
}
