package host

import (
	"testing"

	"github.com/tare-k8s/tare/agent/internal/device"
)

// The file's name and the knob's are those that the first release leaves on a node.
func TestAStoredLimitIsPutBack(t *testing.T) {
	m := twoPackages(t)
	m.put("", files{
		limit0:                  "120000000",
		"state/cpu-limits.json": `{"package-0":{"bootID":"first","original":{"value":190000000},"cap":{"value":120000000}}}`,
	})
	m.expect(m.start().CPUControl().Restore(t.Context()), "rapl", device.Applied, "")
	m.has(files{limit0: "190000000"})
}
