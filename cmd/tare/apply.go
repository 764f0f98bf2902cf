package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/cli/service"
	"github.com/tare-k8s/tare/internal/config"
)

func newApply() *cobra.Command {
	cmd := &cobra.Command{Use: "apply", Short: "Make the pods that opted in match the latest recommendations"}
	return command(cmd, func(ctx context.Context, e *env) error {
		spareMemory()
		// The applier starts with the database down, and then changes nothing until it is back.
		s, err := e.lazyStore()
		if err != nil {
			return err
		}
		defer s.Close()
		c, err := e.cluster()
		if err != nil {
			return err
		}
		return e.serve(ctx, func() (service.Part, error) { return e.applierPart(ctx, s, c) })
	}, config.GroupServer, config.GroupKubernetes, config.GroupDatabase, config.GroupSizing, config.GroupApplier, config.GroupPower,
		config.GroupQoS, config.GroupPlacement)
}
