package store

import (
	"context"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/savings"
)

// longestBilled is how much of an outage counts at the prices of the run after it. Nodes are paid for whether or not Tare runs.
const longestBilled = 7 * 24 * time.Hour

// costs adds the time since the last run to the days of pools and workloads.
func (p *publication) costs(ctx context.Context) error {
	bill := &p.decisions.Bill
	for _, share := range savings.Days(p.accounted, p.at, longestBilled) {
		day := []any{p.cluster, bill.Currency, share.Day, share.Hours}
		err := execRows(ctx, p.tx, addPoolDays, day, rowsOf(bill.Pools, func(b *model.PoolBill) []any {
			return []any{b.Pool.Name, b.Pool.InstanceType, b.Pool.CapacityType, string(b.Source), b.NodesNow, b.Price, b.Saved}
		}))
		if err != nil {
			return err
		}
		err = execRows(ctx, p.tx, addCosts, day, rowsOf(p.decisions.Rates, func(r *model.Rate) []any {
			w := r.Workload
			return []any{w.Namespace, w.Ref().GroupKind(), p.rolledUp(w).Name + r.Pool, p.labelsOf(w), r.Requested, r.Used, r.Idle, r.Saved}
		}))
		if err != nil {
			return err
		}
	}
	return nil
}

// labelsKey stands for the text column labels in a primary key, for which that could be too long.
const labelsKey = `encode(substr(sha256(convert_to(labels, 'UTF8')), 1, 16), 'hex')::uuid`

const addPoolDays = `
	INSERT INTO tare_private.pool_days AS p (cluster, currency, day, pool, instance_type, capacity_type, price_source, node_hours, cost, saved_cost)
	SELECT $1, $2, day, pool, instance_type, capacity_type, source, nodes * hours, nodes * price * hours, saved * hours
	FROM (VALUES ($3::date, $4::float8)) d (day, hours),
		unnest($5::text[], $6::text[], $7::text[], $8::text[], $9::integer[], $10::float8[], $11::float8[])
		t (pool, instance_type, capacity_type, source, nodes, price, saved)
	ON CONFLICT (cluster, day, pool, instance_type, capacity_type, currency, price_source) DO UPDATE SET
		node_hours = p.node_hours + excluded.node_hours, cost = p.cost + excluded.cost, saved_cost = p.saved_cost + excluded.saved_cost`

const addCosts = `
	INSERT INTO tare_private.costs AS c (cluster, currency, day, namespace, kind, workload, labels_key, labels, requested_cost, used_cost, idle_cost, saved_cost)
	SELECT $1, $2, day, namespace, kind, workload, ` + labelsKey + `, labels::jsonb,
		sum(requested * hours), sum(used * hours), sum(idle * hours), sum(saved * hours)
	FROM (VALUES ($3::date, $4::float8)) d (day, hours),
		unnest($5::text[], $6::text[], $7::text[], $8::text[], $9::float8[], $10::float8[], $11::float8[], $12::float8[])
		t (namespace, kind, workload, labels, requested, used, idle, saved)
	WHERE (requested, used, idle, saved) <> (0, 0, 0, 0)
	GROUP BY day, namespace, kind, workload, labels
	ON CONFLICT (cluster, day, namespace, kind, workload, currency, labels_key) DO UPDATE SET
		requested_cost = c.requested_cost + excluded.requested_cost, used_cost = c.used_cost + excluded.used_cost,
		idle_cost = c.idle_cost + excluded.idle_cost, saved_cost = c.saved_cost + excluded.saved_cost`
