-- +goose Up
-- The public views of what was measured and what was done.

CREATE VIEW tare.usage_hourly AS
SELECT c.name AS cluster, s.namespace, nullif(s.kind, '') AS kind, nullif(s.workload, '') AS workload,
       s.pod, s.container, h.hour, true AS complete,
       bit_count(h.cpu_minutes::bit(64))::integer AS cpu_samples,
       nullif(h.cpu_mean, -1) / 1000::double precision AS cpu_mean_millicores,
       nullif(h.cpu_max, -1) / 1000::double precision AS cpu_max_millicores,
       bit_count(h.memory_minutes::bit(64))::integer AS memory_samples,
       nullif(h.memory_mean, -1) AS memory_mean_bytes,
       nullif(h.memory_max, -1) AS memory_max_bytes
FROM tare_private.clusters c
JOIN tare_private.series s ON s.cluster_id = c.id
JOIN tare_private.hourly_summaries h ON h.cluster_id = c.id AND h.series_id = s.id
UNION ALL
-- The same rules as model.Hour.Summary, for the hour that has no summary yet.
SELECT c.name, s.namespace, nullif(s.kind, ''), nullif(s.workload, ''),
       s.pod, s.container, date_trunc('hour', min(m.minute), 'UTC'), false,
       count(nullif(m.cpu, -1))::integer,
       avg(nullif(m.cpu, -1))::bigint / 1000::double precision,
       max(nullif(m.cpu, -1) + CASE WHEN m.constrained THEN 0 ELSE (m.cpu::bigint * m.pressure + 500000) / 1000000 END)
           / 1000::double precision,
       count(nullif(m.memory, -1))::integer,
       avg(nullif(m.memory, -1))::bigint,
       max(nullif(m.memory, -1))
FROM tare_private.clusters c
JOIN tare_private.series s ON s.cluster_id = c.id
JOIN tare_private.recent_minutes m ON m.cluster_id = c.id AND m.series_id = s.id
GROUP BY c.id, s.id;

COMMENT ON VIEW tare.usage_hourly IS 'Usage of each container in each UTC hour in which it was measured.';
COMMENT ON COLUMN tare.usage_hourly.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.usage_hourly.namespace IS 'Namespace of the workload.';
COMMENT ON COLUMN tare.usage_hourly.kind IS 'Kind of the top controller; null while the owner is unknown.';
COMMENT ON COLUMN tare.usage_hourly.workload IS 'Name of the top controller; null while the owner is unknown.';
COMMENT ON COLUMN tare.usage_hourly.pod IS 'Name of the pod.';
COMMENT ON COLUMN tare.usage_hourly.container IS 'Name of the container.';
COMMENT ON COLUMN tare.usage_hourly.hour IS 'Start of the hour.';
COMMENT ON COLUMN tare.usage_hourly.complete IS 'False for the hour that is still being collected.';
COMMENT ON COLUMN tare.usage_hourly.cpu_samples IS 'Number of CPU samples, from 0 to 60: one for each minute that was measured.';
COMMENT ON COLUMN tare.usage_hourly.cpu_mean_millicores IS 'Mean CPU usage of those samples, as measured: PSI does not raise it.';
COMMENT ON COLUMN tare.usage_hourly.cpu_max_millicores IS 'Highest CPU demand: usage, raised by the time spent waiting where PSI shows it. So it can exceed any usage that was measured.';
COMMENT ON COLUMN tare.usage_hourly.memory_samples IS 'Number of memory samples, from 0 to 60: one for each minute that was measured.';
COMMENT ON COLUMN tare.usage_hourly.memory_mean_bytes IS 'Mean working set of those samples.';
COMMENT ON COLUMN tare.usage_hourly.memory_max_bytes IS 'Highest working set.';

CREATE VIEW tare.node_power AS
SELECT c.name AS cluster, n.node, n.minute, n.cpu_watts, n.gpu_watts, n.cpu_source, n.gpu_source, n.load1
FROM tare_private.node_minutes n
JOIN tare_private.clusters c ON c.id = n.cluster_id;

COMMENT ON VIEW tare.node_power IS 'Power and load of each node in each minute.';
COMMENT ON COLUMN tare.node_power.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.node_power.node IS 'Name of the node.';
COMMENT ON COLUMN tare.node_power.minute IS 'End of the minute, as for every sample: 12:01 covers 12:00 to 12:01.';
COMMENT ON COLUMN tare.node_power.cpu_watts IS 'Power drawn by the CPUs; null if not measured.';
COMMENT ON COLUMN tare.node_power.gpu_watts IS 'Power drawn by the GPUs; null if not measured.';
COMMENT ON COLUMN tare.node_power.cpu_source IS 'The exporter that cpu_watts came from.';
COMMENT ON COLUMN tare.node_power.gpu_source IS 'The exporter that gpu_watts came from.';
COMMENT ON COLUMN tare.node_power.load1 IS 'The one-minute load average; null if not measured.';

CREATE VIEW tare.collection_gaps AS
SELECT cluster, starts_at, ends_at, (extract(epoch FROM ends_at - starts_at) / 60)::integer AS minutes
FROM tare_private.gaps;

COMMENT ON VIEW tare.collection_gaps IS 'Stretches of time for which the source had no usage at all. A gap is not zero usage.';
COMMENT ON COLUMN tare.collection_gaps.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.collection_gaps.starts_at IS 'Start of the first missing minute.';
COMMENT ON COLUMN tare.collection_gaps.ends_at IS 'End of the last missing minute.';
COMMENT ON COLUMN tare.collection_gaps.minutes IS 'Length of the gap.';

CREATE VIEW tare.shards AS
SELECT c.name AS cluster, s.name AS shard, nullif(s.namespaces, '{}') AS namespaces, s.watermark AS collected_through, s.seen_at
FROM tare_private.shards s
JOIN tare_private.clusters c ON c.id = s.cluster_id;

COMMENT ON VIEW tare.shards IS 'Each collector''s share of a cluster. A cluster with one collector has one shard.';
COMMENT ON COLUMN tare.shards.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.shards.shard IS 'Name of the shard.';
COMMENT ON COLUMN tare.shards.namespaces IS 'The namespaces that it collects; null for all that no other shard lists.';
COMMENT ON COLUMN tare.shards.collected_through IS 'The last minute that it has read; null before the first.';
COMMENT ON COLUMN tare.shards.seen_at IS 'When its collector last reached the database, by the database''s clock.';

CREATE VIEW tare.runs AS
SELECT cluster, id, computed_at, strategy, status, started_at, finished_at, error, usage_through, workloads,
       pods, nodes, evictions
FROM tare_private.runs;

COMMENT ON VIEW tare.runs IS 'Each run of the recommender, and how it ended.';
COMMENT ON COLUMN tare.runs.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.runs.id IS 'Rises with each run.';
COMMENT ON COLUMN tare.runs.computed_at IS 'The time that the run decided for.';
COMMENT ON COLUMN tare.runs.strategy IS 'The strategy for the headroom pool.';
COMMENT ON COLUMN tare.runs.status IS 'running, succeeded, failed, skipped (another run was under way) or interrupted (its process died).';
COMMENT ON COLUMN tare.runs.started_at IS 'When it began, by the database''s clock.';
COMMENT ON COLUMN tare.runs.finished_at IS 'When it ended; null if it is running or was interrupted.';
COMMENT ON COLUMN tare.runs.error IS 'Why it failed.';
COMMENT ON COLUMN tare.runs.usage_through IS 'The last minute of usage that it saw.';
COMMENT ON COLUMN tare.runs.workloads IS 'Workloads that it sized; null unless it succeeded.';
COMMENT ON COLUMN tare.runs.pods IS 'Pods that it planned; null unless it succeeded.';
COMMENT ON COLUMN tare.runs.nodes IS 'Nodes that it planned; null unless it succeeded.';
COMMENT ON COLUMN tare.runs.evictions IS 'Pods that it marked for eviction; null unless it succeeded.';

CREATE VIEW tare.actions AS
SELECT cluster, id, at, action, outcome, code, reason, namespace, kind, workload, pod, container, node,
       before, after
FROM tare_private.actions;

COMMENT ON VIEW tare.actions IS 'Every change that the applier made, was refused or chose not to make. Names are null where they don''t apply.';
COMMENT ON COLUMN tare.actions.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.actions.id IS 'Rises with each action.';
COMMENT ON COLUMN tare.actions.at IS 'When it happened.';
COMMENT ON COLUMN tare.actions.action IS 'What was tried, such as resize.';
COMMENT ON COLUMN tare.actions.outcome IS 'applied, skipped, clamped (a rule adjusted the size), refused or failed.';
COMMENT ON COLUMN tare.actions.code IS 'The reason, as a short and stable code.';
COMMENT ON COLUMN tare.actions.reason IS 'The reason, in words.';
COMMENT ON COLUMN tare.actions.namespace IS 'Namespace of the workload.';
COMMENT ON COLUMN tare.actions.kind IS 'Kind of the top controller; Pod for a pod without one.';
COMMENT ON COLUMN tare.actions.workload IS 'Name of the top controller.';
COMMENT ON COLUMN tare.actions.pod IS 'Name of the pod.';
COMMENT ON COLUMN tare.actions.container IS 'Name of the container.';
COMMENT ON COLUMN tare.actions.node IS 'Name of the node.';
COMMENT ON COLUMN tare.actions.before IS 'The values before, such as {"cpu_request_millicores": 500}.';
COMMENT ON COLUMN tare.actions.after IS 'The values that were set, or would have been.';
