package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func newResume() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Go on after a pause or a revert"}
	return controlCommand(cmd, func(ctx context.Context, e *env, s scope) error {
		if err := s.SetPaused(ctx, false); err != nil {
			return fmt.Errorf("resume %s: %w", s, err)
		}
		message := fmt.Sprintf("Resumed %s.\n", s)
		// The rest is a courtesy, which a user with rights to one namespace goes without.
		if cluster, namespaces, _ := s.Paused(ctx); cluster {
			message += "The whole cluster is still paused: `tare resume` lifts that.\n"
		} else if s.namespace == "" && len(namespaces) > 0 {
			message += fmt.Sprintf("Still paused, until `tare resume -n`: %s.\n", strings.Join(slices.Sorted(slices.Values(namespaces)), ", "))
		}
		_, err := fmt.Fprint(e.out, message)
		return err
	})
}
