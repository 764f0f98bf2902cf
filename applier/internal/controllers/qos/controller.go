// Package qos gives pods the levels of the time-based policies in a ConfigMap, and their own ones back.
// A pod's level follows from the policies, the time and its annotations, so a missed moment costs nothing.
package qos

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/qos"
)

// A window's edge may touch thousands of pods. Their writes have a budget of their own, so that no resize waits behind them.
const (
	writesPerSecond = 200
	writers         = 8
	writeTimeout    = 15 * time.Second
)

// Controller sets the levels of pods. Switched off, it reads no ConfigMap, and only restores.
type Controller struct {
	Client  client.Reader
	Core    corev1client.CoreV1Interface
	Cluster *live.Cluster
	Journal *journal.Journal
	Config  *config.Config
	// Namespace is Tare's own.
	Namespace string
	Clock     clock.PassiveClock
	Log       *slog.Logger
	Metrics   prometheus.Registerer

	writer client.Writer
	pods   *loop.Loop
	// policies is nil until the ConfigMap has been read.
	policies atomic.Pointer[qos.Config]
	denied   sync.Once
}

// Register fails if Tare may not read the ConfigMap.
func (c *Controller) Register(ctx context.Context, m *loop.Manager) (err error) {
	access := rest.CopyConfig(m.GetConfig())
	access.QPS, access.Burst, access.RateLimiter = writesPerSecond, writesPerSecond, nil
	if c.writer, err = client.New(access, client.Options{HTTPClient: m.GetHTTPClient(), Mapper: m.GetRESTMapper()}); err != nil {
		return err
	}
	c.pods = &loop.Loop{Name: typeLevel, Reconcile: c.Reconcile, Workers: writers, ForPod: func(pod *corev1.Pod) (loop.Key, bool) {
		return client.ObjectKeyFromObject(pod), c.plan(context.Background(), pod).needed()
	}}
	if !c.Config.QoS.Enabled {
		c.policies.Store(&qos.Config{})
		return m.AddLoop(c.pods)
	}
	source, err := newConfigMap(ctx, c)
	if err != nil {
		return err
	}
	s := &schedule{Controller: c, source: source, metrics: newMetrics(c.Metrics)}
	return errors.Join(m.AddLoop(c.pods), m.AddLoop(&loop.Loop{Name: typeWindow, Reconcile: s.check, Watch: source.watch}))
}

// plan reads only the cache.
func (c *Controller) plan(ctx context.Context, pod *corev1.Pod) change {
	policies, from := c.policies.Load(), qos.StateOf(pod.Annotations)
	// Switched off, Tare leaves alone an original that something else recorded.
	if policies == nil || !kube.Active(pod) && !from.Borrowed || !c.Config.QoS.Enabled && from.Mark == (qos.Mark{}) {
		return change{from, from}
	}
	var nodeLabels labels.Labels
	if policies.ByNode() && pod.Spec.NodeName != "" {
		var node corev1.Node
		if c.Client.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node) == nil {
			nodeLabels = labels.Set(node.Labels)
		}
	}
	return change{from, from.Under(policies.Match(pod.Labels, nodeLabels, c.Clock.Now()), c.Config.QoS.Numbers)}
}

// Reconcile gives one pod its level. A write that fails is in the journal, and is tried again without a back-off.
func (c *Controller) Reconcile(ctx context.Context, key loop.Key) (time.Duration, error) {
	pass := journal.Pass{Loop: typeLevel, Key: key}
	var pod corev1.Pod
	var next change
	err := c.Client.Get(ctx, key, &pod)
	if err == nil {
		next = c.plan(ctx, &pod)
	}
	if !next.needed() || c.Cluster.PausedIn(ctx, pod.Namespace) {
		c.Journal.RecordPass(pass)
		return 0, client.IgnoreNotFound(err)
	}
	writing, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	released := model.CodeQoSExpired
	if !c.Config.QoS.Enabled {
		released = model.CodeQoSOff
	}
	switch err = next.write(writing, c.writer, &pod); {
	case optimistic.Overtaken(err):
		// The newer version's event brings the pod back here.
		return 0, nil
	case apierrors.IsForbidden(err) && !c.Config.QoS.Enabled:
		c.denied.Do(func() {
			c.Log.Warn("time-based QoS is off, but Tare may not restore the levels that it set: allow it to patch pods, or run `tare revert`", "error", err)
		})
		return 0, nil
	}
	c.Journal.RecordPass(pass, next.action(c.Cluster.Identify(writing, &pod), released, err))
	if err != nil {
		return qos.DefaultCheckInterval, nil
	}
	return 0, nil
}
