package qos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/userfile"
	"github.com/tare-k8s/tare/internal/model"
)

const (
	keyName  = "name"
	keyLevel = "targetQoSLevel"
	// longestName is in bytes. A name goes into pods' annotations and metrics' labels.
	longestName = 253
)

var (
	policyKeys  = []string{keyName, "enable", "startTime", "endTime", "timeZone", keySelector, keyLevel, "checkInterval"}
	errRequired = errors.New("it is required")
)

func (r *reader) policy(scope string, index int, node *yaml.Node) *Policy {
	p := &Policy{Name: fmt.Sprint("policy-", index+1), Scope: scope}
	f, err := userfile.Mapping(node)
	if !r.ok(p.String(), err) {
		return p
	}
	field(r, p, f, keyName, p.Name, &p.Name, parseName)
	for _, entry := range f {
		if !slices.Contains(policyKeys, entry.Key) {
			r.ok(p.String()+": "+entry.Key, userfile.Unknown(entry.Key, policyKeys))
		}
	}
	field(r, p, f, "enable", "true", &p.Enabled, config.ParseBool)
	started := field(r, p, f, "startTime", "", &p.Window.start, parseClock)
	if ended := field(r, p, f, "endTime", "", &p.Window.end, parseClock); started && ended && p.Window.start == p.Window.end {
		r.ok(p.String()+": endTime", errors.New("it equals startTime, which could mean never or always"))
	}
	field(r, p, f, "timeZone", "UTC", &p.Window.zone, parseZone)
	if err = errRequired; f.Get(keySelector) != nil {
		if p.Selector, err = readSelector(f.Get(keySelector)); err == nil && p.Selector.Empty() {
			err = errors.New("it is empty, and would select every pod in the cluster")
		}
	}
	r.ok(p.String()+": "+keySelector, err)
	field(r, p, f, keyLevel, "", &p.Level, parseLevel)
	field(r, p, f, "checkInterval", DefaultCheckInterval.String(), &p.CheckInterval, parseInterval)
	return p
}

// field reads one value of a policy into target. Without a fallback, it is required.
func field[T any](r *reader, p *Policy, f userfile.Fields, key, fallback string, target *T, parse func(string) (T, error)) bool {
	place := p.String() + ": " + key
	text, err := userfile.Text(f.Get(key))
	if text = cmp.Or(text, fallback); err == nil && text == "" {
		err = errRequired
	}
	if !r.ok(place, err) {
		return false
	}
	value, err := parse(text)
	if err == nil {
		*target = value
	}
	return r.ok(place, err)
}

func parseName(text string) (string, error) {
	if len(text) > longestName || strings.ContainsAny(text, `"\`) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("it must have at most %d bytes, and no quotes, backslashes or control characters", longestName)
	}
	return text, nil
}

func parseClock(text string) (minutes int, err error) {
	t, err := time.Parse("15:04", text)
	if err != nil {
		return 0, fmt.Errorf(`%q is not a time from "00:00" to "23:59"`, text)
	}
	return 60*t.Hour() + t.Minute(), nil
}

// parseZone refuses the host's own zone, in which a preview and the applier would disagree.
func parseZone(text string) (*time.Location, error) {
	zone, err := time.LoadLocation(text)
	if err != nil || text == "Local" || text == "localtime" {
		return nil, fmt.Errorf("%q is not a time zone such as UTC or Asia/Shanghai", text)
	}
	return zone, nil
}

func parseLevel(text string) (model.QoSLevel, error) {
	level, ok := model.ParseQoSLevel(strings.ToUpper(strings.TrimSuffix(text, ".0")))
	if !ok {
		return 0, fmt.Errorf("%q is not one of -1, 0, 1, 2, BE, LS, HLS, LC", text)
	}
	return level, nil
}

// parseInterval takes a bare number as a person means it, in seconds, or as Go
// encodes a duration, in nanoseconds. The two ranges are far apart.
func parseInterval(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	d, err := time.ParseDuration(text)
	if n, notNumber := strconv.ParseFloat(text, 64); notNumber == nil {
		if n > 0 && n <= day.Seconds() {
			n *= float64(time.Second)
		}
		if n >= float64(time.Second) && n <= float64(day) {
			d, err = time.Duration(n), nil
		}
	}
	if err != nil || d <= 0 {
		return 0, fmt.Errorf(`%q is not a positive duration such as "30s"`, text)
	}
	return d, nil
}
