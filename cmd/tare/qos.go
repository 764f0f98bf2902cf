package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/config/userfile"
	"github.com/tare-k8s/tare/internal/rules/qos"
)

func newQoS() *cobra.Command {
	cmd := &cobra.Command{
		Use: "qos", Short: "Work with time-based QoS policies", Args: cobra.NoArgs,
		// Without a Run, cobra would answer a misspelt subcommand with help and success.
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newPreview())
	return cmd
}

func newPreview() *cobra.Command {
	var at moment
	cmd := &cobra.Command{
		Use:   "preview FILE",
		Short: "Validate the policies in a ConfigMap or a bare configuration, and show which are active",
		Example: "  tare qos preview qos.yaml --at 2026-03-29T01:00:00Z\n" +
			"  kubectl get configmap -n volcano-system volcano-agent-config -o yaml | tare qos preview -",
		Args: oneArgument("name one file, or - for standard input, as in `tare qos preview qos.yaml`"),
	}
	output := outputFlag(cmd, "table", map[string]func(qos.Preview, io.Writer) error{"table": qos.Preview.WriteTable, "json": qos.Preview.WriteJSON})
	cmd.Flags().Var(&at, "at", "show the state at this RFC 3339 time")
	return command(cmd, func(_ context.Context, e *env) error {
		name, read := e.args[0], userfile.Read
		if name == "-" {
			name, read = "standard input", func(name string) ([]byte, error) { return userfile.ReadStream(name, cmd.InOrStdin()) }
		}
		content, err := read(name)
		if err != nil {
			return misuse{err}
		}
		policies, err := qos.FromFile(content)
		if err != nil {
			return misuse{fmt.Errorf("%s is invalid:\n%w", name, err)}
		}
		return output.writer()(qos.Preview{Config: policies, At: at.orNow()}, e.out)
	})
}
