package extender

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	"k8s.io/utils/ptr"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/placement"
	"github.com/tare-k8s/tare/internal/rules/power"
)

const (
	// mostBytes holds the largest pod that etcd stores, and 5,000 of the longest names.
	mostBytes = 4 << 20
	mostNodes = 20_000
	// mostUID is twice the length of the API server's.
	mostUID = 72
)

// query is a checked request of any verb.
type query struct {
	// pod has only its name, UID, labels, workload class, controller's kind, scheduler, priority and preemption policy.
	pod     *corev1.Pod
	demand  power.Demand
	nodes   []string
	victims map[string]*extenderv1.MetaVictims
	// shape is equal for pods that the scheduler finds the same nodes for. It is empty if that can't be told.
	shape string
	// attempt is the pod's resourceVersion, which the requests of one scheduling attempt share.
	attempt string

	// These are set by classify.
	paused, governed, fullPower bool
}

// message is the part of the scheduler's arguments that is read. In a whole Pod, each `{}` of a list would take hundreds of bytes.
type message struct {
	Pod *struct {
		Metadata struct {
			Namespace, Name, ResourceVersion string
			UID                              types.UID
			Labels, Annotations              map[string]string
			OwnerReferences                  []struct {
				Kind       string
				Controller *bool
			}
		}
		Spec struct {
			constraints
			SchedulerName    string
			Priority         *int32
			PreemptionPolicy *corev1.PreemptionPolicy
			Containers       []struct {
				Resources struct{ Requests map[string]string }
			}
		}
	}
	NodeNames             *[]string
	NodeNameToMetaVictims map[string]*extenderv1.MetaVictims
}

func parse(verb string, body []byte) (*query, error) {
	var m message
	if err := json.Unmarshal(body, &m); err != nil {
		return nil, fmt.Errorf("the body is not the scheduler's JSON: %w", err)
	}
	if m.Pod == nil {
		return nil, errors.New("the request has no Pod")
	}
	meta := &m.Pod.Metadata
	if len(validation.IsDNS1123Label(meta.Namespace)) > 0 || len(validation.IsDNS1123Subdomain(meta.Name)) > 0 || meta.UID == "" || len(meta.UID) > mostUID {
		return nil, errors.New("the Pod needs a valid namespace, name and uid")
	}
	q := &query{pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, Labels: meta.Labels}}}
	if q.demand.Performance = meta.Annotations[model.KeyWorkloadClass] == string(model.ProfilePerformance); q.demand.Performance {
		metav1.SetMetaDataAnnotation(&q.pod.ObjectMeta, model.KeyWorkloadClass, string(model.ProfilePerformance))
	}
	for _, owner := range meta.OwnerReferences {
		if ptr.Deref(owner.Controller, false) {
			q.pod.OwnerReferences = []metav1.OwnerReference{{Kind: owner.Kind, Controller: owner.Controller}}
		}
	}
	for _, c := range m.Pod.Spec.Containers {
		addRequests(&q.demand, c.Resources.Requests)
	}
	q.pod.Spec.SchedulerName, q.pod.Spec.Priority, q.pod.Spec.PreemptionPolicy = m.Pod.Spec.SchedulerName, m.Pod.Spec.Priority, m.Pod.Spec.PreemptionPolicy
	q.shape, q.attempt = m.Pod.Spec.shape(q.demand), meta.ResourceVersion
	switch {
	case verb == verbPreempt && m.NodeNameToMetaVictims != nil:
		q.victims = m.NodeNameToMetaVictims
	case verb != verbPreempt && m.NodeNames != nil:
		q.nodes = *m.NodeNames
	default:
		return nil, errors.New("the request has no node names: set nodeCacheCapable: true in the scheduler's configuration")
	}
	if n := len(q.nodes) + len(q.victims); n > mostNodes {
		return nil, fmt.Errorf("the request has %d nodes, and the limit is %d", n, mostNodes)
	}
	for _, victims := range q.victims {
		if victims == nil || slices.Contains(victims.Pods, nil) {
			return nil, errors.New("the request has a victim that is null")
		}
	}
	return q, nil
}

// addRequests skips what it can't read, as requests only refine a score.
func addRequests(d *power.Demand, requests map[string]string) {
	for name, text := range requests {
		switch amount, err := config.ParseQuantity(text); {
		case err != nil || amount.Sign() < 0:
		case name == string(corev1.ResourceCPU):
			d.Cores += amount.AsApproximateFloat64()
		case name == string(corev1.ResourceMemory):
			d.Gibibytes += amount.AsApproximateFloat64() / gibibyte
		case strings.HasSuffix(name, "/gpu") || name == "gpu.intel.com/i915":
			d.GPUs += amount.AsApproximateFloat64()
		}
	}
}

// classify finds what applies to the pod. A pause stops changes and not limits, so the policies and the power filter stay.
func (c *Controller) classify(ctx context.Context, q *query) {
	q.paused = c.Paused(ctx, q.pod.Namespace)
	q.governed = !placement.OfDaemonSet(q.pod) && c.index.governed(q.pod)
	q.fullPower = c.Config.Power.Enabled && placement.AsksPerformance(q.pod)
}
