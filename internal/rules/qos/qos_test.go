package qos

import (
	"io"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

const (
	bare = `globalConfig:
  cpuQosConfig: {enable: true}
  timeBasedQoSPolicies:
  - name: night
    startTime: 22:00
    endTime: 08:00
    timeZone: UTC
    selector: {matchLabels: {tier: batch}}
    targetQoSLevel: -1
    checkInterval: 30s
`
	byNode = bare + `nodesConfig:
- selector: {matchLabels: {pool: a}}
  timeBasedQoSPolicies:
  - {name: first, startTime: "22:00", endTime: "23:30", selector: {matchLabels: {tier: batch}}, targetQoSLevel: LS}
  - {name: second, startTime: "22:00", endTime: "23:30", selector: {matchLabels: {tier: batch}}, targetQoSLevel: 2}
- {selector: {matchLabels: {exempt: true}}, timeBasedQoSPolicies: []}
- {selector: {matchLabels: {other: true}}, cpuQosConfig: {enable: false}}
`
)

func parse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := FromFile([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestWindows(t *testing.T) {
	// In 2026, Paris skips 02:00-03:00 on 29 March and repeats it on 25 October, both at 01:00 UTC.
	for _, c := range []struct {
		start, end, zone, at string
		active               bool
		next                 string
	}{
		{"22:00", "08:00", "UTC", "01-01T21:59:59", false, "01-01T22:00:00"},
		{"22:00", "08:00", "UTC", "01-01T22:00:00", true, "01-02T08:00:00"},
		{"22:00", "08:00", "UTC", "01-02T00:00:00", true, "01-02T08:00:00"},
		{"22:00", "08:00", "Asia/Shanghai", "01-02T00:00:00", false, "01-02T14:00:00"},
		{"22:00", "08:00", "Europe/Paris", "03-28T21:00:00", true, "03-29T06:00:00"},
		{"02:30", "04:00", "Europe/Paris", "03-29T00:00:00", false, "03-29T01:00:00"},
		{"02:10", "02:50", "Europe/Paris", "03-29T00:00:00", false, "03-30T00:10:00"},
		{"22:00", "08:00", "Europe/Paris", "10-24T20:00:00", true, "10-25T07:00:00"},
		{"02:10", "02:50", "Europe/Paris", "10-25T00:50:00", false, "10-25T01:10:00"},
		{"02:30", "04:00", "Europe/Paris", "10-25T00:30:00", true, "10-25T01:00:00"},
	} {
		p := parse(t, strings.NewReplacer("22:00", c.start, "08:00", c.end, "UTC", c.zone).Replace(bare)).global[0]
		at, err := time.Parse(time.RFC3339, "2026-"+c.at+"Z")
		if next := p.NextChange(at).UTC().Format("01-02T15:04:05"); err != nil || p.Active(at) != c.active || next != c.next {
			t.Errorf("%+v: active %v until %s (%v)", c, p.Active(at), next, err)
		}
	}
}

func TestMistakesNameThePolicyAndTheField(t *testing.T) {
	for _, c := range [][3]string{
		{"22:00", "25:00", `policy "night": startTime`},
		{"08:00", "22:00", `policy "night": endTime: it equals`},
		{"UTC", "Mars/Base", `policy "night": timeZone`},
		{"timeZone", "timezone", `policy "night": timezone: unknown key; did you mean timeZone?`},
		{"{tier: batch}", "{}", `policy "night": selector: it is empty`},
		{"batch", "", `policy "night": selector: matchLabels: tier: it has no value`},
		{"matchLabels", "matchLabel", `policy "night": selector: matchLabel: unknown`},
		{" -1", " 3", `policy "night": targetQoSLevel`},
		{" -1", "", `policy "night": targetQoSLevel: it is required`},
		{"30s", "-5", `policy "night": checkInterval`},
		{"30s", "30s\n  - name: night", `policy "night": name: an earlier`},
		{"Policies", "Policy", "timeBasedQoSPolicy: unknown key"},
		{"globalConfig", "global", "global: unknown key"},
	} {
		if _, err := FromFile([]byte(strings.Replace(bare, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

func TestTheListOfMistakesEnds(t *testing.T) {
	// Each policy lacks its four required fields.
	_, err := FromFile([]byte("timeBasedQoSPolicies: [" + strings.Repeat("{},", 100) + "]"))
	if err == nil || strings.Count(err.Error(), "\n") != 50 || !strings.HasSuffix(err.Error(), "\nand 350 more") {
		t.Errorf("got %v", err)
	}
}

func TestACheckIntervalMayBeANumber(t *testing.T) {
	for _, text := range []string{"30s", "30", "30000000000", "3e+10"} {
		if d, err := parseInterval(text); d != 30*time.Second {
			t.Errorf("%s is %s (%v)", text, d, err)
		}
	}
}

func TestTheLastNodeEntryAndTheFirstPolicyWin(t *testing.T) {
	c := parse(t, byNode)
	for node, want := range map[string]string{"pool=b": "night", "pool=a": "first", "pool=a,exempt=true": "", "pool=a,other=true": "night"} {
		set, _ := labels.ConvertSelectorToLabelsMap(node)
		got := ""
		if p := c.Match(labels.Set{"tier": "batch"}, set, time.Date(2026, 1, 1, 23, 0, 0, 0, time.UTC)); p != nil {
			got = p.Name
		}
		if got != want {
			t.Errorf("%s gets %q, want %q", node, got, want)
		}
	}
}

func FuzzFromFile(f *testing.F) {
	f.Add(byNode)
	f.Add("kind: ConfigMap\ndata:\n  config.yaml: |\n    " + strings.ReplaceAll(bare, "\n", "\n    "))
	f.Add(`{"kind": "List", "items": [null, {"kind": "ConfigMap", "data": {"colocation-config": "{}"}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := FromFile([]byte(text))
		if err != nil {
			return
		}
		at := time.Date(2026, 3, 29, 0, 30, 0, 0, time.UTC)
		for _, p := range c.Policies() {
			if next := p.NextChange(at); p.Enabled && (!next.After(at) || p.Active(next) == p.Active(at)) {
				t.Errorf("%s doesn't change at %s", p, next)
			}
			if own := (State{Level: "HLS"}); own.Under(p, false).Under(p, true).Under(nil, false) != own {
				t.Errorf("%s loses the original", p)
			}
		}
		if err := (Preview{c, at}).WriteTable(io.Discard); err != nil {
			t.Error(err)
		}
	})
}
