package evict

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// The annotation is what the first release writes, and never changes.
func TestStoredEvictionsOpenAndAreWrittenTheSame(t *testing.T) {
	const stored = `[{"at":"2025-03-01T12:00:00Z","node":"n","workload":{"namespace":"shop","kind":"Deployment","name":"web"},` +
		`"uid":"uid","newest":"2025-03-01T11:00:00Z","peers":["peer"],"toBeSized":true}]`
	var got []recordV1
	if err := json.Unmarshal([]byte(map[string]string{"tare.sh/evictions": stored}[ledgerKey]), &got); err != nil {
		t.Fatal(err)
	}
	at := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	want := []recordV1{{
		At: at, Node: "n", Workload: workloadV1{Namespace: "shop", Kind: "Deployment", Name: "web"},
		UID: "uid", Newest: at.Add(-time.Hour), Peers: []string{"peer"}, ToBeSized: true,
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if text, err := json.Marshal(want); err != nil || string(text) != stored {
		t.Errorf("wrote %s: %v", text, err)
	}
}
