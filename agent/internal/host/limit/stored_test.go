package limit

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/tare-k8s/tare/agent/internal/statefile"
)

// The text is what the first release stores, for CPUs and GPUs alike, and never changes.
func TestStoredLimitsOpenAndAreWrittenTheSame(t *testing.T) {
	const stored = `{"package-0":{"bootID":"boot","original":{"value":200,"off":true},"cap":{"value":120,"off":true}}}`
	path := filepath.Join(t.TempDir(), "limits.json")
	if err := os.WriteFile(path, []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	want := map[string]entryV1{"package-0": {BootID: "boot", Original: settingV1{Value: 200, Off: true}, Cap: settingV1{Value: 120, Off: true}}}
	if got, err := load(path); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
	if err := errors.Join(os.Remove(path), statefile.Store(path, want)); err != nil {
		t.Fatal(err)
	}
	var got bytes.Buffer
	written, err := os.ReadFile(path)
	if err := errors.Join(err, json.Compact(&got, written)); err != nil || got.String() != stored {
		t.Errorf("wrote %s and got %v, want %s", &got, err, stored)
	}
}
