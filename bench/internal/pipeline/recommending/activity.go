package recommending

import (
	"context"
	"fmt"

	"github.com/tare-k8s/tare/bench/internal/pipeline/past"
)

// What each container brings about in a day.
const (
	// That is five times the churn that backtests show for a pod under --evict.
	resizesADay = 20
	// A tenth of the pods are in a daily QoS window, and a tenth under a resource policy.
	otherActionsADay = 0.5
	sizesADay        = 24
)

// addPast fills the other tables that the dashboards read, for as long as each is kept, with rows made from the latest run's.
func (c *cluster) addPast(ctx context.Context) error {
	during := func(sql string) func() error { return c.exec(ctx, sql, oldest, lastHour) }
	return inTurn(
		c.exec(ctx, `SELECT setseed(0.1); SET work_mem = '1GB'`),
		func() error { return c.addGPUs(ctx) }, during(pastNodes), during(pastHPAs),
		func() error { return c.withoutIndexes(ctx, "actions", c.exec(ctx, pastActions, oldest, now)) },
		during(pastRuns), c.exec(ctx, pastPromises), c.exec(ctx, pastHistory), during(pastKills),
		func() error { return past.Days(ctx, c.Conn, 1, past.KeptDays) },
		c.tidy(ctx), c.exec(ctx, `RESET ALL`),
	)
}

// addGPUs gives a tenth of the nodes eight GPUs, with all their history, and makes a run that sees them.
func (c *cluster) addGPUs(ctx context.Context) error {
	return inTurn(c.exec(ctx, pastGPUs, oldest, thisHour), func() error { _, err := c.recommend(ctx, now); return err })
}

// pastGPUs leaves one GPU of each node free, and gives each of the others to a pod there.
const pastGPUs = `
	INSERT INTO tare_private.gpu_hours (hour, minutes, busy, peak_memory, memory, share, utilisation, watts, cluster_id, sharers,
		namespace, pod, device, kind, workload, controller, slot, node, model, profile)
	WITH nodes AS (SELECT node FROM (SELECT node, row_number() OVER (ORDER BY node) AS n FROM tare_private.node_plans) numbered WHERE n % 10 = 1),
	pods AS (SELECT *, row_number() OVER (PARTITION BY node ORDER BY md5(pod)) AS gpu
		FROM (SELECT DISTINCT node, namespace, pod, kind, workload FROM tare_private.pod_plans JOIN nodes USING (node) WHERE kind <> 'DaemonSet') placed)
	SELECT hour, (1::bigint << 60) - 1, CASE WHEN pod IS NULL THEN 0 ELSE (1::bigint << (60 * random())::integer) - 1 END,
		random() * 2 ^ 35, 80 * 2 ^ 30, 1, CASE WHEN pod IS NULL THEN 0 ELSE random() END, 60 + 300 * random(), (SELECT id FROM tare_private.clusters), 1,
		coalesce(namespace, ''), coalesce(pod, ''), 'GPU-' || md5(node || gpu)::uuid, coalesce(kind, ''), coalesce(workload, ''), coalesce(kind, ''), '',
		node, 'NVIDIA A100-SXM4-80GB', ''
	FROM (SELECT node, gpu FROM nodes, generate_series(0, 7) gpu) devices LEFT JOIN pods USING (node, gpu), generate_series($1::timestamptz, $2, '1 hour') hour
	ORDER BY hour`

const pastNodes = `
	INSERT INTO tare_private.node_readings (minute, list_id, cluster_id, load1, cpu_watts, gpu_watts)
	SELECT at, id, cluster_id, array_agg(8 * random()), array_agg(90 + 150 * random()), array_agg(CASE WHEN n % 10 = 1 THEN 500 + 2000 * random() END ORDER BY n)
	FROM tare_private.node_lists, generate_subscripts(nodes, 1) n, generate_series($1::timestamptz, $2, '1 minute') at GROUP BY at, id ORDER BY at`

const pastHPAs = `
	INSERT INTO tare_private.hpa_hours (hour, cluster_id, replicas, min_replicas, namespace, hpa)
	SELECT hour, id, current_replicas, min_replicas, namespace, hpa
	FROM (SELECT DISTINCT namespace, hpa, current_replicas, min_replicas FROM tare_private.hpa_plans) hpas, tare_private.clusters,
		generate_series($1::timestamptz, $2, '1 hour') hour ORDER BY hour`

// pastActions draws, for each run, the containers that had an action, and what it was.
var pastActions = fmt.Sprintf(`
	INSERT INTO tare_private.actions (cluster, at, action, outcome, code, reason, namespace, kind, workload, pod, container, node, before, after)
	WITH containers AS (SELECT row_number() OVER () AS n, cluster, status, reason, namespace, kind, workload, pod, container, node,
		jsonb_build_object('cpu_request_millicores', cpu_current_millicores, 'memory_request_bytes', memory_current_bytes) AS before,
		jsonb_build_object('cpu_request_millicores', cpu_request_millicores, 'memory_request_bytes', memory_request_bytes, 'memory_limit_bytes', memory_limit_bytes) AS after
		FROM tare_private.pod_plans),
	total AS (SELECT count(*) FROM containers),
	drawn AS MATERIALIZED (
		SELECT run + random() * interval '1 minute' AS at, ceil(random() * count)::bigint AS n, random() * %[1]v AS what, random() AS luck
		FROM total, generate_series($1::timestamptz, $2::timestamptz - interval '5 minutes', '5 minutes') run, generate_series(1, (count * %[1]v / 288)::integer))
	SELECT cluster, at, action,
		CASE WHEN luck < 0.01 THEN 'refused' WHEN luck < 0.1 THEN 'skipped' ELSE 'applied' END,
		CASE action WHEN 'qos' THEN 'qos_active' WHEN 'cost' THEN 'in_unit' WHEN 'power' THEN 'eco' ELSE status END,
		CASE action WHEN 'cost' THEN 'policy ' || workload || ', unit spot: priority 5' ELSE reason END,
		namespace, kind, workload, pod, container, node,
		CASE action WHEN 'resize' THEN before END,
		CASE action WHEN 'qos' THEN '{"qos_level": -1}' WHEN 'cost' THEN '{"deletion_cost": 5}' ELSE after END
	FROM drawn JOIN containers USING (n),
	LATERAL (SELECT CASE WHEN what < 0.01 THEN 'power' WHEN what < %[2]v / 2 THEN 'qos' WHEN what < %[2]v THEN 'cost' ELSE 'resize' END) a (action)`,
	resizesADay+otherActionsADay, otherActionsADay)

const pastRuns = `
	INSERT INTO tare_private.runs (cluster, computed_at, strategy, status, started_at, finished_at, usage_through, workloads, pods, nodes, evictions)
	SELECT r.cluster, at, strategy, status, at, at + (finished_at - started_at) * (1 + random()), at, workloads, pods, nodes, evictions
	FROM tare_private.runs r JOIN tare_private.latest_runs ON run_id = id, generate_series($1::timestamptz, $2, '5 minutes') at ORDER BY at`

const pastPromises = `
	INSERT INTO tare_private.promises (run_id, resource, promised, observed, observed_hours, multiplier, evidence_hours, needed_hours)
	SELECT id, resource, promised, promised * random(), observed_hours, multiplier, evidence_hours, needed_hours
	FROM tare_private.promises JOIN tare_private.latest_runs USING (run_id), tare_private.runs WHERE id > run_id`

var pastHistory = fmt.Sprintf(`
	INSERT INTO tare_private.history (subject_id, run_id, computed_at, mode, status,
		cpu_declared_millicores, cpu_request_millicores, cpu_static_millicores, memory_declared_bytes, memory_request_bytes, memory_static_bytes, memory_limit_bytes)
	SELECT subject_id, r.id, r.computed_at, mode, h.status, cpu_declared_millicores, cpu_request_millicores * (0.5 + random()), cpu_static_millicores,
		memory_declared_bytes, memory_request_bytes, memory_static_bytes, memory_limit_bytes
	FROM (SELECT DISTINCT ON (subject_id) * FROM tare_private.history) h, tare_private.runs r
	WHERE r.id > (SELECT run_id FROM tare_private.latest_runs) AND (r.id + subject_id) %% %d = 0 ORDER BY r.id`, 288/sizesADay)

const pastKills = `
	INSERT INTO tare_private.oom_kills (cluster, at, namespace, pod, container, kind, workload, controller, slot, memory_limit)
	SELECT cluster, $1::timestamptz + random() * ($2::timestamptz - $1::timestamptz), namespace, pod, container, kind, workload, kind, '', coalesce(memory_limit_bytes, 0)
	FROM tare_private.pod_plans WHERE random() < 0.1`
