package main

import (
	"context"
	"net"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/cli/initcontainer"
	"github.com/tare-k8s/tare/internal/config"
)

// newChart is hidden, since only the chart may rely on it.
func newChart() *cobra.Command {
	cmd := &cobra.Command{Use: "chart", Short: "Steps of the Helm chart's init containers", Hidden: true}
	cmd.AddCommand(
		command(&cobra.Command{Use: "passwords SECRET...", Short: "Give each Secret a random password, unless it has one", Args: cobra.MinimumNArgs(1)},
			fillPasswords, config.GroupKubernetes),
		command(&cobra.Command{Use: "await HOST:PORT", Short: "Wait until an address takes connections", Args: cobra.ExactArgs(1)}, awaitAddress),
	)
	return cmd
}

func fillPasswords(ctx context.Context, e *env) error {
	c, err := e.cluster()
	if err != nil {
		return err
	}
	return initcontainer.FillPasswords(ctx, c.rest, c.namespace, e.args)
}

func awaitAddress(ctx context.Context, e *env) error {
	if _, _, err := net.SplitHostPort(e.args[0]); err != nil {
		return misuse{err}
	}
	return initcontainer.Await(ctx, e.args[0], e.log)
}
