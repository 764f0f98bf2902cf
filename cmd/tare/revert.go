package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/cli/report"
)

func newRevert() *cobra.Command {
	cmd := &cobra.Command{Use: "revert", Short: "Pause, put back what Tare changed, and list what needs a restart or more room"}
	dryRun := cmd.Flags().Bool("dry-run", false, "only list what would be done; don't pause")
	return controlCommand(cmd, func(ctx context.Context, e *env, s scope) error {
		actions, err := s.Revert(ctx, &e.config, *dryRun)
		if err != nil && len(actions) == 0 {
			return fmt.Errorf("revert %s: %w", s, err)
		}
		if *dryRun {
			fmt.Fprintf(e.out, "A dry run on %s: nothing is changed.\n\n", s)
		} else {
			fmt.Fprintf(e.out, "Paused %s, until %s.\n\n", s, s.resumeCommand())
		}
		fmt.Fprint(e.out, report.Reverted(actions, *dryRun))
		if err != nil {
			return fmt.Errorf("not all was put back; run it again once this is mended: %w", err)
		}
		return nil
	})
}
