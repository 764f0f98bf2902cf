package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func allSettings(c *Config) (all []setting) {
	for _, section := range c.sections() {
		all = append(all, section.settings...)
	}
	return all
}

// A file is refused with its name, or gives rules that hold when they are read again for a container.
func FuzzFile(f *testing.F) {
	f.Add("cluster: a\nlabels: [team]\nprometheus: {headers: {X-Scope-OrgID: a}, selector: 'a=\"b\"'}\n---\ncollector: {backfill: 2d}")
	f.Add("sizing:\n  mode: off\n  rules:\n  - &r {container: 'istio-*', labels: {team: shop}, minCPU: 100m, maxMemory: 1Gi}\n  - *r")
	f.Add("sizing: {rules: {image: !!binary /w==, keepLimits: cpu, evictionRanking: low}}")
	f.Add("applier: &a {canary: *a}")
	f.Add("power: {performance: &a {cpuPercent: 90}, eco: &b {<<: [*a, *b]}}")
	path := filepath.Join(f.TempDir(), "tare.yaml")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		c := Default()
		if err := readFile(path, allSettings(&c)); err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Errorf("the error doesn't name the file: %v", err)
			}
			return
		}
		_, _ = c.validate(), c.KeptKeys()
		for _, rule := range c.Sizing.Rules {
			var b Bounds
			for key, value := range rule.Settings {
				if err := b.Set(key, value); err != nil {
					t.Errorf("an accepted rule fails later: %v", err)
				}
			}
			if b.Min.CPU < 0 || b.Min.Memory < 0 || b.Max.CPU < 0 || b.Max.Memory < 0 || b.Validate() != nil {
				t.Errorf("an accepted rule has the bounds %+v", b)
			}
		}
	})
}

// Each text goes to every setting: durations, selectors, schedules, prices, headers and the rest. What one accepts, it prints
// in a form that it accepts again.
func FuzzSetting(f *testing.F) {
	for _, seed := range []string{
		"7d", "1.5h", "0.5%", "NaN", "true", "12", "a,b", "Europe/Paris", "CRON_TZ=UTC */5 * * * *", "@every 1m", "X-Scope-OrgID: a", ":8080",
		`{cluster="prod",env=~'a|b'}`, "a in (b,c),!d", "https://user:password@host:1/path", "ns/name",
		"{container: app, minCPU: 1e-999999999}", "{maxMemory: 1e999999999}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := Default()
		for _, s := range allSettings(&c) {
			if s.assign(s.flag, text) != nil {
				continue
			}
			if printed := s.value.String(); printed != "" {
				if err := s.assign(s.flag, printed); err != nil {
					t.Errorf("%q is accepted and printed as %q: %v", text, printed, err)
				}
			}
		}
	})
}
