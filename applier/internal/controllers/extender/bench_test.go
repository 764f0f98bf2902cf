package extender

import (
	"encoding/json"
	"fmt"
	"io"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
)

// crowd has 5,000 nodes with twins, a third in each unit, and 100,000 pods of 10 revisions, all under the one policy.
func crowd(e *Controller, namespace string, firstLimit int32) (names []string) {
	policy := tiers(namespace, firstLimit, 50_000, -1)
	policy.Spec.MatchLabelKeys = []string{"pod-template-hash"}
	e.index.setPolicy(policy)
	for i := range 5000 {
		node := nodeIn(string(rune('a'+i%3)), fmt.Sprintf("ip-10-0-%d-%d.eu-west-1.compute.internal", i/250, i%250))
		for label := range 15 {
			node.Labels[fmt.Sprint("example.com/label-", label)] = "value"
		}
		node.Status.Capacity = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("32")}
		e.index.setNode(node)
		e.index.setTwin(&v1alpha1.NodeTwin{
			ObjectMeta: node.ObjectMeta, Spec: v1alpha1.NodeTwinSpec{NodeName: node.Name, Profile: []string{v1alpha1.Eco, v1alpha1.Performance}[i%2]},
			Status: v1alpha1.NodeTwinStatus{
				LastUpdated: new(metav1.Now()), PredictedPowerHeadroomScore: new(float64(i % 100)),
				PowerMeasurement: &v1alpha1.PowerMeasurement{NodeCappedPowerW: 300, CPUTdpW: 400},
			},
		})
		names = append(names, node.Name)
	}
	for i := range 100_000 {
		pod := podOn(names[i%len(names)], namespace, fmt.Sprint("web-", i))
		pod.Labels = map[string]string{"pod-template-hash": fmt.Sprint(i % 10)}
		e.index.setPod(pod)
	}
	return names
}

// BenchmarkFilterAndPrioritize times the handlers, from bytes to bytes, in turn with
// only decoding the same requests and encoding the same replies. x-codec is the ratio.
func BenchmarkFilterAndPrioritize(b *testing.B) {
	for _, c := range []struct {
		name  string
		limit int32
	}{{"unlimited-unit", -1}, {"reservation-written", 50_000}} {
		b.Run(c.name, func(b *testing.B) {
			namespace := newNamespace(b)
			e := attached(b, namespace)
			names := crowd(e, namespace, c.limit)
			check(b, e.takeOver(b.Context()))
			h, pod := newHandler(e, nil), podOn("", namespace, "new")
			pod.Labels = map[string]string{"pod-template-hash": "1"}
			filterResult := ask[extenderv1.ExtenderFilterResult](b, e, verbFilter, extenderv1.ExtenderArgs{Pod: pod, NodeNames: &names})
			scores := ask[extenderv1.HostPriorityList](b, e, verbPrioritize, extenderv1.ExtenderArgs{Pod: pod, NodeNames: filterResult.NodeNames})
			if len(scores) != 1667 {
				b.Fatalf("%d nodes were passed and scored", len(scores))
			}

			var whole, codec time.Duration
			for i := 0; b.Loop(); i++ {
				// A new pod each time, as the API server skips a write that changes nothing.
				e.index.dropReservation(pod.UID)
				pod.UID = types.UID(fmt.Sprint("uid-", i))
				filterBody := encode(b, extenderv1.ExtenderArgs{Pod: pod, NodeNames: &names})
				scoreBody := encode(b, extenderv1.ExtenderArgs{Pod: pod, NodeNames: filterResult.NodeNames})

				start := time.Now()
				post(h, verbFilter, filterBody)
				post(h, verbPrioritize, scoreBody)
				whole += time.Since(start)
				if _, stored := e.ledger.stored[pod.UID]; stored != (c.limit >= 0) {
					b.Fatalf("a reservation was stored: %t", stored)
				}

				start = time.Now()
				check(b, json.Unmarshal(filterBody, &extenderv1.ExtenderArgs{}))
				check(b, json.NewEncoder(io.Discard).Encode(filterResult))
				check(b, json.Unmarshal(scoreBody, &extenderv1.ExtenderArgs{}))
				check(b, json.NewEncoder(io.Discard).Encode(scores))
				codec += time.Since(start)
			}
			b.ReportMetric(float64(whole)/float64(b.N), "ns/op")
			b.ReportMetric(float64(codec)/float64(b.N), "codec-ns/op")
			b.ReportMetric(float64(whole)/float64(codec), "x-codec")
		})
	}
}
