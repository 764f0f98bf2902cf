package main

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/test/manual"
)

func TestReferenceOfCommands(t *testing.T) {
	manual.Check(t, "commands.md", describe(newRoot()))
}

func describe(cmd *cobra.Command) (page string) {
	if cmd.Hidden {
		return ""
	}
	if cmd.Runnable() {
		page = "\n## " + strings.TrimSuffix(cmd.UseLine(), " [flags]") + "\n\n" + cmp.Or(cmd.Long, cmd.Short+".") + "\n"
		if cmd.Example != "" {
			page += "\n```\n" + cmd.Example + "\n```\n"
		}
		page += describeFlags(cmd)
	}
	for _, child := range cmd.Commands() {
		page += describe(child)
	}
	return page
}

func describeFlags(cmd *cobra.Command) (text string) {
	var groups []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if group := config.GroupOf(f); group != "" {
			groups = append(groups, "["+string(group)+"](configuration.md#"+strings.ReplaceAll(strings.ToLower(string(group)), " ", "-")+")")
		} else if f.Name != "config" {
			name := "`--" + f.Name + "`"
			if f.Shorthand != "" {
				name += ", `-" + f.Shorthand + "`"
			}
			text += manual.Row(name, strings.Trim(f.DefValue, "[]"), f.Usage+manual.Choices(f.Value.Type()))
		}
	})
	if text != "" {
		text = "\n" + manual.Header("Flag", "Default", "Meaning") + text
	}
	if groups != nil {
		text += "\nSettings: " + strings.Join(slices.Compact(groups), ", ") + ".\n"
	}
	return text
}

func TestCompletionOffersAFlagsChoices(t *testing.T) {
	for args, want := range map[string]string{"scan --strategy ": "max-spike\n", "scan -o ": "json\n", "rev": "revert\t"} {
		var out strings.Builder
		root := newRoot()
		root.SetOut(&out)
		root.SetErr(&out)
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, strings.Split(args, " ")...))
		if err := root.Execute(); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%q is completed with %q, %v; want %q", args, &out, err, want)
		}
	}
}
