package sim

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
)

const (
	kubeletWorkers = 4
	retryInterval  = 250 * time.Millisecond
)

// Kubelets acts as the kubelet of some nodes: it reports their pods as running, follows resizes and finishes
// deletions. It ignores pods on other nodes, so tests with different node names can share an API server.
type Kubelets struct {
	core   corev1client.CoreV1Interface
	ledger *ledger
	// adopting is true if any node may yet become one of theirs.
	adopting  bool
	backdated atomic.Pointer[time.Time]
}

// NewKubelets registers the nodes as Ready. Nothing happens to pods until Run.
func NewKubelets(ctx context.Context, config *rest.Config, nodes []Node) (*Kubelets, error) {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	for i := range nodes {
		if _, err := core.Nodes().Create(ctx, nodes[i].object(i), metav1.CreateOptions{}); err != nil {
			return nil, fmt.Errorf("register node %s: %w", nodes[i].Name, err)
		}
	}
	return &Kubelets{core: core, ledger: newLedger(nodes)}, nil
}

// Backdate makes pods that start from now on claim to have run since t. The zero time ends that.
func (k *Kubelets) Backdate(t time.Time) { k.backdated.Store(&t) }

// Run works until the context ends. It fails if the API server finds a status invalid, and retries any other error.
func (k *Kubelets) Run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	queue := workqueue.NewTypedDelayingQueue[string]()
	enqueue := func(object any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
			queue.Add(key)
		}
	}
	pods, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(k.core.RESTClient(), "pods", metav1.NamespaceAll, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: enqueue, UpdateFunc: func(_, pod any) { enqueue(pod) }, DeleteFunc: enqueue,
		},
	})

	var workers sync.WaitGroup
	for range kubeletWorkers {
		workers.Go(func() {
			for key, closed := queue.Get(); !closed; key, closed = queue.Get() {
				again, err := k.sync(ctx, pods, key)
				if apierrors.IsInvalid(err) {
					fail(fmt.Errorf("simulated kubelet, pod %s: %w", key, err))
				}
				if again || client.IgnoreNotFound(err) != nil {
					queue.AddAfter(key, retryInterval)
				}
				queue.Done(key)
			}
		})
	}
	informer.RunWithContext(ctx)
	queue.ShutDown()
	workers.Wait()
	return context.Cause(ctx)
}

const adoptInterval = 200 * time.Millisecond

// RunAdopting is Run in a cluster whose nodes an autoscaler makes. It also becomes the kubelet of each node that has none.
func (k *Kubelets) RunAdopting(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	k.adopting = true
	go wait.UntilWithContext(ctx, k.adopt, adoptInterval)
	return k.Run(ctx)
}

// adopt reports the new nodes as Ready, with the room that their maker gave them. What fails is tried again in the next turn.
func (k *Kubelets) adopt(ctx context.Context) {
	nodes, err := k.core.Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return
	}
	for i := range nodes.Items {
		if node := &nodes.Items[i]; len(node.Status.Conditions) == 0 {
			nth := k.ledger.add(node.Name, kube.Resources(node.Status.Allocatable))
			node.Status = (&Node{Allocatable: node.Status.Allocatable}).object(nth).Status
			node.Status.Phase = corev1.NodeRunning
			_, _ = k.core.Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
		}
	}
}

// sync brings one pod's status up to date, and reports whether it is waiting for room or for its node to be adopted.
func (k *Kubelets) sync(ctx context.Context, pods cache.Store, key string) (again bool, err error) {
	object, _, err := pods.GetByKey(key)
	if err != nil {
		return false, err
	}
	pod, exists := object.(*corev1.Pod)
	if !exists || !k.ledger.has(pod.Spec.NodeName) {
		k.ledger.release(key)
		return k.adopting && exists && pod.Spec.NodeName != "", nil
	}
	if pod.DeletionTimestamp != nil {
		k.ledger.release(key)
		return false, k.core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	}
	if kube.Finished(pod) {
		k.ledger.release(key)
		return false, nil
	}

	next := pod.DeepCopy()
	if pod.Status.Phase != corev1.PodRunning {
		StartPod(next, cmp.Or(ptr.Deref(k.backdated.Load(), time.Time{}), time.Now()))
	}
	pending := k.ledger.admit(key, next)
	followSpec(next, pending, time.Now())
	if !equality.Semantic.DeepEqual(pod.Status, next.Status) {
		_, err = k.core.Pods(pod.Namespace).UpdateStatus(ctx, next, metav1.UpdateOptions{})
	}
	return pending == corev1.PodReasonDeferred, err
}
