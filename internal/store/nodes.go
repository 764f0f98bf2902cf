package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/row"
)

// nodeReading is the nodes of one minute, in name order, with the id of their list.
type nodeReading struct {
	nodes []model.NodeSample
	list  int64
}

// nodes leaves out the minutes that another shard has stored. Each reads them, so that they outlive any one.
func (w *batchWriter) nodes(ctx context.Context) error {
	byMinute := map[time.Time][]model.NodeSample{}
	for _, n := range w.batch.Nodes {
		byMinute[n.Minute.UTC()] = append(byMinute[n.Minute.UTC()], n)
	}
	minutes := slices.SortedFunc(maps.Keys(byMinute), time.Time.Compare)
	if len(minutes) == 0 {
		return nil
	}
	const during = ` WHERE cluster_id = $1 AND minute BETWEEN $2 AND $3`
	err := forEachRaw(ctx, w.tx, `SELECT minute FROM tare_private.node_readings`+during+` UNION SELECT minute FROM tare_private.node_minutes`+during,
		[]any{w.cluster, minutes[0], minutes[len(minutes)-1]}, func(r rawRow) {
			delete(byMinute, r.time(0))
		})
	if err != nil {
		return err
	}
	var readings []nodeReading
	lists := map[[sha256.Size]byte]int64{}
	for _, minute := range minutes {
		nodes := byMinute[minute]
		if nodes == nil {
			continue
		}
		slices.SortFunc(nodes, func(a, b model.NodeSample) int { return cmp.Compare(a.Node, b.Node) })
		digest := digestOfList(nodes)
		if lists[digest] == 0 {
			if lists[digest], err = w.nodeList(ctx, digest[:], nodes); err != nil {
				return err
			}
		}
		readings = append(readings, nodeReading{nodes, lists[digest]})
	}
	return copyRows(ctx, w.tx, "node_readings", "cluster_id minute list_id load1 cpu_watts gpu_watts",
		rowsOf(readings, func(r *nodeReading) []any {
			return []any{
				w.cluster, r.nodes[0].Minute, r.list,
				column(r.nodes, func(n *model.NodeSample) *float64 { return n.Load1 }),
				column(r.nodes, func(n *model.NodeSample) *float64 { return n.CPUWatts }),
				column(r.nodes, func(n *model.NodeSample) *float64 { return n.GPUWatts }),
			}
		}))
}

func digestOfList(nodes []model.NodeSample) [sha256.Size]byte {
	var text []byte
	for _, n := range nodes {
		text = fmt.Appendf(text, "%s\x00%s\x00%s\x00", n.Node, n.CPUSource, n.GPUSource)
	}
	return sha256.Sum256(text)
}

// nodeList finds the list of some nodes and their sources, or stores it. The lock on the cluster's row keeps others out.
func (w *batchWriter) nodeList(ctx context.Context, digest []byte, nodes []model.NodeSample) (id int64, err error) {
	err = w.tx.QueryRow(ctx, `SELECT coalesce(max(id), 0) FROM tare_private.node_lists WHERE cluster_id = $1 AND digest = $2`, w.cluster, digest).Scan(&id)
	if err != nil || id != 0 {
		return id, err
	}
	err = w.tx.QueryRow(ctx, `INSERT INTO tare_private.node_lists (cluster_id, digest, nodes, cpu_sources, gpu_sources) VALUES ($1, $2, $3, $4, $5) RETURNING id`,
		w.cluster, digest,
		column(nodes, func(n *model.NodeSample) string { return n.Node }),
		column(nodes, func(n *model.NodeSample) *string { return row.NonZero(n.CPUSource) }),
		column(nodes, func(n *model.NodeSample) *string { return row.NonZero(n.GPUSource) })).Scan(&id)
	return id, err
}

func (r *reading) nodes(ctx context.Context) error {
	var n model.NodeSample
	return forEach(ctx, r.tx, `
		SELECT node, minute, load1, cpu_watts, gpu_watts, coalesce(cpu_source, ''), coalesce(gpu_source, '') FROM tare_private.node_samples
		WHERE cluster_id = $1 AND minute > $2 AND minute <= $3 ORDER BY minute`,
		[]any{r.cluster, r.Recent.From, r.Recent.To}, []any{&n.Node, &n.Minute, &n.Load1, &n.CPUWatts, &n.GPUWatts, &n.CPUSource, &n.GPUSource},
		func() error {
			r.AddNodeSample(n)
			n = model.NodeSample{}
			return nil
		})
}
