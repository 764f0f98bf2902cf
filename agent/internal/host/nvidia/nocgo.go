//go:build !cgo || !linux

package nvidia

import (
	"errors"

	"github.com/tare-k8s/tare/agent/internal/host/gpu"
)

// Driver stands in for NVML where it can't be linked.
type Driver struct{}

// New gives a driver that finds no cards.
func New(string) *Driver { return &Driver{} }

// Cards says why there are none.
func (*Driver) Cards() ([]gpu.Card, error) {
	return nil, errors.New("NVML is unavailable: this binary was built without cgo, or not for Linux")
}

// Close has nothing to release.
func (*Driver) Close() {}
