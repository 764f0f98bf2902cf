package testenv

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Backend is a server that speaks Prometheus' query API and takes remote writes.
type Backend string

// Prometheus2 comes from `make tools`. The others are programs of these names, which scripts/backends.sh builds.
const (
	Prometheus2     Backend = "prometheus2"
	Prometheus3     Backend = "prometheus3"
	VictoriaMetrics Backend = "victoriametrics"
)

func (b Backend) program() (string, error) {
	if b == Prometheus2 {
		return Tool("prometheus")
	}
	if b != Prometheus3 && b != VictoriaMetrics {
		return "", fmt.Errorf("the back end %q is none of %s, %s and %s", b, Prometheus2, Prometheus3, VictoriaMetrics)
	}
	return built(string(b))
}

// built finds a program that scripts/backends.sh has built.
func built(name string) (string, error) {
	dir := os.Getenv("TARE_TEST_BACKENDS")
	if dir == "" {
		return "", fmt.Errorf("%s is not installed: run this through scripts/backends.sh", name)
	}
	return filepath.Join(dir, name), nil
}

// serveBuilt runs such a program on a free address until the test ends. It returns that address once readyPath answers there.
func serveBuilt(t testing.TB, name, readyPath string, args func(address string) []string) (address string) {
	t.Helper()
	program, err := built(name)
	must(t, err)
	must(t, onFreePort(func(free string) error {
		address = free
		s, err := startProgram(t.TempDir(), program, args(address)...)
		if err != nil {
			return err
		}
		t.Cleanup(s.Close)
		return s.await(t.Context(), Answers(http.DefaultClient, "http://"+address+readyPath))
	}))
	return address
}

// victoriaFlags names VictoriaMetrics' nearest match for each flag of Prometheus that tests use.
var victoriaFlags = map[string]string{
	"--web.listen-address": "-httpListenAddr",
	"--web.route-prefix":   "-http.pathPrefix",
	"--query.max-samples":  "-search.maxSamplesPerQuery",
}

func (b Backend) arguments(flags map[string]string) ([]string, error) {
	if b != VictoriaMetrics {
		return prometheusArguments(flags), nil
	}
	// Its query settings stay at their defaults, the cache included, since that is what users run.
	args := []string{"-storageDataPath=data", "-retentionPeriod=100y", "-memory.allowedBytes=256MiB"}
	for name, value := range flags {
		match, ok := victoriaFlags[name]
		if !ok {
			return nil, fmt.Errorf("%s has no match for %s", b, name)
		}
		args = append(args, match+"="+value)
	}
	return args, nil
}

func prometheusArguments(flags map[string]string) []string {
	all := map[string]string{
		"--config.file":                 os.DevNull,
		"--storage.tsdb.path":           "data",
		"--storage.tsdb.retention.time": "100y",
		// All history stays in the head block: nothing is spent on compaction, and a later
		// Load may add series that are older than an earlier one's.
		"--storage.tsdb.min-block-duration": "50y",
		// A test that polls with new clients leaves their idle connections open. Beyond the usual 512, requests would hang.
		"--web.max-connections": "10000",
	}
	maps.Copy(all, flags)
	args := []string{"--web.enable-remote-write-receiver"}
	for name, value := range all {
		args = append(args, strings.TrimSuffix(name+"="+value, "="))
	}
	return args
}

// flush makes what was written visible. VictoriaMetrics holds it back for some seconds.
func (p *Prom) flush(ctx context.Context) error {
	if p.Backend != VictoriaMetrics {
		return nil
	}
	// It would also answer from its cache for some seconds after a write into the past.
	return Answers(http.DefaultClient, p.URL+"/internal/force_flush", p.URL+"/internal/resetRollupResultCache")(ctx)
}
