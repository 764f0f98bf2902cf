package collector_test

import (
	"fmt"
	"math/bits"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestEachGPUCountsOnceInEveryFormOfLabels(t *testing.T) {
	h := last(20 * time.Minute)
	dcgm := func(metric, labels string, v float64) []testenv.Series {
		return []testenv.Series{
			h.gauge(metric, labels, v), h.gauge("DCGM_FI_DEV_FB_USED", labels, 1000), h.gauge("DCGM_FI_DEV_FB_FREE", labels, 3000),
			h.gauge("DCGM_FI_DEV_POWER_USAGE", labels, 70),
		}
	}
	agent := func(labels string, v float64) []testenv.Series {
		labels = "job=agent namespace=tare pod=tare-agent-x7k2p model=T4 " + labels
		return []testenv.Series{
			h.gauge("tare_agent_gpu_utilisation_ratio", labels, v), h.gauge("tare_agent_gpu_memory_used_bytes", labels, 1000*mib),
			h.gauge("tare_agent_gpu_memory_total_bytes", labels, 4000*mib), h.gauge("tare_agent_gpu_power_watts", labels, 70),
		}
	}
	const util, engine = "DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_PROF_GR_ENGINE_ACTIVE"
	const exporter = " namespace=gpu-operator pod=nvidia-dcgm-exporter-abcde"
	const slice = "job=plain UUID=mig modelName=A100 GPU_I_ID=1 GPU_I_PROFILE=3g.20gb namespace=shop pod=sliced"
	prom := prometheus(t,
		dcgm(util, "job=plain UUID=a namespace=shop pod=plain", 50), dcgm(engine, "job=plain UUID=a namespace=shop pod=plain", 0.9)[:1],
		dcgm(util, "job=chart UUID=a exported_namespace=shop exported_pod=plain"+exporter, 50), agent("uuid=a exported_namespace=shop exported_pod=plain", 0.5),
		dcgm(util, "job=chart UUID=b exported_namespace=shop exported_pod=exported"+exporter, 0),
		dcgm(util, "job=old UUID=c pod_namespace=shop pod_name=old"+exporter, 20),
		dcgm(util, "job=chart UUID=d"+exporter, 0), dcgm(util, "job=honouring UUID=e"+exporter, 0), agent("uuid=f", 0),
		dcgm(util, "job=plain UUID=g vgpu=0 namespace=shop pod=sharing", 10), dcgm(util, "job=plain UUID=g vgpu=1 namespace=other pod=neighbour", 0),
		agent("uuid=h exported_namespace=shop exported_pod=first", 0.3), agent("uuid=h exported_namespace=shop exported_pod=second", 0.3),
		dcgm(engine, slice, 0.4), dcgm(util, slice, 100)[:1], agent("uuid=mig exported_namespace=shop exported_pod=sliced", 0),
		dcgm(util, "job=plain UUID=i namespace=shop pod=blank", 2147483632),
		agent("uuid=j job=honouring pod=tare-agent-gpu-x7k2p", 0), dcgm(util, "job=plain UUID=j", 0),
		dcgm(engine, "job=plain UUID=k modelName=A30 model=llama GPU_I_ID=1 GPU_I_PROFILE=2g.12gb namespace=shop pod=labelled", 0.4),
		[]testenv.Series{h.owned("pod", "pod=plain", "StatefulSet/model")},
	)
	r := newRig(prom.URL)
	r.GPUsOnly, r.Collector.Namespaces = true, []string{"shop"}
	var got []string
	for _, g := range gather(r.once(t).sink, func(b model.Batch) []model.GPUHour { return b.GPUHours }) {
		got = append(got, fmt.Sprintf("%s %s %s: %.2f at %.1f, %d busy", g.Device, g.Pod, g.Workload.Name, g.Share, g.Utilisation, bits.OnesCount64(g.Busy)))
		equal(t, g.Device, []any{bits.OnesCount64(g.Minutes), g.Watts, g.PeakMemory, g.Memory}, []any{20, 70.0, model.Amount(1000 * mib), model.Amount(4000 * mib)})
	}
	equal(t, "the devices", slices.Sorted(slices.Values(got)), []string{
		"a plain model: 1.00 at 0.5, 20 busy", "b exported : 1.00 at 0.0, 0 busy", "c old : 1.00 at 0.2, 20 busy",
		"d  : 1.00 at 0.0, 0 busy", "e  : 1.00 at 0.0, 0 busy", "f  : 1.00 at 0.0, 0 busy", "g sharing : 0.50 at 0.1, 20 busy",
		"h first : 0.50 at 0.3, 20 busy", "h second : 0.50 at 0.3, 20 busy", "j  : 1.00 at 0.0, 0 busy",
		"k/1/2g.12gb labelled : 0.50 at 0.4, 20 busy", "mig/1/3g.20gb sliced : 0.43 at 0.4, 20 busy",
	})
}

func TestAClusterWithoutGPUsPaysOneQueryForThem(t *testing.T) {
	asked := 0
	r := newRig(proxy(t, prometheus(t, last(time.Hour).pod("pod=web", "StatefulSet/web")).URL, func(_ http.ResponseWriter, _ *http.Request, form url.Values) bool {
		if strings.Contains(form.Get("query"), "GPU_I_ID") {
			asked++
		}
		return false
	})).once(t)
	equal(t, "queries", asked, len(r.batches))
	equal(t, "the node of the usage", r.batches[0].Series[0].Node, "n1")
}
