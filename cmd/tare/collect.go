package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/cli/service"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

func newCollect() *cobra.Command {
	var o once
	cmd := &cobra.Command{Use: "collect", Short: "Copy usage and inventory into the database, each minute once"}
	o.register(cmd)
	return command(cmd, func(ctx context.Context, e *env) error {
		if err := e.needPrometheus(); err != nil {
			return err
		}
		c, err := e.optionalCluster()
		if err != nil {
			return err
		}
		s, err := e.migratedStore(ctx)
		if err != nil {
			return err
		}
		defer s.Close()
		if !o.wanted() {
			return e.serve(ctx, func() (service.Part, error) { return e.collectorPart(s, c, service.NewGate()) })
		}
		col, err := e.databaseCollector(s, c)
		if err != nil {
			return err
		}
		if err = col.Once(ctx, o.at.Time); errors.Is(err, model.ErrShardConflict) {
			return misuse{err}
		}
		return err
	}, config.GroupServer, config.GroupPrometheus, config.GroupKubernetes, config.GroupCollector, config.GroupDatabase, config.GroupPower)
}
