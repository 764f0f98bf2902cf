package config

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Agent configures the node daemon.
type Agent struct {
	Node string
	Mode string
	// ProcRoot is empty to follow SysRoot.
	SysRoot, ProcRoot, StateDir string
	Interval                    time.Duration
	// SpecTimeout is how long caps outlive the last read of the twin.
	SpecTimeout  time.Duration
	SimulateOnly bool
	CPU, GPU     Subsystem
	// HTTPTimeoutSeconds is a bare number because its variable is.
	HTTPTimeoutSeconds float64
	DVFS               DVFS
	Pool               Pool
	Suppression        Suppression
	PodResourcesSocket string
}

// Subsystem says how the CPUs or the GPUs are measured and capped.
type Subsystem struct {
	Source, Control Backend
	// ControlMode is ControlDVFS to send the CPUs' endpoint a throttle and never watts.
	ControlMode string
}

// Backend is one way to reach hardware. Kind is empty until Agent.Resolved chooses it.
type Backend struct {
	Kind string
	// Endpoint is a URL in which {node} stands for the node's name.
	Endpoint string
}

// DVFS tunes the loop that holds a cap through CPU frequencies.
type DVFS struct {
	Alpha, HighMarginWatts, LowMarginWatts float64
	StepPercent, TripCount, MinFreqKHz     int
	Cooldown                               time.Duration
}

// Pool picks the simulated nodes of one process.
type Pool struct {
	Selector labels.Selector
	Shards   int
	// Shard is negative for the ordinal that ends the pod's name.
	Shard int
}

// The values of Agent.Mode, Backend.Kind and Subsystem.ControlMode.
const (
	AgentDaemonSet = "daemonset"
	AgentPool      = "pool"

	BackendHost = "host"
	BackendHTTP = "http"
	BackendNone = "none"

	ControlDVFS = "dvfs"
)

func (a *Agent) settings() []setting {
	kind := func(b *Backend) *value[string] { return oneOf(&b.Kind, BackendHost, BackendHTTP, BackendNone) }
	url := func(b *Backend) *value[string] { return scalar(&b.Endpoint, "url", endpoint) }
	return []setting{
		{"agent.node", "node", text(&a.Node), "", "name of the node that the agent runs on"},
		{"agent.mode", "agent-mode", oneOf(&a.Mode, AgentDaemonSet, AgentPool), "daemonset", "serve one node, or many simulated ones over HTTP"},
		{"agent.sysRoot", "sys-root", scalar(&a.SysRoot, "folder", notEmpty), "/sys", "where the host's /sys is mounted"},
		{"agent.procRoot", "proc-root", text(&a.ProcRoot), "", "where the host's /proc is mounted; else the folder proc beside --sys-root, else /proc"},
		{"agent.stateDir", "state-dir", scalar(&a.StateDir, "folder", notEmpty), "/var/lib/tare-agent", "folder on the host that keeps the original limits"},
		{"agent.podResourcesSocket", "pod-resources-socket", scalar(&a.PodResourcesSocket, "path", notEmpty), "/var/lib/kubelet/pod-resources/kubelet.sock", "the kubelet's socket that tells which pod has which GPU"},
		{"agent.interval", "agent-interval", duration(&a.Interval, 10*time.Millisecond, 0), "20s", "how often power is read and drift is repaired"},
		{"agent.specReadTimeout", "spec-read-timeout", duration(&a.SpecTimeout, time.Millisecond, 0), "5m", "how long the NodeTwin may be unreadable before the caps are lifted"},
		{"agent.simulateOnly", "simulate-only", boolean(&a.SimulateOnly), "false", "report what would be capped, and write no limit"},
		{"agent.cpu.source", "cpu-source", kind(&a.CPU.Source), "", "where CPU power is read; else host, or in a pool http if it has a URL"},
		{"agent.cpu.sourceEndpoint", "cpu-source-endpoint", url(&a.CPU.Source), "", "URL to read CPU power from, under http; {node} stands for the node's name"},
		{"agent.cpu.control", "cpu-control", kind(&a.CPU.Control), "", "where CPU caps are written; else host, or in a pool http if it has a URL"},
		{"agent.cpu.controlEndpoint", "cpu-control-endpoint", url(&a.CPU.Control), "", "URL to send CPU caps to, under http"},
		{"agent.cpu.controlMode", "cpu-control-mode", oneOf(&a.CPU.ControlMode, "auto", "rapl", ControlDVFS), "auto", "with dvfs, --cpu-control-endpoint is sent a throttle and never a cap in watts"},
		{"agent.gpu.source", "gpu-source", kind(&a.GPU.Source), "", "where GPU power is read; else as for the CPUs"},
		{"agent.gpu.sourceEndpoint", "gpu-source-endpoint", url(&a.GPU.Source), "", "URL to read GPU power from, under http; else that of the CPUs"},
		{"agent.gpu.control", "gpu-control", kind(&a.GPU.Control), "", "where GPU caps are written; else host, or in a pool http if it has a URL"},
		{"agent.gpu.controlEndpoint", "gpu-control-endpoint", url(&a.GPU.Control), "", "URL to send GPU caps to, under http"},
		{"agent.httpTimeoutSeconds", "http-timeout-seconds", number(&a.HTTPTimeoutSeconds, 0.001, 600), "5", "time limit of a request to an http source or control"},
		{"agent.dvfs.alpha", "dvfs-alpha", number(&a.DVFS.Alpha, 0.001, 1), "0.3", "weight of the newest reading in the smoothed power"},
		{"agent.dvfs.highMarginWatts", "dvfs-high-margin-watts", number(&a.DVFS.HighMarginWatts, 0, 100_000), "10", "how far above the cap a reading counts toward more throttle"},
		{"agent.dvfs.lowMarginWatts", "dvfs-low-margin-watts", number(&a.DVFS.LowMarginWatts, 0, 100_000), "15", "how far below the cap a reading counts toward less throttle"},
		{"agent.dvfs.stepPercent", "dvfs-step-percent", percent(&a.DVFS.StepPercent), "10", "how far the throttle moves at once"},
		{"agent.dvfs.tripCount", "dvfs-trip-count", count(&a.DVFS.TripCount), "2", "readings in a row beyond a margin that move the throttle"},
		{"agent.dvfs.cooldown", "dvfs-cooldown", duration(&a.DVFS.Cooldown, 0, 0), "20s", "least time between two moves of the throttle"},
		{"agent.dvfs.minFreqKHz", "dvfs-min-freq-khz", count(&a.DVFS.MinFreqKHz), "1500000", "frequency of a throttled CPU"},
		{"agent.pool.nodeSelector", "pool-node-selector", scalar(&a.Pool.Selector, "selector", nodeSelector), "joulie.io/managed=true", "the nodes that a pool serves"},
		{"agent.pool.shards", "pool-shards", count(&a.Pool.Shards), "1", "how many processes share a pool's nodes"},
		{"agent.pool.shardID", "pool-shard-id", integer(&a.Pool.Shard), "-1", "which of a pool's processes this is, from 0; -1 for the ordinal in the pod's name"},
	}
}

// agentVariables maps flags to the variables that Joulie's agent reads. TARE_* wins over them.
var agentVariables = map[string]string{
	"node": "NODE_NAME", "agent-mode": "AGENT_MODE", "agent-interval": "RECONCILE_INTERVAL",
	"spec-read-timeout": "SPEC_READ_TIMEOUT", "simulate-only": "SIMULATE_ONLY",
	"cpu-source": "TELEMETRY_CPU_SOURCE", "cpu-source-endpoint": "TELEMETRY_CPU_HTTP_ENDPOINT",
	"gpu-source": "TELEMETRY_GPU_SOURCE", "gpu-source-endpoint": "TELEMETRY_GPU_HTTP_ENDPOINT",
	"cpu-control": "TELEMETRY_CPU_CONTROL", "cpu-control-endpoint": "TELEMETRY_CPU_CONTROL_HTTP_ENDPOINT",
	"gpu-control": "TELEMETRY_GPU_CONTROL", "gpu-control-endpoint": "TELEMETRY_GPU_CONTROL_HTTP_ENDPOINT",
	"cpu-control-mode": "TELEMETRY_CPU_CONTROL_MODE", "http-timeout-seconds": "TELEMETRY_HTTP_TIMEOUT_SECONDS",
	"dvfs-alpha": "DVFS_EMA_ALPHA", "dvfs-high-margin-watts": "DVFS_HIGH_MARGIN_W", "dvfs-low-margin-watts": "DVFS_LOW_MARGIN_W",
	"dvfs-step-percent": "DVFS_STEP_PCT", "dvfs-trip-count": "DVFS_TRIP_COUNT", "dvfs-cooldown": "DVFS_COOLDOWN",
	"dvfs-min-freq-khz":  "DVFS_MIN_FREQ_KHZ",
	"pool-node-selector": "POOL_NODE_SELECTOR", "pool-shards": "POOL_SHARDS", "pool-shard-id": "POOL_SHARD_ID",
}

func endpoint(s string) (string, error) {
	if _, err := httpURL(strings.ReplaceAll(s, "{node}", "node")); err != nil {
		return "", errors.New("it is not a URL such as http://simulator:18080/control/{node}")
	}
	return s, nil
}

// Resolved fills in the defaults that depend on other settings, and checks that the whole makes sense.
func (a Agent) Resolved(hostname string) (Agent, error) {
	pool := a.Mode == AgentPool
	a.GPU.Source.Kind = cmp.Or(a.GPU.Source.Kind, a.CPU.Source.Kind)
	a.GPU.Source.Endpoint = cmp.Or(a.GPU.Source.Endpoint, a.CPU.Source.Endpoint)
	err := cmp.Or(
		a.CPU.Source.resolve("cpu-source", pool), a.CPU.Control.resolve("cpu-control", pool),
		a.GPU.Source.resolve("gpu-source", pool), a.GPU.Control.resolve("gpu-control", pool),
	)
	switch {
	case err != nil:
	case pool:
		err = a.Pool.resolve(hostname)
	case a.Node == "":
		err = errors.New("no node to serve: pass --node, or set NODE_NAME from the pod's spec.nodeName")
	}
	return a, err
}

func (b *Backend) resolve(flag string, pool bool) error {
	switch {
	case b.Kind == BackendHTTP && b.Endpoint == "":
		return fmt.Errorf("%s is http, which needs %s", bothNames(flag), bothNames(flag+"-endpoint"))
	case b.Kind == BackendHost && pool:
		return fmt.Errorf("%s is host, but a pool's nodes are not this host: choose http or none", bothNames(flag))
	case b.Kind != "":
	case !pool:
		b.Kind = BackendHost
	case b.Endpoint != "":
		b.Kind = BackendHTTP
	default:
		b.Kind = BackendNone
	}
	return nil
}

func (p *Pool) resolve(hostname string) (err error) {
	if p.Shard < 0 && p.Shards == 1 {
		p.Shard = 0
	} else if p.Shard < 0 {
		if p.Shard, err = strconv.Atoi(hostname[strings.LastIndex(hostname, "-")+1:]); err != nil {
			return fmt.Errorf("the host name %q ends in no ordinal: run the pool as a StatefulSet, or set %s", hostname, bothNames("pool-shard-id"))
		}
	}
	if p.Shard >= p.Shards {
		return fmt.Errorf("%s is %d, which is not below %s, %d", bothNames("pool-shard-id"), p.Shard, bothNames("pool-shards"), p.Shards)
	}
	return nil
}

func bothNames(flag string) string { return fmt.Sprintf("--%s (%s)", flag, agentVariables[flag]) }
