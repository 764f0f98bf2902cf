package extender

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/applier/internal/optimistic"
)

// The ConfigMap's data is what the first release writes, and never changes.
func TestAStoredLedgerOpens(t *testing.T) {
	l := attached(t, newNamespace(t)).ledger
	check(t, l.client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: optimistic.OwnMeta(l.key), Data: map[string]string{
		"reservations": `{"uid":{"namespace":"shop","pod":"web-1","node":"n","at":1740830400}}`,
	}}))
	got, mangled, err := l.claim(t.Context(), nil)
	check(t, mangled)
	check(t, err)
	if want := (map[types.UID]reservationV1{"uid": {Namespace: "shop", Pod: "web-1", Node: "n", At: 1740830400}}); !maps.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if leader := l.last.Data["leader"]; leader != "self" {
		t.Errorf("the other replicas find the leader at %q", leader)
	}
}
