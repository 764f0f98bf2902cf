package testenv

import (
	"testing"
)

// StateMetrics runs the real kube-state-metrics against a cluster until the test ends, and returns the address to scrape.
func StateMetrics(t testing.TB, k *Kube, flags ...string) (address string) {
	t.Helper()
	return serveBuilt(t, "kube-state-metrics", "/metrics", func(address string) []string {
		return append([]string{
			"--kubeconfig=" + k.Kubeconfig, "--host=127.0.0.1", "--port=" + port(address),
			"--telemetry-host=127.0.0.1", "--telemetry-port=" + port(FreeAddress(t)),
		}, flags...)
	})
}
