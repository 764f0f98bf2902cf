package dashcheck

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// migrated returns a database that has had the given statements.
func migrated(t *testing.T, statements string) (string, *pgx.Conn) {
	url := testenv.Database(t)
	s, err := store.Open(t.Context(), url, "default", slog.New(slog.DiscardHandler))
	must(t, err)
	defer s.Close()
	must(t, s.Migrate(t.Context()))
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	_, err = conn.Exec(t.Context(), statements+`; SET ROLE tare_reader`)
	must(t, err)
	return url, conn
}

func TestEveryQueryRunsWhateverIsPicked(t *testing.T) {
	url, _ := migrated(t, "")
	for name, values := range map[string][]string{"nothing": {}, "two": {"a", "b"}, "quotes": {`o'hara`}, "more quotes": {`"x"'); \`}} {
		picked := map[string][]string{}
		for _, variable := range []string{"cluster", "namespace", "workload", "kind", "container", "team", "currency"} {
			picked[variable] = values
		}
		if _, err := Check(t.Context(), url, View{Values: picked}); err != nil {
			t.Errorf("with %s: %v", name, err)
		}
	}
	found, err := Check(t.Context(), url, View{})
	must(t, err)
	for _, name := range []string{"tare-power/$cluster", "tare-power/Plan/A", "tare-power/Draw now/A", "tare-power/Draw of all nodes/A"} {
		if !slices.Contains(found.Empty, name) {
			t.Errorf("%s is not reported as blank on an empty database", name)
		}
	}
}

func TestCheckRefusesWhatAPanelCannotShow(t *testing.T) {
	_, conn := migrated(t, "")
	all, err := dashboards()
	must(t, err)
	savings := all[slices.IndexFunc(all, func(d dashboard) bool { return d.UID == "tare-savings" })]
	linking := &savings.Panels[slices.IndexFunc(savings.Panels, func(p panel) bool { return p.Title == "Most CPU to spare" })]
	variable, stat, series := &panel{Type: "variable"}, &panel{Type: "stat"}, &panel{Type: "timeseries"}
	for want, s := range map[string]Statement{
		"private table":         {SQL: `SELECT cluster FROM tare_private.runs`, panel: variable},
		"one column of text":    {SQL: `SELECT 'a', 'b'`, panel: variable},
		"only numbers":          {SQL: `SELECT 'a'`, panel: stat},
		"2 rows":                {SQL: `VALUES (1), (2)`, panel: stat},
		"a time and then":       {SQL: `SELECT 1, now() AS time`, panel: series},
		"the column time":       {SQL: `SELECT now() AS at, 1`, panel: series},
		"rising times":          {SQL: `SELECT now() - n * interval '1h' AS time, n FROM generate_series(1, 2) n`, panel: series},
		`no column "Namespace"`: {SQL: `SELECT 'web' AS "Workload"`, panel: linking},
	} {
		if _, err := check(t.Context(), conn, []Statement{s}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", s.SQL, err, want)
		}
	}
}

func TestExpansion(t *testing.T) {
	to := time.Date(2026, 3, 2, 12, 0, 0, 0, time.FixedZone("", 3600))
	s := scope{from: to.Add(-10 * time.Hour), to: to, values: map[string]string{"a": sqlString(`it's`, `$b`)}}
	got, err := s.expand(`$__timeFilter(at) $__timeTo() $__interval_ms [${a:sqlstring}]`, 300)
	must(t, err)
	if want := `at BETWEEN '2026-03-02T01:00:00Z' AND '2026-03-02T11:00:00Z' '2026-03-02T11:00:00Z' 120000 ['it''s','$b']`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, unsafe := range []string{`'$a'`, `${a}`, `${a:raw}`, `${a:singlequote}`, `[[a]]`, `${b:sqlstring}`, `$__timeGroup(at, 1m)`} {
		if _, err := s.expand(unsafe, 300); err == nil {
			t.Errorf("%s was accepted", unsafe)
		}
	}
}
