package doctor

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/store"
)

// These are the verdicts that the real servers of test/e2e/doctor can't be brought to give.
func TestVerdicts(t *testing.T) {
	now := time.Date(2026, 3, 2, 12, 40, 0, 0, time.UTC)
	ran := func(schedule string, ago time.Duration) Finding {
		cfg := config.Default()
		cfg.Recommender.Schedule = schedule
		return lastRun(&store.Health{Progress: store.Progress{LastSuccess: now.Add(-ago)}}, &cfg, now)
	}
	for name, c := range map[string]struct {
		got  Finding
		want Status
	}{
		"no resize, and none wanted": {resize("v1.32.4", false, false), Warn},
		"no resize in apply mode":    {resize("v1.32.4", false, true), Fail},
		"limits are kept":            {resize("v1.33.1-eks-1", true, true), Info},
		"an old PostgreSQL":          {server(&store.Health{TooOld: true}), Fail},
		"a newer schema":             {migrations(&store.Health{HasAccess: true, Applied: 9, Latest: 8}), Info},
		"no right to make the role":  {reader(&store.Health{HasAccess: true}), Warn},
		"a minute, with jitter":      {interval(63*time.Second, 2*time.Minute), OK},
		"under two scrapes":          {interval(time.Minute, 90*time.Second), Warn},
		"one sample":                 {interval(0, 5*time.Minute), Warn},
		"a run on time":              {ran("*/5 * * * *", 10*time.Minute), OK},
		"a run that is overdue":      {ran("*/5 * * * *", 40*time.Minute), Fail},
		"a slow schedule":            {ran("0 * * * *", 40*time.Minute), Warn},
		"a slow schedule, missed":    {ran("0 * * * *", 100*time.Minute), Fail},
	} {
		if c.got.Status != c.want {
			t.Errorf("%s: got %+v, want %s", name, c.got, c.want)
		}
	}
}

func TestAnAreaThatIgnoresItsDeadlineIsLeftBehind(t *testing.T) {
	stuck := Area{"stuck", func(context.Context) []Finding { <-t.Context().Done(); return nil }}
	findings := Run(t.Context(), time.Millisecond, stuck, Skip("other", "not given", "Give it."))
	var text strings.Builder
	if err := WriteText(&text, findings[:1]); err != nil {
		t.Fatal(err)
	}
	const want = `stuck
  FAIL     connection  no answer within 1ms
                       Lost: Nothing else here could be checked.
                       Fix:  Check the address, the network and any login plugin, or raise --timeout.

0 ok, 1 failed, 0 warnings, 0 skipped
`
	if diff := cmp.Diff(want, text.String()); diff != "" || len(findings) != 2 {
		t.Errorf("%d findings: %s", len(findings), diff)
	}
}

func TestAServersWordsCannotSteerTheTerminal(t *testing.T) {
	var text strings.Builder
	if err := WriteText(&text, []Finding{finding(Fail, "connection", "gone\x1b[2J")}); err != nil || !strings.Contains(text.String(), "gone [2J") {
		t.Errorf("%v, %q", err, &text)
	}
}

// A use that the chart's file no longer names would pass every check.
func TestEveryNeedHasRightsInTheChart(t *testing.T) {
	cfg := config.Default()
	cfg.Sizing.Evict, cfg.Applier.LoadTaint.Enabled, cfg.Power.Enabled, cfg.QoS.Enabled, cfg.Placement.Enabled = true, true, true, true, true
	cfg.Applier.LeaderElect, cfg.Agent.Suppression.Enabled, cfg.Placement.Extender.Listen = true, true, ":8443"
	cfg.QoS.ConfigMap.Namespace, cfg.QoS.ConfigMap.Name, cfg.Applier.Webhook.Name = "volcano", "policies", "hook"
	s := situation{Config: &cfg, uses: chartRights("own"), registered: true, hasVPA: true, hasHardware: true}
	got := map[string]string{}
	for _, part := range components {
		for _, n := range s.needs(part) {
			if got[string(part)+" "+n.what] = describe(n.rights); len(n.rights) == 0 {
				t.Errorf("the %s has no rights for %s", part, n.what)
			}
		}
	}
	for need, want := range map[string]string{
		"collector autoscaler detection": "get configmaps named cluster-autoscaler-status in kube-system",
		"applier webhook":                "get,update,create mutatingwebhookconfigurations.admissionregistration.k8s.io named hook; get,update,create secrets named hook in own",
		"applier qos":                    "patch pods; list,watch configmaps named policies in volcano",
		"applier extender":               "get pods; patch pods; get,update,create configmaps named tare-extender, secrets named tare-extender in own",
		"agent twins":                    "get nodes; list,watch nodetwins.joulie.io",
		"agent power":                    "patch nodetwins.joulie.io/status",
	} {
		if got[need] != want {
			t.Errorf("%s: got %q, want %q", need, got[need], want)
		}
	}
}

func TestMissingRightsAreGrouped(t *testing.T) {
	got := describe(append(rights{{resource: "pods"}, {resource: "jobs.batch"}}.with(right{verbs: "list watch"}).in("a", "b"), right{"get", "secrets", "b", "tare"}))
	if want := "list,watch pods, jobs.batch in a; list,watch pods, jobs.batch in b; get secrets named tare in b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
