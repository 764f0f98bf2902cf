// Package nvidia caps and measures NVIDIA GPUs through NVML,
// which it loads at run time, so that the binary needs no driver.
package nvidia

import (
	"errors"
	"strings"

	"github.com/tare-k8s/tare/agent/internal/host/sysfile"
)

// Library is the name under which the driver installs NVML.
const Library = "libnvidia-ml.so.1"

// ErrNoLibrary is the normal state of a node without NVIDIA GPUs.
var ErrNoLibrary = errors.New("NVML is unavailable: " + Library + " was not found")

// OnBus counts NVIDIA's display controllers, which show with or without a driver.
func OnBus(sys sysfile.Dir) int {
	count := 0
	for _, dir := range sys.Glob("bus/pci/devices/*") {
		if dir.Text("vendor") == "0x10de" && strings.HasPrefix(dir.Text("class"), "0x03") {
			count++
		}
	}
	return count
}
