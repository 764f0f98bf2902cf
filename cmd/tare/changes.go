package main

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/cli/changes"
	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/config"
)

func newChanges() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "changes",
		Short: "Show what Tare did and why, with rollbacks, OOM kills and unmet raises first",
		Example: "  tare changes --database-url postgres://tare@localhost/tare\n" +
			"  tare changes --database-url postgres://tare@localhost/tare --since 7d -n shop -o json",
	}
	since := 24 * time.Hour
	cmd.Flags().Var(durationFlag(&since, "a duration of a second or more", func(d time.Duration) bool { return d >= time.Second }), "since", "how far to look back")
	namespaces := cmd.Flags().StringSliceP("namespace", "n", nil, "show only these namespaces, and no nodes")
	all := cmd.Flags().Bool("all", false, "list every entry in the table, as JSON always does")
	output := outputFlag(cmd, "table", map[string]func(io.Writer, *changes.Report) error{
		"table": func(w io.Writer, r *changes.Report) error { return r.WriteTable(w, *all) },
		"json":  report.Indented[*changes.Report],
	})
	return command(cmd, func(ctx context.Context, e *env) error {
		// It only reads, so it doesn't migrate.
		s, err := e.lazyStore()
		if err != nil {
			return err
		}
		defer s.Close()
		now := time.Now().UTC().Truncate(time.Second)
		r, err := changes.Read(ctx, s, changes.Query{Cluster: e.config.Cluster, Namespaces: *namespaces, Window: since, Now: now})
		if err != nil {
			return err
		}
		return output.writer()(e.out, r)
	}, config.GroupDatabase)
}
