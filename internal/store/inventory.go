package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
)

// WriteInventory replaces the inventory, unless the stored one is newer. It writes only the objects that changed.
func (s *Store) WriteInventory(ctx context.Context, inv model.Inventory) error {
	objects := map[string]string{}
	err := errors.Join(
		encodeObjects(objects, inv.Pods, func(p *model.Pod) string { return "pod/" + p.Namespace + "/" + p.Name + "/" + p.UID }),
		encodeObjects(objects, inv.Nodes, func(n *model.Node) string { return "node/" + n.Name }),
		encodeObjects(objects, inv.Namespaces, func(n *model.Namespace) string { return "namespace/" + n.Name }),
		encodeObjects(objects, inv.Owners, func(o *model.Owner) string { return "owner/" + o.Namespace + "/" + o.Kind + "/" + o.Name }),
	)
	if err == nil {
		err = s.transact(ctx, func(tx pgx.Tx) error { return s.replaceInventory(ctx, tx, inv.At, objects) })
	}
	return s.explain("store the inventory", err)
}

func encodeObjects[T any](into map[string]string, objects []T, key func(*T) string) error {
	for i := range objects {
		text, err := toJSONB(&objects[i])
		if err != nil {
			return fmt.Errorf("%s: %w", key(&objects[i]), err)
		}
		into[key(&objects[i])] = text
	}
	return nil
}

func digest(object string) []byte {
	sum := sha256.Sum256([]byte(object))
	return sum[:16]
}

func (s *Store) replaceInventory(ctx context.Context, tx pgx.Tx, at time.Time, objects map[string]string) error {
	// This also locks the row, so that writers take turns.
	newer, err := tx.Exec(ctx, `INSERT INTO tare_private.inventories AS i (cluster, at) VALUES ($1, $2)
		ON CONFLICT (cluster) DO UPDATE SET at = excluded.at WHERE i.at <= excluded.at`, s.cluster, at)
	if err != nil || newer.RowsAffected() == 0 {
		return err
	}
	var outdated []string
	err = forEachRaw(ctx, tx, `SELECT key, digest FROM tare_private.inventory_objects WHERE cluster = $1`, []any{s.cluster},
		func(r rawRow) bool {
			key := string(r[0])
			if object, ok := objects[key]; ok && string(digest(object)) == string(r[1]) {
				delete(objects, key)
			} else {
				outdated = append(outdated, key)
			}
			return true
		})
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `DELETE FROM tare_private.inventory_objects WHERE cluster = $1 AND key = ANY($2)`, s.cluster, outdated)
	if err != nil {
		return err
	}
	return copyRows(ctx, tx, "inventory_objects", "cluster key digest object", func(yield func([]any) bool) {
		for key, object := range objects {
			if !yield([]any{s.cluster, key, digest(object), object}) {
				return
			}
		}
	})
}

func (s *Store) readInventory(ctx context.Context, tx pgx.Tx) (inv model.Inventory, err error) {
	err = tx.QueryRow(ctx, `SELECT at FROM tare_private.inventories WHERE cluster = $1`, s.cluster).Scan(&inv.At)
	if errors.Is(err, pgx.ErrNoRows) {
		return inv, nil
	}
	if err != nil {
		return inv, err
	}
	inv.At = inv.At.UTC()
	var key string
	var object []byte
	err = forEach(ctx, tx, `SELECT key, object FROM tare_private.inventory_objects WHERE cluster = $1 ORDER BY key`,
		[]any{s.cluster}, []any{&key, &object}, func() error {
			switch kind, _, _ := strings.Cut(key, "/"); kind {
			case "pod":
				return decodeObject(&inv.Pods, key, object)
			case "node":
				return decodeObject(&inv.Nodes, key, object)
			case "namespace":
				return decodeObject(&inv.Namespaces, key, object)
			case "owner":
				return decodeObject(&inv.Owners, key, object)
			}
			return nil // a newer collector wrote it
		})
	return inv, err
}

func decodeObject[T any](into *[]T, key string, data []byte) error {
	var object T
	if err := json.Unmarshal(data, &object); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	*into = append(*into, object)
	return nil
}
