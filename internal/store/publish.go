package store

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/format"
	"github.com/tare-k8s/tare/internal/store/row"
)

// publication is the transaction that makes one run visible.
type publication struct {
	tx        pgx.Tx
	cluster   string
	id        int64
	at        time.Time
	decisions *model.Decisions
	// labels holds each workload's labels, as JSON.
	labels  map[model.Workload]string
	oneOffs map[model.Workload]bool
	// accounted is where the savings of earlier runs end; nil for the first. through is where this one's do; nil if it adds none.
	accounted, through *time.Time
}

func (p *publication) publish(ctx context.Context) error {
	p.labels, p.oneOffs = map[model.Workload]string{}, map[model.Workload]bool{}
	for i := range p.decisions.Workloads {
		r := &p.decisions.Workloads[i]
		if p.labels[r.Workload] = labelsJSONB(r.Labels); r.OneOff {
			p.oneOffs[r.Workload] = true
		}
	}
	var now time.Time
	if err := p.tx.QueryRow(ctx, `SELECT now()`).Scan(&now); err != nil {
		return err
	}
	steps := []func(context.Context) error{p.document, p.workloads, p.pods, p.nodes, p.hpas, p.gpus, p.bill, p.power, p.budgets, p.overload}
	// A run for the future gets here only where there is no plan for the present, and it leaves nothing that lasts.
	// It has let holds and calibration expire, and savings would stop until its time.
	if !inFuture(p.at, now) {
		p.through, steps = &p.at, append(steps, p.history, p.state, p.savings, p.costs, p.energy)
	}
	return inTurn(ctx, append(steps, p.finish)...)
}

func (p *publication) labelsOf(w model.Workload) string { return cmp.Or(p.labels[w], noLabels) }

// rolledUp is the workload under which days are kept, so that those don't grow with every Job.
func (p *publication) rolledUp(w model.Workload) model.Workload {
	if p.oneOffs[w] {
		w.Name = model.OneOffs
	}
	return w
}

// document comes first, as the lock on its row keeps pruning out.
func (p *publication) document(ctx context.Context) error {
	document, err := format.EncodeDocument(p.decisions)
	if err != nil {
		return err
	}
	return p.tx.QueryRow(ctx, `
		WITH earlier AS (SELECT accounted_through FROM tare_private.latest_runs WHERE cluster = $1)
		INSERT INTO tare_private.latest_runs AS l (cluster, run_id, accounted_through, document) VALUES ($1, $2, coalesce($3, now()), $4)
		ON CONFLICT (cluster) DO UPDATE SET run_id = excluded.run_id, document = excluded.document,
			accounted_through = greatest(l.accounted_through, $3)
		RETURNING (SELECT accounted_through FROM earlier)`, p.cluster, p.id, p.through, document).Scan(&p.accounted)
}

// history compares with the newest row, not the last run, so a workload that comes back unchanged adds nothing.
func (p *publication) history(ctx context.Context) error {
	_, err := p.tx.Exec(ctx, `
		INSERT INTO tare_private.subjects (cluster, namespace, kind, workload, container)
		SELECT cluster, namespace, kind, workload, container FROM tare_private.workload_plans WHERE cluster = $1
		EXCEPT SELECT cluster, namespace, kind, workload, container FROM tare_private.subjects WHERE cluster = $1`, p.cluster)
	if err != nil {
		return err
	}
	const tracked = `mode, status,
		cpu_declared_millicores, cpu_request_millicores, cpu_static_millicores, cpu_limit_millicores,
		memory_declared_bytes, memory_request_bytes, memory_static_bytes, memory_limit_bytes`
	// The lateral LIMITs force index probes, whatever the planner makes of tables that this transaction filled.
	_, err = p.tx.Exec(ctx, `
		INSERT INTO tare_private.history (subject_id, run_id, computed_at, `+tracked+`)
		SELECT s.id, $2, w.computed_at, `+tracked+`
		FROM tare_private.workload_plans w,
		LATERAL (SELECT id FROM tare_private.subjects
			WHERE (cluster, namespace, kind, workload, container) = (w.cluster, w.namespace, w.kind, w.workload, w.container) LIMIT 1) s
		WHERE w.cluster = $1 AND ROW(`+tracked+`)::text IS DISTINCT FROM
			(SELECT ROW(`+tracked+`)::text FROM tare_private.history WHERE subject_id = s.id ORDER BY run_id DESC LIMIT 1)`,
		p.cluster, p.id)
	return err
}

func (p *publication) finish(ctx context.Context) error {
	d, evictions := p.decisions, 0
	for i := range d.Pods {
		if d.Pods[i].Evict {
			evictions++
		}
	}
	_, err := p.tx.Exec(ctx, `
		UPDATE tare_private.runs SET status = 'succeeded', finished_at = clock_timestamp(),
			usage_through = $2, workloads = $3, pods = $4, nodes = $5, evictions = $6
		WHERE id = $1`, p.id, row.NonZero(d.Through), len(p.labels), len(d.Pods), len(d.Nodes), evictions)
	return err
}
