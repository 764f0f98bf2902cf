package testenv

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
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
	dir := os.Getenv("TARE_TEST_BACKENDS")
	if dir == "" {
		return "", fmt.Errorf("%s is not installed: run this through scripts/backends.sh", b)
	}
	return filepath.Join(dir, string(b)), nil
}

// victoriaFlags names VictoriaMetrics' nearest match for each flag of Prometheus that tests use.
var victoriaFlags = map[string]string{
	"--web.listen-address": "-httpListenAddr",
	"--web.route-prefix":   "-http.pathPrefix",
	"--query.max-samples":  "-search.maxSamplesPerQuery",
}

func (b Backend) arguments(flags []string) ([]string, error) {
	if b != VictoriaMetrics {
		return prometheusArguments(flags), nil
	}
	// Its query settings stay at their defaults, the cache included, since that is what users run.
	args := []string{"-storageDataPath=data", "-retentionPeriod=100y", "-memory.allowedBytes=256MiB"}
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		match, ok := victoriaFlags[name]
		if !ok {
			return nil, fmt.Errorf("%s has no match for %s", b, name)
		}
		args = append(args, match+"="+value)
	}
	return args, nil
}

// flush makes what was written visible. VictoriaMetrics holds it back for some seconds.
func (p *Prom) flush(ctx context.Context) error {
	if p.Backend != VictoriaMetrics {
		return nil
	}
	if err := getOK(ctx, http.DefaultClient, p.URL+"/internal/force_flush"); err != nil {
		return err
	}
	// It would also answer from its cache for some seconds after a write into the past.
	return getOK(ctx, http.DefaultClient, p.URL+"/internal/resetRollupResultCache")
}
