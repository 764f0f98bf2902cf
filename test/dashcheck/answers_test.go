package dashcheck

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// answer gives a statement's rows as PostgreSQL prints them.
func answer(t *testing.T, conn *pgx.Conn, view View, name string) string {
	t.Helper()
	statements, err := Statements(t.Context(), conn, view)
	must(t, err)
	i := slices.IndexFunc(statements, func(s Statement) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("no statement %s", name)
	}
	rows, _ := conn.Query(t.Context(), `SELECT r::text FROM (`+statements[i].SQL+`) r`)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(t, err)
	return strings.Join(lines, " ")
}

func TestSavingsCountWhatIsPickedAndNothingElse(t *testing.T) {
	_, conn := migrated(t, `SET timezone = 'Pacific/Kiritimati';
		INSERT INTO tare_private.savings
		SELECT cluster, day::date, namespace, 'Deployment', 'web', 'apply', labels::jsonb, 24, 10 * n, 6 * n, 5 * n, 2 * n, 3 * n, 0, 0, 0, 0, 0
		FROM (VALUES ('o''hara', '2026-03-02', 'shop', '{"team": "a"}', 1), ('o''hara', '2026-03-01', 'it''s', '{}', 10),
			('o''hara', '2026-02-28', 'shop', '{}', 100), ('other', '2026-03-02', 'shop', '{}', 1000)) v (cluster, day, namespace, labels, n)`)
	view := View{To: noon, Span: 24 * time.Hour, Values: map[string][]string{"cluster": {"o'hara"}, "team": {"team"}}}
	const totals = "tare-savings/CPU requests/A"
	for _, c := range []struct {
		namespaces []string
		name, want string
	}{
		{nil, totals, "(110,44,11,33)"},
		{nil, "tare-savings/CPU by team/A", `("(none)",100,60,20,40,10,30) (a,10,6,2,4,1,3)`},
		{[]string{"it's"}, totals, "(100,40,10,30)"},
		{[]string{"it's", "shop"}, totals, "(110,44,11,33)"},
		{[]string{"') OR ('1' = '1"}, totals, "(,,,)"},
		{[]string{}, totals, "(,,,)"},
	} {
		if c.namespaces != nil {
			view.Values["namespace"] = c.namespaces
		}
		if got := answer(t, conn, view, c.name); got != c.want {
			t.Errorf("%s in %q: got %s, want %s", c.name, c.namespaces, got, c.want)
		}
	}
}

func TestASizeHoldsFromBeforeTheRangeToItsEnd(t *testing.T) {
	_, conn := migrated(t, `SET timezone = 'UTC';
		INSERT INTO tare_private.subjects (cluster, namespace, kind, workload, container) VALUES ('', '', '', '', '');
		INSERT INTO tare_private.history (subject_id, run_id, computed_at, memory_request_bytes, mode, status)
		SELECT 1, hour, '2026-03-02'::timestamptz + hour * interval '1h', hour, 'apply', 'ok' FROM unnest('{1,2,11,13}'::integer[]) hour`)
	got := answer(t, conn, View{To: noon, Span: 2 * time.Hour}, "tare-workload/Memory usage and sizes/B")
	if want := `("2026-03-02 10:00:00+00",,2,) ("2026-03-02 11:00:00+00",,11,) ("2026-03-02 12:00:00+00",,11,)`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
