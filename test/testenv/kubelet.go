package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/rules/fit"
)

const (
	// NodeName is the name of the real kubelet's Node.
	NodeName = "real"
	// NodeAddress is on the loopback device of the network namespace that scripts/isolate.sh makes.
	NodeAddress = "10.99.0.1"

	containerdSocket = "/run/tare/containerd.sock"
)

// The folder of the CNI configuration, that of the plugins, and the sandbox's image are filled in.
const containerdConfig = `version = 2
# It would make a folder in this machine's /opt.
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "` + containerdSocket + `"
[plugins."io.containerd.grpc.v1.cri"]
cni.conf_dir = %q
cni.bin_dir = %q
sandbox_image = %q
restrict_oom_score_adj = true
disable_apparmor = true
`

const cniConfig = `{"cniVersion": "0.3.1", "name": "lo", "plugins": [{"type": "loopback"}]}`

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: ` + NodeAddress + `
containerRuntimeEndpoint: unix://` + containerdSocket + `
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
# These keep it from changing the machine.
protectKernelDefaults: true
makeIPTablesUtilChains: false
oomScoreAdj: 0
maxOpenFiles: 0
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
# However full the disk is, the image and the pods must stay.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}
`

const scrapeConfig = `scrape_configs:
- job_name: kubelet
  scrape_interval: 3s
  scheme: https
  tls_config: {insecure_skip_verify: true}
  metrics_path: /metrics/cadvisor
  static_configs: [{targets: ["` + NodeAddress + `:10250"], labels: {node: ` + NodeName + `}}]
`

// RealCluster starts a FullCluster whose one node is a real kubelet with containerd, and a Prometheus that scrapes
// its cAdvisor. Pods need LoadImage and the host's network. They end with the test process, so a process gets one cluster.
func RealCluster(t testing.TB) (*Kube, *Prom) {
	t.Helper()
	if os.Getenv("TARE_TEST_ISOLATED") == "" {
		t.Fatal("a real kubelet runs only under scripts/isolate.sh: use make test-e2e")
	}
	k := FullCluster(t)
	k.showLogs(t, "containerd", "kubelet")
	for _, step := range []func(context.Context) error{k.configureNode, k.startContainerd, k.startKubelet} {
		must(t, step(t.Context()))
	}
	return k, Prometheus(t, "--config.file="+filepath.Join(k.dir, "prometheus.yaml"))
}

func (k *Kube) configureNode(context.Context) error {
	plugins := "/usr/lib/cni"
	if _, err := os.Stat(filepath.Join(plugins, "loopback")); err != nil {
		plugins = "/opt/cni/bin"
	}
	networks := filepath.Join(k.dir, "cni")
	err := os.Mkdir(networks, 0o700)
	for name, text := range map[string]string{
		"containerd.toml": fmt.Sprintf(containerdConfig, networks, plugins, LoadImage),
		"cni/lo.conflist": cniConfig,
		"kubelet.yaml":    kubeletConfig,
		"prometheus.yaml": scrapeConfig,
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(k.dir, name), []byte(text), 0o600))
	}
	return err
}

func (k *Kube) startContainerd(ctx context.Context) error {
	program, err := exec.LookPath("containerd")
	if err != nil {
		return fmt.Errorf("containerd is missing, run make test-e2e: %w", err)
	}
	containerd, err := startProgram(k.dir, program, "--config=containerd.toml")
	if err != nil {
		return err
	}
	k.services = append(k.services, containerd)
	image, err := writeImage(k.dir)
	if err != nil {
		return err
	}
	if err := containerd.await(ctx, func(ctx context.Context) error { return ctr(ctx, "version") }); err != nil {
		return err
	}
	return ctr(ctx, "images", "import", image)
}

func ctr(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, "ctr", append([]string{"--address", containerdSocket, "--namespace", "k8s.io"}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func (k *Kube) startKubelet(ctx context.Context) error {
	kubelet, err := k.start(k.dir, "kubelet", "--config=kubelet.yaml", "--kubeconfig="+k.Kubeconfig,
		"--hostname-override="+NodeName, "--node-ip="+NodeAddress,
		// These are cAdvisor's. Without the socket, its series would not name their containers.
		"--containerd="+containerdSocket, "--housekeeping-interval=3s")
	if err != nil {
		return err
	}
	return kubelet.await(ctx, func(ctx context.Context) error {
		var node corev1.Node
		if err := k.Client.Get(ctx, client.ObjectKey{Name: NodeName}, &node); err != nil {
			return err
		}
		if !fit.Schedulable(&node) {
			return fmt.Errorf("the node is not Ready: %v", node.Status.Conditions)
		}
		return nil
	})
}
