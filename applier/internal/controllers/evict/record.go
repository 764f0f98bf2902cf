package evict

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/eviction"
)

const (
	// patience is how long a node waits for a replacement before it turns to other workloads.
	patience = 10 * time.Minute
	// underWay is how long after its record an eviction may still arrive, and show in the cache.
	underWay = 2 * requestTimeout
)

// recordV1 is one eviction, in version 1 of the ledger. Another format would need another key.
type recordV1 struct {
	At       time.Time  `json:"at"`
	Node     string     `json:"node"`
	Workload workloadV1 `json:"workload"`
	UID      types.UID  `json:"uid"`
	// Newest is when the workload's newest pod had been created, and Peers marks those of that same second.
	// That tells later pods from earlier ones without comparing Tare's clock with the API server's.
	Newest time.Time `json:"newest"`
	Peers  []string  `json:"peers"`
	// ToBeSized is true while the webhook has yet to show that it sizes the replacement.
	ToBeSized bool `json:"toBeSized,omitempty"`
	// Replaced is true once a replacement has been Ready. It may be gone again, as the newest pod is the first to be scaled down.
	Replaced bool `json:"replaced,omitempty"`
	// Better counts the units that rank above that of a pod which was moved back. It is 0 for a pod that left a full node.
	Better int `json:"better,omitempty"`
	// Stranded is the replacement of such a pod, if that came to no better unit.
	Stranded types.UID `json:"stranded,omitempty"`
	// Pod is the name of the pod with UID.
	Pod string `json:"pod,omitempty"`
}

type workloadV1 struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Group     string `json:"group,omitempty"`
}

func shortUID(pod *corev1.Pod) string { return string(pod.UID[:min(len(pod.UID), 8)]) }

// newRecord notes a pod's eviction. replicas are its workload's pods, itself included.
func newRecord(pod *corev1.Pod, workload model.Workload, replicas []*corev1.Pod, now time.Time) recordV1 {
	r := recordV1{At: now.UTC(), Node: pod.Spec.NodeName, Workload: workloadV1(workload), UID: pod.UID, Pod: pod.Name}
	for _, replica := range replicas {
		created := replica.CreationTimestamp.UTC()
		if created.After(r.Newest) {
			r.Newest, r.Peers = created, nil
		}
		if created.Equal(r.Newest) {
			r.Peers = append(r.Peers, shortUID(replica))
		}
	}
	return r
}

// followUp is what has become of an eviction.
type followUp struct {
	recordV1
	// replacement is the workload's first pod since; nil while there is none.
	replacement *corev1.Pod
	// survived is true if the pod is still there, and not terminating, and lingers if it is there at all.
	survived, lingers bool
	// stillStranded is true while that replacement runs.
	stillStranded bool
}

func (r recordV1) follow(replicas []*corev1.Pod) followUp {
	a := followUp{recordV1: r}
	for _, pod := range replicas {
		if a.lingers = a.lingers || pod.UID == r.UID; !kube.Active(pod) {
			continue
		}
		a.survived = a.survived || pod.UID == r.UID
		a.stillStranded = a.stillStranded || pod.UID == r.Stranded
		created := pod.CreationTimestamp.Time
		later := created.After(r.Newest) || created.Equal(r.Newest) && !slices.Contains(r.Peers, shortUID(pod))
		if later && (a.replacement == nil || precedes(pod, a.replacement)) {
			a.replacement = pod
		}
	}
	a.Replaced = a.Replaced || a.replacement != nil && serving(a.replacement)
	return a
}

// precedes breaks ties by name, since a cache lists pods in any order.
func precedes(a, b *corev1.Pod) bool {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name)) < 0
}

// settled reports whether an eviction went as it should, so that its record only protects the replacement.
func (a followUp) settled() bool {
	return a.Replaced && !a.ToBeSized && !a.cameBack() && a.Stranded == ""
}

// onItsWay reports whether a pod that was moved back has yet to take its room. A StatefulSet replaces
// it only once it has ended, and if the scheduler is down, each further move would stop another pod.
func (a followUp) onItsWay() bool {
	switch {
	case a.Better == 0 || a.Replaced:
		return false
	case a.replacement == nil:
		return a.lingers
	}
	return a.replacement.Spec.NodeName == ""
}

func (a followUp) cameBack() bool {
	return a.Better == 0 && a.replacement != nil && a.replacement.Spec.NodeName == a.Node
}

// over reports whether an eviction may be forgotten. One that proved futile
// stands for as long as its cause does, or it would be repeated in time.
func (a followUp) over(now time.Time, nodeFits bool) bool {
	age := now.Sub(a.At)
	if a.survived {
		// The record is written first, and the eviction itself never happened.
		return age > underWay
	}
	unsized := a.ToBeSized && a.replacement != nil
	return age > eviction.Remembered && !unsized && !a.stillStranded && (nodeFits || !a.cameBack())
}
