package recommending

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/test/dashcheck"
)

// timing is how long one query of a dashboard took.
type timing struct {
	name string
	rig.Cost
	rows int64
}

// timeDashboards runs each query once as the read-only role, in each view, and lists them slowest first.
func (c *cluster) timeDashboards(ctx context.Context) ([]timing, error) {
	if _, err := c.Conn.Exec(ctx, `SET ROLE tare_reader`); err != nil {
		return nil, err
	}
	var namespace, workload string
	if err := c.Conn.QueryRow(ctx, `SELECT namespace, workload FROM tare.workload_recommendations ORDER BY replicas DESC, 1, 2 LIMIT 1`).Scan(&namespace, &workload); err != nil {
		return nil, err
	}
	views := []struct {
		name string
		dashcheck.View
	}{
		// Where a variable has All, that is its default.
		{"as opened", dashcheck.View{To: now}},
		{"14 days of all", dashcheck.View{To: now, Span: kept}},
		{"14 days of the largest workload", dashcheck.View{To: now, Span: kept, Values: map[string][]string{"namespace": {namespace}, "workload": {workload}}}},
	}
	var timings []timing
	for _, view := range views {
		statements, err := dashcheck.Statements(ctx, c.Conn, view.View)
		if err != nil {
			return nil, err
		}
		for _, s := range statements {
			t := timing{name: s.Name + ", " + view.name}
			t.Cost, err = c.Time(func() error {
				// As in Grafana, the statement is planned afresh.
				tag, err := c.Conn.Exec(ctx, s.SQL, pgx.QueryExecModeExec)
				t.rows = tag.RowsAffected()
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", t.name, err)
			}
			timings = append(timings, t)
		}
	}
	slices.SortFunc(timings, func(a, b timing) int { return cmp.Compare(b.Wall, a.Wall) })
	// Some lists are empty when all is well, such as that of gaps.
	if empty := slices.DeleteFunc(slices.Clone(timings), func(t timing) bool { return t.rows > 0 }); len(empty) > len(timings)/5 {
		return nil, fmt.Errorf("too many of %d dashboard queries found nothing: %v", len(timings), empty)
	}
	return timings, nil
}
