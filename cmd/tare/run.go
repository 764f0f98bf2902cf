package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/cli/service"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/internal/store/localpg"
)

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run",
		Short:   "Run the collector, recommender and applier in one process, with a private database if none is given",
		Example: "  tare run --prometheus-url http://localhost:9090 --kubeconfig ~/.kube/config",
	}
	return command(cmd, runAll, config.GroupServer, config.GroupPrometheus, config.GroupKubernetes, config.GroupCollector,
		config.GroupDatabase, config.GroupPostgres, config.GroupRecommender, config.GroupSizing, config.GroupApplier, config.GroupPower,
		config.GroupQoS, config.GroupPlacement, config.GroupHardware)
}

func runAll(ctx context.Context, e *env) (err error) {
	if err := e.needPrometheus(); err != nil {
		return err
	}
	c, err := e.optionalCluster()
	if err != nil {
		return err
	}
	var parts []service.Part
	if e.config.Database.URL == "" {
		server, startErr := e.startPostgres(ctx)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, server.Stop()) }()
		e.config.Database.URL = server.URL()
		parts = append(parts, watchPostgres(server))
	}
	s, err := e.migratedStore(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	return e.serve(ctx, func() ([]service.Part, error) {
		stages, err := e.stages(ctx, s, c)
		return append(parts, stages...), err
	})
}

func (e *env) stages(ctx context.Context, s *store.Store, c cluster) ([]service.Part, error) {
	collect, caughtUp, err := e.collectorPart(s, c)
	if err != nil {
		return nil, err
	}
	recommend, err := e.recommenderPart(s)
	if err != nil {
		return nil, err
	}
	// A run on half a backfill would report everything as stale.
	run := recommend.Run
	recommend.Run = func(ctx context.Context) error {
		select {
		case <-caughtUp:
			return run(ctx)
		case <-ctx.Done():
			return nil
		}
	}
	if c.rest == nil {
		e.log.Info("with no Kubernetes access, nothing is applied; pass --kubeconfig to resize pods")
		return []service.Part{collect, recommend}, nil
	}
	apply, err := e.applierPart(ctx, s, c)
	return []service.Part{collect, recommend, apply}, err
}

func (e *env) startPostgres(ctx context.Context) (*localpg.Server, error) {
	bin, err := localpg.Find(e.config.Postgres.Bin)
	if err != nil {
		return nil, misuse{err}
	}
	dir := e.config.Postgres.DataDir
	if dir == "" {
		if dir, err = defaultDataDir(); err != nil {
			return nil, misuse{err}
		}
	}
	server, err := localpg.Start(ctx, localpg.Options{BinDir: bin, DataDir: dir, Log: e.log})
	if err == nil {
		e.log.Info("the private database is up", "data_dir", dir, "connect", fmt.Sprintf("psql '%s'", server.PublicURL()))
	}
	return server, err
}

func defaultDataDir() (string, error) {
	// PostgreSQL can't run as root, and no other user may enter root's home.
	if os.Geteuid() == 0 {
		return "/var/lib/tare", nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for the database: %w; pass --data-dir", err)
	}
	return filepath.Join(home, ".local", "share", "tare"), nil
}

func watchPostgres(server *localpg.Server) service.Part {
	return service.Part{Name: "private database", Run: func(ctx context.Context) error {
		select {
		case <-server.Done():
			return server.Err()
		case <-ctx.Done():
			return nil
		}
	}}
}
