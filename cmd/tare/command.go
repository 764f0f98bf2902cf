package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/store"
)

// registry is controller-runtime's, which already has the Go and process collectors.
var registry = ctrlmetrics.Registry

// env is what a command runs with.
type env struct {
	config config.Config
	log    *slog.Logger
	out    io.Writer
	args   []string
	// via is the API server's proxy, once Prometheus has been found in the cluster.
	via http.RoundTripper
}

// command completes cmd with the flags of the given groups, and with run.
func command(cmd *cobra.Command, run func(context.Context, *env) error, groups ...config.Group) *cobra.Command {
	loader := config.NewLoader(cmd.Flags(), groups...)
	cmd.Flags().SortFlags = false
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := loader.Load(os.Getenv)
		if err != nil {
			return err
		}
		err = run(cmd.Context(), &env{config: cfg, log: newLogger(cfg.Log), out: cmd.OutOrStdout(), args: args})
		if _, ok := errors.AsType[misuse](err); ok || err == nil {
			return err
		}
		if cmd.Context().Err() != nil {
			err = errors.New("interrupted")
		}
		return failure{err}
	}
	return cmd
}

func newLogger(c config.Log) *slog.Logger {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
	handler := func(level slog.Level) slog.Handler {
		if c.Format == "json" {
			return slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level})
		}
		return slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})
	}
	// The Kubernetes libraries narrate their start-up at info level.
	level, libraries := levels[c.Level], max(levels[c.Level], slog.LevelWarn)
	if level == slog.LevelDebug {
		libraries = slog.LevelInfo
	}
	ctrllog.SetLogger(logr.FromSlogHandler(handler(libraries)))
	klog.SetSlogLogger(slog.New(handler(libraries)))
	return slog.New(handler(level))
}

// required is the error for a setting that the command can't do without.
func required(what, flag, example string) error {
	return misuse{fmt.Errorf("no %s: pass --%s, such as %s", what, flag, example)}
}

func (e *env) needPrometheus() error {
	if e.config.Prometheus.URL == "" {
		return required("Prometheus to read from", "prometheus-url", "http://localhost:9090")
	}
	return nil
}

// lazyStore checks the database URL, and connects only when first used.
func (e *env) lazyStore() (*store.Store, error) {
	if e.config.Database.URL == "" {
		return nil, required("database", "database-url", "postgres://tare@localhost/tare")
	}
	s, err := store.OpenLazy(e.config.Database.URL, e.config.Cluster, e.log)
	if err != nil {
		return nil, misuse{err}
	}
	return s.Shard(e.config.Collector.Shard, e.config.Collector.Namespaces), nil
}

// migratedStore connects, and brings the schema up to date.
func (e *env) migratedStore(ctx context.Context) (*store.Store, error) {
	s, err := e.lazyStore()
	if err != nil {
		return nil, err
	}
	if err = s.Ping(ctx); err == nil {
		err = s.Migrate(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// cluster is access to an API server, with the namespace that comes with it.
type cluster struct {
	rest      *rest.Config
	namespace string
}

func (e *env) cluster() (cluster, error) {
	cfg, namespace, err := kube.Config(e.config.Kubernetes.Kubeconfig, e.config.Kubernetes.Context)
	if err != nil {
		return cluster{}, misuse{err}
	}
	return cluster{cfg, namespace}, nil
}

// optionalCluster is the zero cluster if the user gave no access.
func (e *env) optionalCluster() (cluster, error) {
	c, err := e.cluster()
	if errors.Is(err, kube.ErrNoAccess) {
		return cluster{}, nil
	}
	return c, err
}

// progress is where a progress bar goes; nil unless a person is watching.
func progress() io.Writer {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return os.Stderr
	}
	return nil
}

// moment is the value of --at.
type moment struct{ time.Time }

func (m *moment) Type() string { return "time" }

func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339)
}

func (m *moment) Set(s string) (err error) {
	if m.Time, err = time.Parse(time.RFC3339, s); err != nil {
		return errors.New("it is not an RFC 3339 time such as 2026-01-31T14:00:00Z")
	}
	return nil
}

func (m *moment) orNow() time.Time {
	if m.IsZero() {
		return time.Now().UTC().Truncate(time.Second)
	}
	return m.UTC().Truncate(time.Second)
}

// once holds --once and --at.
type once struct {
	on bool
	at moment
}

func (o *once) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.on, "once", false, "do the work once and exit, as in a CronJob")
	cmd.Flags().Var(&o.at, "at", "act as if it were this RFC 3339 time; implies --once")
}

func (o *once) wanted() bool { return o.on || !o.at.IsZero() }
