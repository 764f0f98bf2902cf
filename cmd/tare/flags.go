package main

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tare-k8s/tare/internal/config"
)

// output is the value of -o: a format's name, which picks the function that writes it.
type output[W any] struct {
	name    string
	writers map[string]W
}

func outputFlag[W any](cmd *cobra.Command, byDefault string, writers map[string]W) *output[W] {
	o := &output[W]{byDefault, writers}
	cmd.Flags().VarP(o, "output", "o", "format of the result")
	return o
}

func (o *output[W]) writer() W       { return o.writers[o.name] }
func (o *output[W]) names() []string { return slices.Sorted(maps.Keys(o.writers)) }
func (o *output[W]) Type() string    { return strings.Join(o.names(), "|") }
func (o *output[W]) String() string  { return o.name }

func (o *output[W]) Set(s string) error {
	name := strings.ToLower(s)
	if _, known := o.writers[name]; !known {
		return errors.New("it is not one of " + strings.Join(o.names(), ", "))
	}
	o.name = name
	return nil
}

// oneArgument refuses any other number, with a hint in place of cobra's count.
func oneArgument(hint string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New(hint)
		}
		return nil
	}
}

// moment is the value of --at.
type moment struct{ time.Time }

func (m *moment) Type() string { return "time" }

func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339)
}

func (m *moment) Set(s string) (err error) {
	if m.Time, err = time.Parse(time.RFC3339, s); err != nil {
		return errors.New("it is not an RFC 3339 time such as 2026-01-31T14:00:00Z")
	}
	return nil
}

func (m *moment) orNow() time.Time {
	if m.IsZero() {
		return time.Now().UTC().Truncate(time.Second)
	}
	return m.UTC().Truncate(time.Second)
}

// durationFlag is a duration that may be given in days. want says in words which ones are valid.
func durationFlag(target *time.Duration, want string, valid func(time.Duration) bool) pflag.Value {
	parse := func(s string) (time.Duration, error) {
		if d, err := config.ParseDuration(s); err == nil && valid(d) {
			return d, nil
		}
		return 0, errors.New("it is not " + want + ", such as 30m, 24h or 7d")
	}
	return config.Flag(target, "duration", parse, unlessZero(config.FormatDuration, "0"))
}

// unlessZero writes a flag's zero value as "" or "0", which help doesn't show as a default.
func unlessZero[T comparable](format func(T) string, zero string) func(T) string {
	return func(v T) string {
		if v == *new(T) {
			return zero
		}
		return format(v)
	}
}

// once holds --once and --at.
type once struct {
	on bool
	at moment
}

func (o *once) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.on, "once", false, "do the work once and exit, as in a CronJob")
	cmd.Flags().Var(&o.at, "at", "act as if it were this RFC 3339 time; implies --once")
}

func (o *once) wanted() bool { return o.on || !o.at.IsZero() }

// anyGiven reports whether a flag of some groups is on the command line.
func anyGiven(cmd *cobra.Command, groups ...config.Group) (given bool) {
	cmd.Flags().Visit(func(flag *pflag.Flag) { given = given || slices.Contains(groups, config.GroupOf(flag)) })
	return given
}

// completeChoices lets the shell complete each flag that lists its values in its type, as in "text|json".
func completeChoices(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if choices := strings.Split(f.Value.Type(), "|"); len(choices) > 1 {
			// It fails only for a flag that has a completion already.
			_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	})
	for _, child := range cmd.Commands() {
		completeChoices(child)
	}
}
