package agent

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/tare-k8s/tare/internal/config"
)

// resolve reads variables written as "A=1 B=2".
func resolve(variables, hostname string) (config.Agent, error) {
	env := map[string]string{}
	for pair := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	loader := config.NewLoader(pflag.NewFlagSet("agent", pflag.ContinueOnError), config.GroupAgent)
	c, err := loader.Load(func(name string) string { return env[name] })
	if err != nil {
		return c.Agent, err
	}
	return c.Agent.Resolved(hostname)
}

func TestABadVariableIsRefusedByName(t *testing.T) {
	for variables, want := range map[string]string{
		"":                                   "NODE_NAME",
		"DVFS_EMA_ALPHA=0,3":                 `DVFS_EMA_ALPHA: "0,3"`,
		"DVFS_HIGH_MARGIN_W=NaN":             "DVFS_HIGH_MARGIN_W",
		"DVFS_STEP_PCT=0":                    "DVFS_STEP_PCT",
		"RECONCILE_INTERVAL=20":              "RECONCILE_INTERVAL",
		"TELEMETRY_HTTP_TIMEOUT_SECONDS=2s":  "TELEMETRY_HTTP_TIMEOUT_SECONDS",
		"TELEMETRY_GPU_SOURCE=htp":           "TELEMETRY_GPU_SOURCE",
		"TELEMETRY_CPU_HTTP_ENDPOINT=sim:80": "TELEMETRY_CPU_HTTP_ENDPOINT",
		"TELEMETRY_CPU_CONTROL=http":         "TELEMETRY_CPU_CONTROL_HTTP_ENDPOINT",

		"AGENT_MODE=pool TELEMETRY_GPU_CONTROL=host":    "TELEMETRY_GPU_CONTROL",
		"AGENT_MODE=pool POOL_SHARDS=2":                 "ends in no ordinal",
		"AGENT_MODE=pool POOL_SHARDS=2 POOL_SHARD_ID=2": "POOL_SHARD_ID",
	} {
		if _, err := resolve(variables, "laptop"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", variables, err, want)
		}
	}
}

func TestAPoolNeverDefaultsToTheHost(t *testing.T) {
	c, err := resolve("AGENT_MODE=pool POOL_SHARDS=4 TELEMETRY_CPU_SOURCE=http TELEMETRY_CPU_HTTP_ENDPOINT=http://127.0.0.1:1/{node}", "agent-pool-3")
	if err != nil || uses(c, config.BackendHost) || c.Pool.Shard != 3 || c.GPU.Source != c.CPU.Source || c.CPU.Control.Kind != config.BackendNone {
		t.Errorf("got %+v, %v", c, err)
	}
}
