package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tare-k8s/tare/test/testenv"
)

func TestQoSPreview(t *testing.T) {
	const valid = `kind: ConfigMap
data:
  colocation-config: |
    {"globalConfig": {"timeBasedQoSPolicies": [{"name": "night", "startTime": "22:00", "endTime": "08:00",
      "timeZone": "Asia/Shanghai", "selector": {"matchLabels": {"tier": "web"}}, "targetQoSLevel": -1}]}}
`
	preview := func(text string) (int, string) {
		file := filepath.Join(t.TempDir(), "qos.yaml")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		p := testenv.StartTare(t, "qos", "preview", file, "--at", "2026-01-01T15:00:00Z", "-o", "json")
		exit := p.Wait()
		return exit, strings.Join(strings.Fields(p.Stdout()), "") + p.Stderr()
	}
	if exit, got := preview(valid); exit != 0 || got != `[{"name":"night","active":true,"nextChange":"2026-01-02T00:00:00Z"}]` {
		t.Errorf("exit %d: %s", exit, got)
	}
	if exit, got := preview(strings.Replace(valid, "22:00", "late", 1)); exit != 2 || !strings.Contains(got, `policy "night": startTime`) {
		t.Errorf("exit %d: %s", exit, got)
	}
}
