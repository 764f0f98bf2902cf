package config

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	prommodel "github.com/prometheus/common/model"
	"github.com/spf13/pflag"

	"github.com/tare-k8s/tare/internal/config/userfile"
)

// value is a pflag.Value for a single typed field. Its errors don't repeat the
// input, which may be a credential; where it can't be, parse adds it.
type value[T any] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (v *value[T]) Type() string   { return v.kind }
func (v *value[T]) String() string { return v.format(*v.target) }

func (v *value[T]) Set(s string) error {
	parsed, err := v.parse(strings.TrimSpace(s))
	if err == nil {
		*v.target = parsed
	}
	return err
}

// Flag makes a command's own flag in the way that settings are made. kind names its value in the help.
func Flag[T any](target *T, kind string, parse func(string) (T, error), format func(T) string) pflag.Value {
	return &value[T]{target, kind, parse, format}
}

func scalar[T any](target *T, kind string, parse func(string) (T, error)) *value[T] {
	return &value[T]{target, kind, parse, func(v T) string { return fmt.Sprint(v) }}
}

func text(target *string) *value[string] {
	return scalar(target, "string", func(s string) (string, error) { return s, nil })
}

// filePath expands a leading ~, as no shell does in a file, in a variable or after --flag=.
// It checks a file's size too, since libraries read kubeconfigs, tokens and certificates without a limit.
func filePath(target *string) *value[string] {
	return scalar(target, "path", func(s string) (string, error) {
		if s != "~" && !strings.HasPrefix(s, "~/") {
			return s, userfile.Check(s)
		}
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		return home + s[1:], userfile.Check(home + s[1:])
	})
}

func oneOf[T ~string](target *T, choices ...T) *value[T] {
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = string(c)
	}
	return scalar(target, strings.Join(names, "|"), func(s string) (T, error) {
		if choice := T(strings.ToLower(s)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%q is not one of %s", s, strings.Join(names, ", "))
	})
}

func boolean(target *bool) *value[bool] {
	return scalar(target, "bool", ParseBool)
}

// ParseBool reads the ways in which people write true and false.
func ParseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", s)
}

// within parses a number from least to most. what describes such a number, for the error.
func within[T int | float64](parse func(string) (T, error), least, most T, what string) func(string) (T, error) {
	return func(s string) (T, error) {
		v, err := parse(s)
		// Written this way round to catch NaN.
		if inRange := v >= least && v <= most; err != nil || !inRange {
			return 0, fmt.Errorf("%q is not %s", s, what)
		}
		return v, nil
	}
}

func parseFloat(s string) (float64, error) { return strconv.ParseFloat(s, 64) }

func integer(target *int) *value[int] {
	return scalar(target, "int", within(strconv.Atoi, math.MinInt, math.MaxInt, "a whole number"))
}

func count(target *int) *value[int] {
	return scalar(target, "int", within(strconv.Atoi, 1, math.MaxInt, "a whole number of at least 1"))
}

func percent(target *int) *value[int] {
	parse := func(s string) (int, error) { return strconv.Atoi(strings.TrimSuffix(s, "%")) }
	return scalar(target, "percent", within(parse, 1, 100, "a whole number from 1 to 100"))
}

func number(target *float64, least, most float64) *value[float64] {
	return scalar(target, "number", within(parseFloat, least, most, fmt.Sprintf("a number from %g to %g", least, most)))
}

// risk insists on the percent sign: a bare 0.1 could be meant as 0.1% or as 10%.
func risk(target *float64) *value[float64] {
	parse := func(s string) (float64, error) {
		number, isPercent := strings.CutSuffix(s, "%")
		v, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if inRange := v >= 0.001 && v <= 20; err != nil || !isPercent || !inRange {
			return 0, fmt.Errorf("%q is not a percentage from 0.001%% to 20%%, such as 0.5%%", s)
		}
		return v / 100, nil
	}
	return &value[float64]{target, "percentage", parse, func(v float64) string { return fmt.Sprintf("%.4g%%", 100*v) }}
}

// ParseDuration reads Go's and Prometheus' forms, so both 1.5h and 7d.
func ParseDuration(s string) (time.Duration, error) {
	if d, err := prommodel.ParseDuration(s); err == nil {
		return time.Duration(d), nil
	}
	return time.ParseDuration(s)
}

// FormatDuration writes whole days as such, where Prometheus would write weeks.
func FormatDuration(d time.Duration) string {
	if d >= day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return prommodel.Duration(d).String()
}

// duration takes a most of 0 for no bound.
func duration(target *time.Duration, least, most time.Duration) *value[time.Duration] {
	parse := func(s string) (time.Duration, error) {
		d, err := ParseDuration(s)
		switch {
		case err != nil:
			return 0, fmt.Errorf("%q is not a duration such as 90s, 5m or 7d", s)
		case d < least:
			return 0, fmt.Errorf("%s is below the least allowed, %s", s, FormatDuration(least))
		case most > 0 && d > most:
			return 0, fmt.Errorf("%s is above the most allowed, %s", s, FormatDuration(most))
		}
		return d, nil
	}
	return &value[time.Duration]{target, "duration", parse, FormatDuration}
}
