// Package checkout finds the files of Tare's source tree, for the tests, the demo and the benchmarks.
// The tare binary must not use it, as it runs without one.
package checkout

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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

// Depend is for a test whose child process reads the checkout. `go test` repeats a cached result until a file
// changes that the test itself has looked at, so this lists every folder that isn't hidden.
func Depend() {
	// What can't be listed, the child can't read either.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
}
