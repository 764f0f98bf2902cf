package boards

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tare-k8s/tare/test/checkout"
)

func TestTheCommittedJSONIsCurrent(t *testing.T) {
	want, err := Files()
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{checkout.Path("grafana/dashboards"), checkout.Path("deploy/chart/tare/files/dashboards")} {
		entries, err := os.ReadDir(dir)
		if err != nil {
			t.Fatal(err)
		}
		if len(entries) != len(want) {
			t.Errorf("%s has %d files, not %d: run make generate", dir, len(entries), len(want))
		}
		for name, content := range want {
			if got, _ := os.ReadFile(filepath.Join(dir, name)); !slices.Equal(got, content) {
				t.Errorf("%s/%s is stale: run make generate", dir, name)
			}
		}
	}
}
