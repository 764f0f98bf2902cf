package testenv

import (
	"fmt"
	"strings"
	"testing"
)

// ReplicaLabel tells the replicas of a ThanosReplica apart.
const ReplicaLabel = "prometheus_replica"

// ThanosReplica starts one Prometheus of an HA pair. Load it before a querier is put in front, since a sidecar notes at its start how far back the data reaches.
func ThanosReplica(t testing.TB, name string) *Prom {
	t.Helper()
	return ConfiguredPrometheus(t, fmt.Sprintf("global: {external_labels: {prometheus: monitoring/k8s, %s: %s}}", ReplicaLabel, name))
}

// ThanosQuerier starts a sidecar for each replica and a querier over them, each with the given flags, and returns the querier's URL.
func ThanosQuerier(t testing.TB, replicas []*Prom, sidecarFlags, querierFlags []string) string {
	t.Helper()
	args := append([]string{"query"}, querierFlags...)
	for _, replica := range replicas {
		_, grpc := startThanos(t, append([]string{"sidecar", "--prometheus.url=" + replica.URL}, sidecarFlags...)...)
		args = append(args, "--endpoint="+grpc)
	}
	url, _ := startThanos(t, args...)
	Eventually(t, "the querier to know every sidecar", func() bool {
		_, stores := Get(t, url+"/api/v1/stores")
		return strings.Count(stores, ReplicaLabel) >= len(replicas)
	})
	return url
}

func startThanos(t testing.TB, args ...string) (url, grpc string) {
	t.Helper()
	address := serveBuilt(t, "thanos", "/-/ready", func(address string) []string {
		grpc = FreeAddress(t)
		return append(args, "--http-address="+address, "--grpc-address="+grpc)
	})
	return "http://" + address, grpc
}
