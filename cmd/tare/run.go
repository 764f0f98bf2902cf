package main

import (
	"context"
	"errors"
	"fmt"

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
		parts = append(parts, service.Part{Name: "private database", Run: server.Watch})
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
	caughtUp := service.NewGate()
	collect, err := e.collectorPart(s, c, caughtUp)
	if err != nil {
		return nil, err
	}
	recommend, err := e.recommenderPart(s)
	if err != nil {
		return nil, err
	}
	// A run on half a backfill would report everything as stale.
	recommend.Run = caughtUp.Run(recommend.Run)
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
		if dir, err = localpg.DefaultDataDir(); err != nil {
			return nil, misuse{err}
		}
	}
	server, err := localpg.Start(ctx, localpg.Options{BinDir: bin, DataDir: dir, Log: e.log})
	if err == nil {
		e.log.Info("the private database is up", "data_dir", dir, "connect", fmt.Sprintf("psql '%s'", server.PublicURL()))
	}
	return server, err
}
