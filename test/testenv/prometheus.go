package testenv

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"path"
	"path/filepath"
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

// ConfiguredPrometheus starts a Prometheus 2 with the given configuration, such as jobs to scrape.
func ConfiguredPrometheus(t testing.TB, configuration string) *Prom {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(configuration), 0o600))
	p, err := Prometheus2.Start(t.Context(), dir, "--config.file=prometheus.yaml")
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
	given := map[string]string{}
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		given[name] = value
	}
	err = onFreePort(func(address string) error {
		p.URL, given["--web.listen-address"] = "http://"+path.Join(address, given["--web.route-prefix"]), address
		args, err := b.arguments(given)
		if err != nil {
			return err
		}
		if p.service, err = startProgram(dir, program, args...); err != nil {
			return err
		}
		return p.service.await(ctx, Answers(http.DefaultClient, p.URL+"/-/ready"))
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Load writes series, and fails the test if Prometheus refuses any sample.
func (p *Prom) Load(t testing.TB, series []Series) {
	t.Helper()
	must(t, p.Write(t.Context(), series))
}

// PID is that of the server's process.
func (p *Prom) PID() int { return p.service.PID }

// Stop ends the server. It may be called again.
func (p *Prom) Stop() { p.service.Close() }
