//go:build cgo && linux

package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/checkout"
	"github.com/tare-k8s/tare/test/testenv"
)

// gpuWorld is a node with the stand-in library's four GPUs of 400 W, set to 350 W, and a kubelet on a temporary socket.
type gpuWorld struct {
	*world
	podresources.UnimplementedPodResourcesListerServer
	kubelet   *grpc.Server
	namespace *corev1.Namespace

	mu   sync.Mutex
	held []*podresources.PodResources
}

func newGPUWorld(t *testing.T, library string) *gpuWorld {
	w := &gpuWorld{world: newWorld(t), kubelet: grpc.NewServer(), namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "gpus-"}}}
	w.config.Node = strings.ReplaceAll(w.config.Node, "_", "-")
	w.nvml, w.config.GPU.Source.Kind, w.config.GPU.Control.Kind = library, config.BackendHost, config.BackendHost
	w.put("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de")
	w.put("sys/bus/pci/devices/0000:01:00.0/class", "0x030200")
	for i := range 4 {
		t.Setenv(fmt.Sprint("FAKE_NVML_LIMIT_", i), "350000")
	}
	w.must(w.kube.Client.Create(t.Context(), w.namespace))

	// The path of a socket must be short, which that of t.TempDir may not be.
	dir, err := os.MkdirTemp("", "kubelet")
	w.must(err)
	t.Cleanup(func() { w.must(os.RemoveAll(dir)) })
	w.config.PodResourcesSocket = filepath.Join(dir, "kubelet.sock")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", w.config.PodResourcesSocket)
	w.must(err)
	podresources.RegisterPodResourcesListerServer(w.kubelet, w)
	go func() { _ = w.kubelet.Serve(listener) }()
	t.Cleanup(w.kubelet.Stop)
	return w
}

func (w *gpuWorld) List(context.Context, *podresources.ListPodResourcesRequest) (*podresources.ListPodResourcesResponse, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return &podresources.ListPodResourcesResponse{PodResources: slices.Clone(w.held)}, nil
}

// hold has the kubelet give devices to a pod.
func (w *gpuWorld) hold(name string, ids ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = append(w.held, &podresources.PodResources{Namespace: w.namespace.Name, Name: name, Containers: []*podresources.ContainerResources{{
		Name: "app", Devices: []*podresources.ContainerDevices{
			{ResourceName: "nvidia.com/gpu", DeviceIds: ids},
			{ResourceName: "rdma/hca", DeviceIds: []string{"0"}},
			{ResourceName: "nvidia.com/hostdev", DeviceIds: []string{"0000:3b:00.2"}},
		},
	}}})
}

func (w *gpuWorld) start(name string, annotations map[string]string, ids ...string) *corev1.Pod {
	w.hold(name, ids...)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace.Name, Name: name, Annotations: annotations},
		Spec:       corev1.PodSpec{NodeName: w.config.Node, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	w.must(w.kube.Client.Create(w.Context(), pod))
	pod.Status.PodIP = "127.0.0.1"
	w.setPhase(pod, corev1.PodRunning)
	return pod
}

func (w *gpuWorld) setPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	pod.Status.Phase = phase
	w.must(w.kube.Client.Status().Update(w.Context(), pod))
}

func (w *gpuWorld) podCapsTwin() *v1alpha1.NodeTwin {
	twin := w.createTwin(w.config.Node)
	w.patch(twin, `{"spec":{"profile":"performance","cpu":null,"policy":{"name":"pod-caps-v1"},"gpu":{"powerCap":null,"podCaps":{"maxSlowdownPct":5}}}}`)
	return twin
}

// reports waits for the limits that the agent has read back from the GPUs.
func (w *gpuWorld) reports(twin *v1alpha1.NodeTwin, want string) {
	w.Helper()
	testenv.Eventually(w.T, "the twin to report "+want, func() bool {
		return w.results(twin) != "" && strings.Contains(twin.Status.ControlStatus.GPU.Message, want)
	})
}

// watching is an agent whose passes the test makes, once it has read the node's pods. It is never stopped, as in a crash.
func (w *gpuWorld) watching() *Agent {
	a := w.agent()
	var watcher sync.WaitGroup
	w.Cleanup(watcher.Wait)
	watcher.Go(func() { a.podCaps.watch(w.Context()) })
	a.podCaps.need()
	testenv.Eventually(w.T, "the pods to be read", a.podCaps.pods.informer.HasSynced)
	return a
}

// series lists a gauge as "uuid pod/container value".
func (w *gpuWorld) series(name string) (lines []string) {
	families, err := w.registry.Gather()
	w.must(err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			labels := map[string]string{}
			for _, pair := range m.GetLabel() {
				labels[pair.GetName()] = pair.GetValue()
			}
			if family.GetName() == name && labels["model"] == "NVIDIA H100 NVL" && (labels["namespace"] == w.namespace.Name) == (labels["pod"] != "") {
				lines = append(lines, fmt.Sprintf("%s %s/%s %.12g", labels["uuid"], labels["pod"], labels["container"], m.GetGauge().GetValue()))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func (w *gpuWorld) wantSeries(name string, want ...string) {
	w.Helper()
	if diff := cmp.Diff(want, w.series("tare_agent_gpu_"+name)); diff != "" {
		w.Errorf("%s:\n%s", name, diff)
	}
}

// TestGPUs goes through the real binding. The library is named by its full path, so a real driver is never loaded.
func TestGPUs(t *testing.T) {
	checkout.Depend()
	library := filepath.Join(t.TempDir(), "nvml.so")
	if out, err := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "-Wl,-z,nodelete", "-o", library, "internal/host/testdata/nvml.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	run := func(name string, test func(w *gpuWorld)) {
		t.Run(name, func(t *testing.T) { test(newGPUWorld(t, library)) })
	}
	performance := map[string]string{model.KeyWorkloadClass: "performance"}

	run("readings by pod need no caps", func(w *gpuWorld) {
		w.config.CPU.Control.Kind, w.config.GPU.Control.Kind = config.BackendNone, config.BackendNone
		w.hold("a", "GPU-1::0", "GPU-1::1")
		w.hold("b", "GPU-1::2")
		w.hold("gke", "nvidia1/vgpu0")
		w.hold("mig", "MIG-30")
		a := w.agent()
		a.pass(w.Context(), true)
		w.wantSeries("utilisation_ratio", "GPU-0 / 0", "GPU-1 a/app 0.1", "GPU-1 b/app 0.1", "GPU-2 gke/app 0.2")
		w.wantSeries("memory_used_bytes", "GPU-0 / 0", "GPU-1 a/app 1073741824", "GPU-1 b/app 1073741824", "GPU-2 gke/app 2147483648", "GPU-3 mig/app 3221225472")

		// Any GPU may be the unknown one, so none shows as free.
		w.hold("odd", "GPU-9")
		w.Setenv("FAKE_NVML_FAIL_1", "15")
		a.pass(w.Context(), true)
		w.wantSeries("power_watts", "GPU-2 gke/app 150", "GPU-3 mig/app 150")
		w.wantSeries("memory_total_bytes", "GPU-2 gke/app 100931731456", "GPU-3 mig/app 100931731456")

		w.kubelet.Stop()
		a.pass(w.Context(), true)
		w.wantSeries("power_watts")
	})

	run("caps follow the pods at once", func(w *gpuWorld) {
		twin := w.podCapsTwin()
		stop := w.run()
		first := w.start("first", nil, "GPU-0", "GPU-1::0")
		w.reports(twin, "2 devices at 340 W; 2 devices at 350 W")
		w.start("urgent", performance, "GPU-1::1")
		w.reports(twin, "GPU-0 at 340 W; 3 devices at 350 W")
		w.setPhase(first, corev1.PodSucceeded)
		w.reports(twin, "4 devices at 350 W")

		w.start("second", nil, "GPU-2")
		w.patch(twin, `{"spec":{"gpu":{"powerCap":{"capWattsPerGpu":345}}}}`)
		w.reports(twin, "3 devices at 345 W; GPU-2 at 340 W")
		w.patch(twin, `{"spec":{"gpu":{"powerCap":{"capWattsPerGpu":300}}}}`)
		w.reports(twin, "4 devices at 300 W")
		stop()
		w.reports(twin, "the agent has stopped")
	})

	run("caps are lifted after a crash and in doubt", func(w *gpuWorld) {
		twin := w.podCapsTwin()
		pod := w.start("first", nil, "GPU-0")
		w.hold("unknown", "GPU-2")
		w.watching().pass(w.Context(), true)
		w.reports(twin, "GPU-0 at 340 W; 3 devices at 350 W")

		w.setPhase(pod, corev1.PodFailed)
		w.start("second", nil, "GPU-1")
		a := w.watching()
		after := func(want string) {
			w.Helper()
			w.clock.Step(w.config.Interval)
			a.pass(w.Context(), true)
			w.reports(twin, want)
		}
		after("3 devices at 350 W; GPU-1 at 340 W")
		w.patch(w.namespace, `{"metadata":{"annotations":{"tare.sh/paused":"true"}}}`)
		after("4 devices at 350 W")
		w.patch(w.namespace, `{"metadata":{"annotations":null}}`)
		after("GPU-1 at 340 W")
		w.kubelet.Stop()
		after("4 devices at 350 W; no pod's GPU is capped: ask the kubelet")
	})

	run("a counter sets the cap", func(w *gpuWorld) {
		var steps atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprintln(out, "steps_total", steps.Load()) }))
		defer server.Close()
		at, err := url.Parse(server.URL)
		w.must(err)
		twin := w.podCapsTwin()
		w.start("train", map[string]string{model.KeyProgressMetric: "steps_total", model.KeyProgressPort: at.Port()}, "GPU-0")
		a := w.watching()
		for _, minute := range []struct {
			steps int64
			watts int
		}{{0, 350}, {300, 350}, {600, 340}, {600, 320}, {590, 300}, {560, 320}, {590, 320}} {
			steps.Add(minute.steps)
			w.clock.Step(time.Minute)
			a.pass(w.Context(), true)
			w.reports(twin, fmt.Sprint("at ", minute.watts, " W"))
			if capped := strings.HasPrefix(twin.Status.ControlStatus.GPU.Message, "GPU-0"); capped != (minute.watts < 350) {
				w.Fatalf("after %+v: %s", minute, twin.Status.ControlStatus.GPU.Message)
			}
		}
	})
}
