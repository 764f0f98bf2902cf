package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// completeChoices lets the shell complete each flag that lists its values: a setting in its type, as in
// "text|json", and --output in its help, as in "format: table, json".
func completeChoices(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		choices := strings.Split(f.Value.Type(), "|")
		if formats, ok := strings.CutPrefix(f.Usage, "format: "); ok {
			choices = strings.Split(formats, ", ")
		}
		if len(choices) > 1 {
			// It fails only for a flag that has a completion already.
			_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	})
	for _, child := range cmd.Commands() {
		completeChoices(child)
	}
}
