package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
)

// RecordKills stores OOM kills that were read from pods, which may be gone before
// Prometheus has seen them. A kill that is stored already stays as it is.
func (s *Store) RecordKills(ctx context.Context, kills []model.OOMKill) error {
	err := s.transact(ctx, func(tx pgx.Tx) error { return s.writeKills(ctx, tx, kills) })
	return s.explain("record OOM kills", err)
}
