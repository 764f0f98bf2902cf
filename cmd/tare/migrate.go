package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/config"
)

func newMigrate() *cobra.Command {
	cmd := &cobra.Command{Use: "migrate", Short: "Create or upgrade the database's tables and views"}
	return command(cmd, func(ctx context.Context, e *env) error {
		s, err := e.migratedStore(ctx)
		if err != nil {
			return err
		}
		s.Close()
		e.log.Info("the database is up to date")
		return nil
	}, config.GroupDatabase)
}
