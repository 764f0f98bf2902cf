package testenv

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
)

// Prom is a running Prometheus that scrapes nothing and accepts remote writes.
type Prom struct {
	URL     string
	Backend Backend
	service *Service
}

// Prometheus starts a Prometheus of the test's own. An extra flag, written --name=value, replaces the default.
func Prometheus(t testing.TB, extraFlags ...string) *Prom {
	t.Helper()
	p, err := StartPrometheus(t.Context(), t.TempDir(), extraFlags...)
	must(t, err)
	t.Cleanup(p.Stop)
	return p
}

// StartPrometheus starts a Prometheus with its files in dir, or the back end that TARE_TEST_BACKEND names.
// The context bounds only the start.
func StartPrometheus(ctx context.Context, dir string, flags ...string) (*Prom, error) {
	return Backend(cmp.Or(os.Getenv("TARE_TEST_BACKEND"), string(Prometheus2))).Start(ctx, dir, flags...)
}

// Start starts the back end with its files in dir. The flags are spelt as for Prometheus.
func (b Backend) Start(ctx context.Context, dir string, flags ...string) (*Prom, error) {
	program, err := b.program()
	if err != nil {
		return nil, err
	}
	p := &Prom{Backend: b}
	err = onFreePort(func(port int) error {
		address := fmt.Sprintf("127.0.0.1:%d", port)
		p.URL = "http://" + address + routePrefix(flags)
		args, err := b.arguments(append(slices.Clone(flags), "--web.listen-address="+address))
		if err != nil {
			return err
		}
		if p.service, err = startProgram(dir, program, args...); err != nil {
			return err
		}
		return p.service.await(ctx, func(ctx context.Context) error {
			return getOK(ctx, http.DefaultClient, p.URL+"/-/ready")
		})
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func prometheusArguments(flags []string) []string {
	defaults := []string{
		"--config.file=" + os.DevNull,
		"--storage.tsdb.path=data",
		"--storage.tsdb.retention.time=100y",
		// All history stays in the head block: nothing is spent on compaction, and a later
		// Load may add series that are older than an earlier one's.
		"--storage.tsdb.min-block-duration=50y",
		"--web.enable-remote-write-receiver",
	}
	defaults = slices.DeleteFunc(defaults, func(flag string) bool {
		return slices.ContainsFunc(flags, func(extra string) bool { return flagName(extra) == flagName(flag) })
	})
	return slices.Concat(defaults, flags)
}

func flagName(flag string) string {
	name, _, _ := strings.Cut(flag, "=")
	return name
}

func routePrefix(flags []string) string {
	for _, flag := range flags {
		if prefix, ok := strings.CutPrefix(flag, "--web.route-prefix="); ok {
			return strings.TrimSuffix("/"+strings.Trim(prefix, "/"), "/")
		}
	}
	return ""
}

// Load writes series, and fails the test if Prometheus refuses any sample.
func (p *Prom) Load(t testing.TB, series []Series) {
	t.Helper()
	must(t, p.Write(t.Context(), series))
}

// Stop ends the server. It may be called again.
func (p *Prom) Stop() { p.service.Close() }
