package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/format"
)

// WriteInventory replaces the shard's part of the inventory, unless the stored one is newer. It writes only the objects that changed.
func (s *Store) WriteInventory(ctx context.Context, inv model.Inventory) error {
	objects := map[string]string{}
	err := errors.Join(
		encodeObjects(objects, inv.Pods, format.Pod, func(p *model.Pod) string { return "pod/" + p.Namespace + "/" + p.Name + "/" + p.UID }),
		encodeObjects(objects, inv.Nodes, format.Node, func(n *model.Node) string { return "node/" + n.Name }),
		encodeObjects(objects, inv.Namespaces, format.Namespace, func(n *model.Namespace) string { return "namespace/" + n.Name }),
		encodeObjects(objects, inv.Owners, format.Owner, func(o *model.Owner) string { return "owner/" + o.Namespace + "/" + o.GroupKind() + "/" + o.Name }),
		encodeObjects(objects, inv.Templates, format.Pod, func(p *model.Pod) string {
			l := p.Lineage()
			return "template/" + p.Namespace + "/" + l.Workload.GroupKind() + "/" + l.Workload.Name + "/" + l.Slot
		}),
	)
	namespaces := map[string]bool{}
	for key := range objects {
		if namespace, has := namespaceOf(key); has {
			namespaces[namespace] = true
		}
	}
	if err == nil {
		err = s.asWriter(ctx, inv.At, namespaces, func(w *writer) error { return w.replaceInventory(ctx, inv.At, objects) })
	}
	return s.explain("store the inventory", err)
}

func encodeObjects[T any](into map[string]string, objects []T, as format.JSON[T], key func(*T) string) error {
	for i := range objects {
		text, err := as.Encode(&objects[i])
		if err != nil {
			return fmt.Errorf("%s: %w", key(&objects[i]), err)
		}
		into[key(&objects[i])] = jsonWithoutNUL.Replace(string(text))
	}
	return nil
}

func digest(object string) []byte {
	sum := sha256.Sum256([]byte(object))
	return sum[:16]
}

func namespaceOf(key string) (namespace string, has bool) {
	kind, rest, _ := strings.Cut(key, "/")
	namespace, _, _ = strings.Cut(rest, "/")
	return namespace, kind != "node"
}

// pauseKey is the object that may pause the whole cluster, and that every shard reports if it does.
const pauseKey = "namespace/kube-system"

// shardIDOf is the shard_id under which the shard stores an object, if it does.
func (w *writer) shardIDOf(key string) (id int32, stores bool) {
	namespace, has := namespaceOf(key)
	if has && w.collects(namespace) {
		return 0, true
	}
	return w.id, !has || key == pauseKey
}

func (w *writer) replaceInventory(ctx context.Context, at time.Time, objects map[string]string) error {
	if at.Before(w.inventoryAt) {
		return nil
	}
	var outdated []string
	var shardIDs []int32
	err := forEachRaw(ctx, w.tx, `SELECT key, digest, shard_id FROM tare_private.inventory_objects WHERE cluster_id = $1 AND shard_id IN (0, $2)`,
		[]any{w.cluster, w.id}, func(r rawRow) {
			key, stored := string(r[0]), r.int32(2)
			shardID, _ := w.shardIDOf(key)
			switch object, exists := objects[key]; {
			case stored == 0 && shardID != 0: // another shard's
			case exists && stored == shardID && string(digest(object)) == string(r[1]):
				delete(objects, key)
			default:
				outdated, shardIDs = append(outdated, key), append(shardIDs, stored)
			}
		})
	if err != nil {
		return err
	}
	_, err = w.tx.Exec(ctx, `
		WITH shard AS (UPDATE tare_private.shards SET inventory_at = $5 WHERE id = $4)
		DELETE FROM tare_private.inventory_objects WHERE ctid = ANY (ARRAY(
			SELECT (SELECT ctid FROM tare_private.inventory_objects WHERE (cluster_id, key, shard_id) = ($1, o.key, o.shard))
			FROM unnest($2::text[], $3::integer[]) o (key, shard)))`, w.cluster, outdated, shardIDs, w.id, at)
	if err != nil {
		return err
	}
	return copyRows(ctx, w.tx, "inventory_objects", "cluster_id shard_id key digest object", func(yield func([]any) bool) {
		for key, object := range objects {
			if shardID, stores := w.shardIDOf(key); stores && !yield([]any{w.cluster, shardID, key, digest(object), object}) {
				return
			}
		}
	})
}
