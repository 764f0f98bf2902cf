package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var t0 = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return t0.Add(time.Duration(n) * time.Minute) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func open(t *testing.T, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url, "a", nil)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// migrated is cluster "a" in a new database.
func migrated(t *testing.T) *Store {
	t.Helper()
	s := open(t, testenv.Database(t))
	must(t, s.Migrate(t.Context()))
	return s
}

// as is another cluster in the same database.
func (s *Store) as(cluster string) *Store { return &Store{pool: s.pool, cluster: cluster, log: s.log} }

func exec(t *testing.T, s *Store, statement string) {
	t.Helper()
	_, err := s.pool.Exec(t.Context(), statement)
	must(t, err)
}

// query gives each row as PostgreSQL prints it, such as (web,500,).
func query(t *testing.T, s *Store, sql string) []string {
	t.Helper()
	var lines []string
	must(t, pgx.BeginFunc(t.Context(), s.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), `SET LOCAL timezone = 'UTC'`)
		must(t, err)
		rows, err := tx.Query(t.Context(), `SELECT q::text FROM (`+sql+`) q`)
		must(t, err)
		lines, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	}))
	return lines
}

func expect(t *testing.T, s *Store, sql string, want ...string) {
	t.Helper()
	same(t, sql, want, query(t, s, sql))
}

// together runs n calls at once, and returns their errors.
func together(n int, call func(i int) error) []error {
	results := make(chan error)
	for i := range n {
		go func() { results <- call(i) }()
	}
	errs := make([]error, n)
	for i := range errs {
		errs[i] = <-results
	}
	return errs
}

// steady is a batch for the minutes (from, to] in which each pod uses 100m and 64 MiB.
func steady(from, to int, pods ...string) model.Batch {
	b := model.Batch{Span: model.Span{From: minute(from), To: minute(to)}}
	if from > 0 {
		b.After = minute(from)
	}
	for _, pod := range pods {
		s := model.Series{
			SeriesKey: model.SeriesKey{Namespace: "shop", Pod: pod, Container: "app"},
			Lineage:   model.Lineage{Workload: model.Ref{Kind: "Deployment", Name: "web"}, Controller: "ReplicaSet"},
		}
		for range to - from {
			s.Samples = append(s.Samples, model.Sample{CPU: 100_000, Memory: (64 * model.MiB).Amount()})
		}
		b.Series = append(b.Series, s)
	}
	return b
}

func names(prefix string, n int) []string {
	out := make([]string, n)
	for i := range out {
		out[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return out
}

const oneDay = 24 * time.Hour
