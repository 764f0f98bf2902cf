package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tare-k8s/tare/internal/config"
)

// registry is controller-runtime's, which already has the Go and process collectors.
var registry = ctrlmetrics.Registry

// env is what a command runs with.
type env struct {
	config config.Config
	log    *slog.Logger
	out    io.Writer
	args   []string
	// via is the way to a Prometheus that was found in the cluster: the API server's proxy, or a Route of OpenShift.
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

// terminal is where a progress bar goes; nil unless a person is watching.
func terminal() io.Writer {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return os.Stderr
	}
	return nil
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

// spareMemory trades some CPU for a lower peak, in a process that holds a whole cluster.
// percent is how far the heap may grow between two collections.
func spareMemory(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
