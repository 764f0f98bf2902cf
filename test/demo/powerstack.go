package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/powersim"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	managedKey = "joulie.io/managed"
	managed    = managedKey + "=true"
	powerTaint = "sim.tare.sh/power"
	// The default policy plans the second half of equal nodes, by name, as eco.
	freeNode, busyNode = "power-3", "power-4"
)

var (
	powerNodeNames = []string{"power-1", "power-2", freeNode, busyNode}
	powerPool      = pool{name: "power", machine: machine{cores: int64(powersim.MadeUp().Server.Cores), gibibytes: 256}}
)

// powerNodes take part in the partition, and run none of the sized pods: an eco cap would stop their CPU shrinks.
type powerNodes struct {
	stopKubelets func()
	simulator    *httptest.Server
	agent        *testenv.Service
	agentAddress string
	pod          *corev1.Pod
	// first is the nodes before Tare has planned anything.
	first stage
}

// startPower adds the nodes, a performance pod on one of them, their simulated hardware and the agent.
func (s *stack) startPower(ctx context.Context) error {
	step("Adding %d nodes with simulated watts, a performance pod on %s, and `tare agent`", len(powerNodeNames), busyNode)
	if err := s.kube.InstallCRDs(); err != nil {
		return err
	}
	hardware, server := powersim.NewSimulator(), powersim.MadeUp().Server
	var nodes []sim.Node
	for i, name := range powerNodeNames {
		hardware.Set(name, powersim.Node{Server: server}, powersim.Load{CPU: 0.9})
		nodes = append(nodes, sim.Node{
			Name: name, Allocatable: powerPool.resources(), Address: fmt.Sprintf("127.2.0.%d", i+1),
			Labels: labels.Merge(powerPool.labels(), labels.Set{managedKey: "true", capacityKey: capacityOf[name]}),
			Taints: []corev1.Taint{{Key: powerTaint, Effect: corev1.TaintEffectNoSchedule}},
		})
	}
	kubelets, err := sim.NewKubelets(ctx, s.kube.Config, nodes)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	kubeletCtx, cancel := context.WithCancel(ctx)
	running.Go(func() {
		if err := kubelets.Run(kubeletCtx); kubeletCtx.Err() == nil {
			step("The power nodes' kubelets failed: %v", err)
		}
	})
	p := &powerNodes{
		stopKubelets: func() { cancel(); running.Wait() }, simulator: httptest.NewServer(hardware),
		pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: metav1.NamespaceDefault, Name: "training",
				Annotations: map[string]string{model.KeyWorkloadClass: string(model.ProfilePerformance), model.KeyMode: string(model.ModeOff)},
			},
			Spec: corev1.PodSpec{
				NodeName: busyNode, RestartPolicy: corev1.RestartPolicyNever,
				Containers: []corev1.Container{{Name: "app", Image: sim.Image}},
			},
		},
	}
	s.power = p
	if err := s.create(ctx, p.pod); err != nil {
		return err
	}
	if err := p.startAgent(s.binary, s.dir, s.kube.Kubeconfig); err != nil {
		return err
	}
	p.first, err = s.awaitStage(ctx, "AT FIRST", stage.measured)
	return err
}

// startAgent uses only the http back ends, and an empty folder for /sys, so that this machine's hardware is never touched.
func (p *powerNodes) startAgent(binary, dir, kubeconfig string) (err error) {
	if p.agentAddress, err = testenv.LoopbackAddress(); err != nil {
		return err
	}
	sysRoot := filepath.Join(dir, "sys")
	if err := os.Mkdir(sysRoot, 0o700); err != nil {
		return err
	}
	control := p.simulator.URL + "/control/{node}"
	p.agent, err = testenv.StartCommand(binary, dir, []string{
		"AGENT_MODE=pool", "POOL_NODE_SELECTOR=" + managed, "POOL_SHARD_ID=0", "RECONCILE_INTERVAL=1s", "METRICS_ADDR=" + p.agentAddress,
		"TELEMETRY_CPU_SOURCE=http", "TELEMETRY_CPU_HTTP_ENDPOINT=" + p.simulator.URL + "/telemetry/{node}",
		"TELEMETRY_CPU_CONTROL=http", "TELEMETRY_CPU_CONTROL_HTTP_ENDPOINT=" + control,
		"TELEMETRY_GPU_CONTROL=http", "TELEMETRY_GPU_CONTROL_HTTP_ENDPOINT=" + control,
	}, "agent", "--kubeconfig", kubeconfig, "--sys-root", sysRoot, "--state-dir", filepath.Join(dir, "agent"))
	return err
}

func (p *powerNodes) stop() {
	p.agent.Close()
	p.simulator.Close()
	p.stopKubelets()
}
