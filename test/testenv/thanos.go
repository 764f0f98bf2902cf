package testenv

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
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
	args := slices.Clone(querierFlags)
	for _, replica := range replicas {
		_, grpc := startThanos(t, append([]string{"sidecar", "--prometheus.url=" + replica.URL}, sidecarFlags...)...)
		args = append(args, "--endpoint="+grpc)
	}
	return startQuerier(t, len(replicas), args...)
}

// ThanosArchive puts the series into a bucket's blocks, starts a store gateway with the given flags and a querier over it, and returns the querier's URL.
func ThanosArchive(t testing.TB, series []Series, storeFlags []string) string {
	t.Helper()
	data := t.TempDir()
	p, err := Prometheus2.Start(t.Context(), t.TempDir(), "--storage.tsdb.path="+data, "--web.enable-admin-api")
	must(t, err)
	defer p.Stop()
	p.Load(t, series)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.URL+"/api/v1/admin/tsdb/snapshot", nil)
	must(t, err)
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	must(t, reply.Body.Close())
	snapshots, _ := filepath.Glob(filepath.Join(data, "snapshots", "*"))
	if len(snapshots) != 1 {
		t.Fatalf("Prometheus made no snapshot: %s", reply.Status)
	}
	program, err := built("thanos")
	must(t, err)
	bucket := fmt.Sprintf("--objstore.config={type: FILESYSTEM, config: {directory: %q}}", t.TempDir())
	upload := exec.CommandContext(t.Context(), program, "tools", "bucket", "upload-blocks", bucket, "--path="+snapshots[0], "--label="+ReplicaLabel+`="a"`)
	if out, err := upload.CombinedOutput(); err != nil {
		t.Fatalf("uploading the blocks: %v\n%s", err, out)
	}
	_, grpc := startThanos(t, append([]string{"store", bucket, "--data-dir=" + t.TempDir()}, storeFlags...)...)
	return startQuerier(t, 1, "--endpoint="+grpc)
}

func startQuerier(t testing.TB, stores int, flags ...string) string {
	t.Helper()
	url, _ := startThanos(t, append([]string{"query"}, flags...)...)
	Eventually(t, "the querier to know every store", func() bool {
		_, known := Get(t, url+"/api/v1/stores")
		return strings.Count(known, ReplicaLabel) >= stores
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
