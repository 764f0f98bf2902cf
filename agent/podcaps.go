package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/agent/internal/host"
	"github.com/tare-k8s/tare/agent/internal/progress"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// podCaps finds the cap that each GPU's pods allow. It keeps nothing on disk: a new process starts from full power.
type podCaps struct {
	opts Options
	host *host.Host
	pods *podWatch
	// changed signals that a pod of the node has changed.
	changed chan struct{}
	// needed is closed when a pod first might be capped. Until then pods are not watched, which takes no rights.
	needed chan struct{}
	need   func()

	holding map[types.NamespacedName]bool
	paces   map[types.UID]power.Pace
	// terms are those under which the paces were timed.
	terms    terms
	caps     map[string]float64
	failures failureLog
}

// terms is what a twin asks of the GPUs: the node's cap, and the slowdown in percent, which is 0 for no caps by pod.
type terms struct {
	node     device.Intent
	slowdown float64
}

func newPodCaps(opts Options, h *host.Host) (c *podCaps, err error) {
	c = &podCaps{opts: opts, host: h, changed: make(chan struct{}, 1), needed: make(chan struct{}), failures: failureLog{log: opts.Log}}
	c.need = sync.OnceFunc(func() { close(c.needed) })
	if c.pods, err = newPodWatch(opts, c.standard); err != nil {
		return nil, err
	}
	wake := func(any) { signal(c.changed) }
	_, err = c.pods.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: wake, DeleteFunc: wake, UpdateFunc: func(_, pod any) { wake(pod) }})
	return c, err
}

// watch runs until ctx ends.
func (c *podCaps) watch(ctx context.Context) {
	select {
	case <-c.needed:
		c.pods.run(ctx)
	case <-ctx.Done():
	}
}

// standard reports whether the pod runs on a GPU and doesn't need full power. One that is shutting down gets it, to save its work in time.
func (c *podCaps) standard(pod *corev1.Pod) bool {
	running := pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
	return c.holding[client.ObjectKeyFromObject(pod)] && running && !kube.Sensitive(pod, c.opts.ProfileLabel)
}

// update hands the host the caps for its next write. If it can't tell who has the GPUs, there are none, and it says why.
func (c *podCaps) update(ctx context.Context, t terms) error {
	if t != c.terms {
		c.terms, c.paces = t, nil
	}
	caps, err := c.decide(ctx)
	if err != nil {
		c.forget()
	}
	if !maps.Equal(caps, c.caps) {
		c.opts.Log.Info("pods' GPU caps", "percent", caps)
	}
	c.caps = caps
	c.host.SetPodCaps(caps)
	return err
}

// forget drops the paces, which hold only while the caps do.
func (c *podCaps) forget() { c.paces = nil }

func (c *podCaps) decide(ctx context.Context) (map[string]float64, error) {
	if c.terms.slowdown == 0 {
		return nil, nil
	}
	gpus, err := heldGPUs(ctx, c.host, c.opts.Config.PodResourcesSocket)
	if err != nil {
		return nil, err
	}
	if len(gpus) == 0 {
		return nil, errors.New("NVML lists no GPU")
	}
	standard, err := c.standardPods(ctx, gpus)
	if err != nil {
		return nil, err
	}
	c.time(ctx, gpus, standard)
	caps := map[string]float64{}
	for _, g := range gpus {
		tenants := make([]power.Tenant, len(g.holders))
		for i, h := range g.holders {
			if pod := standard[h.Pod]; pod != nil {
				tenants[i].Standard = true
				if pace, timed := c.paces[pod.UID]; timed {
					tenants[i].Pace = &pace
				}
			}
		}
		if percent := power.GPUCap(g.Model, c.terms.slowdown, tenants); percent < power.Uncapped {
			caps[g.UUID] = percent
		}
	}
	return caps, nil
}

// standardPods finds the pods on these GPUs that are known to be standard and not paused.
func (c *podCaps) standardPods(ctx context.Context, gpus []heldGPU) (map[types.NamespacedName]*corev1.Pod, error) {
	c.need()
	c.holding = map[types.NamespacedName]bool{}
	for _, g := range gpus {
		for _, h := range g.holders {
			c.holding[h.Pod] = true
		}
	}
	c.pods.refresh(ctx)
	pods, err := c.pods.unpaused()
	byName := map[types.NamespacedName]*corev1.Pod{}
	for _, pod := range pods {
		byName[client.ObjectKeyFromObject(pod)] = pod
	}
	return byName, err
}

// time reads the counters of the pods that have their GPUs to themselves, all at once, and forgets the other pods.
func (c *podCaps) time(ctx context.Context, gpus []heldGPU, standard map[types.NamespacedName]*corev1.Pod) {
	var mu sync.Mutex
	var readers sync.WaitGroup
	var failures []string
	paces := map[types.UID]power.Pace{}
	for name, pod := range standard {
		own := slices.DeleteFunc(slices.Clone(gpus), func(g heldGPU) bool { return !g.heldBy(name) })
		if !progress.Named(pod) || slices.ContainsFunc(own, func(g heldGPU) bool { return len(g.holders) > 1 }) {
			continue
		}
		readers.Go(func() {
			count, err := progress.Read(ctx, pod)
			pace := c.paces[pod.UID].Observed(c.opts.Clock.Now(), count, own[0].Model, c.terms.slowdown)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				pace, failures = c.paces[pod.UID].Missed(), append(failures, name.String()+": "+err.Error())
			}
			paces[pod.UID] = pace
		})
	}
	readers.Wait()
	var failure error
	if len(failures) > 0 {
		failure = errors.New(strings.Join(slices.Sorted(slices.Values(failures)), "; "))
	}
	c.failures.note(ctx, "progress was not read, so the model's default cap holds", failure)
	c.paces = paces
}
