package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // Images often have no zone files.

	prommodel "github.com/prometheus/common/model"
	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation"
)

// textParser checks a setting whose value is text.
type textParser = func(string) (string, error)

// textThat takes the text that is valid. what describes such text, for the error.
func textThat(valid func(string) bool, what string) textParser {
	return func(s string) (string, error) {
		if !valid(s) {
			return "", fmt.Errorf("%q is not %s", s, what)
		}
		return s, nil
	}
}

// kubernetesName takes the text in which one of Kubernetes' checks finds no fault.
func kubernetesName(faults func(string) []string, what string) textParser {
	return textThat(func(s string) bool { return len(faults(s)) == 0 }, what)
}

var (
	namespaceName = kubernetesName(validation.IsDNS1123Label, "a namespace name")
	shardName     = kubernetesName(validation.IsDNS1123Label, "a shard name: use lower-case letters, digits and hyphens")
	schedulerName = kubernetesName(validation.IsDNS1123Subdomain, "a name such as tare-scheduler")
	labelKey      = kubernetesName(validation.IsQualifiedName, "a Kubernetes label key")
	metricLabel   = textThat(prommodel.LegacyValidation.IsValidLabelName, "a Prometheus label name")
	hostPort      = textThat(func(s string) bool { _, _, err := net.SplitHostPort(s); return err == nil }, "an address such as :8080 or 127.0.0.1:8080")
)

func optional(parse textParser) textParser {
	return func(s string) (string, error) {
		if s == "" {
			return s, nil
		}
		return parse(s)
	}
}

func notEmpty(s string) (string, error) {
	if s == "" {
		return "", errors.New("it can't be empty")
	}
	return s, nil
}

func httpURL(s string) (string, error) {
	if u, err := url.Parse(s); s != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return "", errors.New("it is not a URL such as http://prometheus:9090")
	}
	return s, nil
}

func httpsOrigin(s string) (string, error) {
	s = strings.TrimSuffix(s, "/")
	if u, err := url.Parse(s); s != "" && (err != nil || u.Host == "" || s != "https://"+u.Host) {
		return "", errors.New("it is not a URL without a path, such as https://192.0.2.1:9443")
	}
	return s, nil
}

func zone(s string) (*time.Location, error) {
	z, err := time.LoadLocation(s)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone such as UTC or Europe/Paris", s)
	}
	return z, nil
}

func pattern(s string) (string, error) {
	_, err := regexp.Compile(s)
	return s, err
}

const matcher = `\s*[a-zA-Z_]\w*\s*(=|!=|=~|!~)\s*("(\\.|[^"\\])*"|'(\\.|[^'\\])*')\s*`

var matchers = regexp.MustCompile(`^` + matcher + `(,` + matcher + `)*$`)

func selector(s string) (string, error) {
	inner := strings.Trim(s, "{}, ")
	if inner != "" && !matchers.MatchString(inner) {
		return "", fmt.Errorf(`%s is not label matchers such as cluster="prod",env=~"a|b" (values need quotes, which a shell may remove)`, s)
	}
	return inner, nil
}

func schedule(s string) (string, error) {
	_, err := ParseSchedule(s, time.UTC)
	return s, err
}

// ParseSchedule reads a cron expression in the given zone, unless it names its own.
func ParseSchedule(expression string, in *time.Location) (cron.Schedule, error) {
	zoned := expression
	if !strings.HasPrefix(zoned, "CRON_TZ=") && !strings.HasPrefix(zoned, "TZ=") {
		zoned = "CRON_TZ=" + in.String() + " " + zoned
	}
	// The parser panics on a zone with no space after it.
	if !strings.Contains(zoned, " ") {
		zoned += " "
	}
	parsed, err := cron.ParseStandard(zoned)
	if err != nil {
		return nil, fmt.Errorf(`%q is not a cron expression such as "*/5 * * * *": %w`, expression, err)
	}
	// From a year before a leap day, the parser's five-year horizon covers every date that exists.
	if parsed.Next(time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("the cron expression %q names a date that never comes", expression)
	}
	return parsed, nil
}
