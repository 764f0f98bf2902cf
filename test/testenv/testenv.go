// Package testenv starts real PostgreSQL, Prometheus and Kubernetes servers on loopback, for tests and the demo.
// The programs come from `make tools`. A missing one is a failure, never a skip.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/tare-k8s/tare/test/checkout"
)

// shared holds what lives as long as the test process.
var shared struct {
	sync.Mutex
	inMain   bool
	cleanups []func()
}

// Main runs a package's tests, stops the servers that they shared, and exits. Call it from TestMain.
func Main(m *testing.M) {
	shared.inMain = true
	code := m.Run()
	shared.Lock()
	for _, cleanup := range slices.Backward(shared.cleanups) {
		cleanup()
	}
	os.Exit(code)
}

func atExit(cleanup func()) {
	shared.Lock()
	defer shared.Unlock()
	shared.cleanups = append(shared.cleanups, cleanup)
}

// sharedDir returns a new folder that Main removes.
func sharedDir() (string, error) {
	if !shared.inMain {
		return "", errors.New("shared servers need `func TestMain(m *testing.M) { testenv.Main(m) }` in this package")
	}
	dir, err := TempDir("tare-test-")
	atExit(func() { _ = os.RemoveAll(dir) })
	return dir, err
}

// sharedServer starts a server at its first use, in a folder of its own, and has Main stop it.
func sharedServer[T any](start func(context.Context, string) (T, error), stop func(T)) func() (T, error) {
	return sync.OnceValues(func() (server T, err error) {
		dir, err := sharedDir()
		if err != nil {
			return server, err
		}
		if server, err = start(context.Background(), dir); err == nil {
			atExit(func() { stop(server) })
		}
		return server, err
	})
}

// TempDir makes a folder that PostgreSQL can pass through: under root, it runs as another user.
func TempDir(prefix string) (string, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o711)
}

// Tool returns the path of a program that `make tools` installs, such as psql or kubectl.
func Tool(name string) (string, error) {
	path := checkout.Path(".tools", "services", "bin", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is missing, run make tools: %w", name, err)
	}
	return path, nil
}

// Binary returns the path of tare, built once for the test process unless TARE_TEST_BINARY names one.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	must(t, err)
	return path
}

var buildBinary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("TARE_TEST_BINARY"); path != "" {
		return path, nil
	}
	dir, err := sharedDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "tare")
	return path, goBuild(path, "./cmd/tare")
})

func goBuild(path, pkg string, env ...string) error {
	checkout.Depend()
	// Leaving out the debug tables halves the time to link.
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-buildvcs=false", "-o", path, pkg)
	cmd.Dir = checkout.Path()
	cmd.Env = append(cmd.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", pkg, err, out)
	}
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
