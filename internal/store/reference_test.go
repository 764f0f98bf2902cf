package store

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/test/manual"
)

func TestReferenceOfViews(t *testing.T) {
	rows, _ := migrated(t).pool.Query(t.Context(), `
		SELECT relname, obj_description(c.oid), attname, format_type(atttypid, NULL), col_description(c.oid, attnum)
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE relnamespace = 'tare'::regnamespace ORDER BY relname, attnum`)
	var page, last, view, about, column, kind, meaning string
	_, err := pgx.ForEachRow(rows, []any{&view, &about, &column, &kind, &meaning}, func() error {
		if view != last {
			page += "\n## " + view + "\n\n" + about + "\n\n" + manual.Header("Column", "Type", "Meaning")
		}
		page, last = page+manual.Row("`"+column+"`", kind, meaning), view
		return nil
	})
	must(t, err)
	manual.Check(t, "views.md", page)
}
