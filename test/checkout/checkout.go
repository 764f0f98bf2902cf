// Package checkout finds the files of Tare's source tree, for the tests, the demo and the benchmarks.
// The tare binary must not use it, as it runs without one.
package checkout

import (
	"os"
	"path/filepath"
)

// root is found before any test can change the working folder. It is empty outside a checkout.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// go.mod would not do, since bench/ has one too.
		if _, err := os.Stat(filepath.Join(dir, "scripts", "tools.sh")); err == nil {
			return dir
		}
	}
	return ""
}()

// Path names a file of the checkout in which the process was started. Outside one, the path is relative.
func Path(elem ...string) string { return filepath.Join(root, filepath.Join(elem...)) }
