-- +goose Up
-- A private table's kind now ends in the API group, as in StatefulSet.apps.kruise.io, unless that is the
-- kind's usual one or is unknown. So the keys stay as they are, and the views show the two apart.

ALTER TABLE tare_private.shards ADD retention interval; -- the last one that the shard was given; null for none

ALTER TABLE tare_private.workload_plans
    ADD cpu_declared_limit_millicores bigint,
    ADD memory_declared_limit_bytes   bigint,
    ADD cpu_burstable_millicores      bigint,
    ADD memory_burstable_bytes        bigint;

ALTER TABLE tare_private.pod_plans
    ADD cpu_current_limit_millicores bigint,
    ADD memory_current_limit_bytes   bigint;

CREATE OR REPLACE VIEW tare.workload_recommendations AS
SELECT cluster, namespace, split_part(kind, '.', 1) AS kind, workload, container, computed_at, mode, replicas, labels, history_hours,
       status, reason, oom_count, cpu_declared_millicores, cpu_current_millicores, cpu_base_millicores,
       cpu_peak_millicores, cpu_request_millicores, cpu_static_millicores, cpu_limit_millicores,
       memory_declared_bytes, memory_current_bytes, memory_base_bytes, memory_peak_bytes,
       memory_request_bytes, memory_static_bytes, memory_limit_bytes,
       substring(kind FROM '\.(.*)') AS api_group, cpu_declared_limit_millicores, memory_declared_limit_bytes,
       cpu_burstable_millicores, memory_burstable_bytes
FROM tare_private.workload_plans;

COMMENT ON COLUMN tare.workload_recommendations.kind IS 'Kind of the highest owner that has one pod template; Pod for a pod without an owner.';
COMMENT ON COLUMN tare.workload_recommendations.workload IS 'Name of that owner, or the name that groups its pods.';
COMMENT ON COLUMN tare.workload_recommendations.api_group IS 'API group of the kind; null if it is the usual one, or unknown.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_static_millicores IS 'CPU request that holds at any hour of any day: the one to put in Git.';
COMMENT ON COLUMN tare.workload_recommendations.memory_static_bytes IS 'Memory request that holds at any hour of any day: the one to put in Git.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_declared_limit_millicores IS 'CPU limit that the owner asked for; null if none.';
COMMENT ON COLUMN tare.workload_recommendations.memory_declared_limit_bytes IS 'Memory limit that the owner asked for; null if none.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_burstable_millicores IS 'Static CPU request under tare.sh/keep-guaranteed=false; null unless that would shrink a Guaranteed pod.';
COMMENT ON COLUMN tare.workload_recommendations.memory_burstable_bytes IS 'Static memory request under tare.sh/keep-guaranteed=false; null unless that would shrink a Guaranteed pod.';

CREATE OR REPLACE VIEW tare.pod_recommendations AS
SELECT cluster, namespace, split_part(kind, '.', 1) AS kind, workload, pod, container, node, computed_at, mode, labels, status, reason,
       eviction_ranking, evict, eviction_order, cpu_declared_millicores, cpu_current_millicores,
       cpu_used_millicores, cpu_base_millicores, cpu_peak_millicores, cpu_request_millicores,
       cpu_limit_millicores, memory_declared_bytes, memory_current_bytes, memory_used_bytes,
       memory_base_bytes, memory_peak_bytes, memory_request_bytes, memory_limit_bytes,
       substring(kind FROM '\.(.*)') AS api_group, cpu_current_limit_millicores, memory_current_limit_bytes
FROM tare_private.pod_plans;

COMMENT ON COLUMN tare.pod_recommendations.kind IS 'Kind of the highest owner that has one pod template; Pod for a pod without an owner.';
COMMENT ON COLUMN tare.pod_recommendations.workload IS 'Name of that owner, or the name that groups its pods.';
COMMENT ON COLUMN tare.pod_recommendations.api_group IS 'API group of the kind; null if it is the usual one, or unknown.';
COMMENT ON COLUMN tare.pod_recommendations.cpu_current_limit_millicores IS 'CPU limit that the container has now; null if none.';
COMMENT ON COLUMN tare.pod_recommendations.memory_current_limit_bytes IS 'Memory limit that the container has now; null if none.';

CREATE OR REPLACE VIEW tare.recommendation_history AS
SELECT s.cluster, s.namespace, split_part(s.kind, '.', 1) AS kind, s.workload, s.container, h.computed_at, h.run_id, h.mode, h.status,
       h.cpu_declared_millicores, h.cpu_request_millicores, h.cpu_static_millicores, h.cpu_limit_millicores,
       h.memory_declared_bytes, h.memory_request_bytes, h.memory_static_bytes, h.memory_limit_bytes,
       substring(s.kind FROM '\.(.*)') AS api_group
FROM tare_private.history h
JOIN tare_private.subjects s ON s.id = h.subject_id;

COMMENT ON COLUMN tare.recommendation_history.kind IS 'Kind of the highest owner that has one pod template; Pod for a pod without an owner.';
COMMENT ON COLUMN tare.recommendation_history.workload IS 'Name of that owner, or the name that groups its pods.';
COMMENT ON COLUMN tare.recommendation_history.api_group IS 'API group of the kind; null if it is the usual one, or unknown.';
COMMENT ON COLUMN tare.recommendation_history.cpu_static_millicores IS 'CPU request that holds at any hour of any day: the one to put in Git.';
COMMENT ON COLUMN tare.recommendation_history.memory_static_bytes IS 'Memory request that holds at any hour of any day: the one to put in Git.';

CREATE OR REPLACE VIEW tare.savings AS
SELECT cluster, day, namespace, split_part(kind, '.', 1) AS kind, workload, mode, labels, replica_hours, cpu_declared_core_hours,
       cpu_current_core_hours, cpu_recommended_core_hours, cpu_used_core_hours, cpu_held_core_hours,
       memory_declared_gib_hours, memory_current_gib_hours, memory_recommended_gib_hours,
       memory_used_gib_hours, memory_held_gib_hours,
       substring(kind FROM '\.(.*)') AS api_group
FROM tare_private.savings;

COMMENT ON COLUMN tare.savings.kind IS 'Kind of the highest owner that has one pod template; Pod for a pod without an owner.';
COMMENT ON COLUMN tare.savings.workload IS 'Name of that owner, or the name that groups its pods.';
COMMENT ON COLUMN tare.savings.api_group IS 'API group of the kind; null if it is the usual one, or unknown.';

CREATE OR REPLACE VIEW tare.actions AS
SELECT cluster, id, at, action, outcome, code, reason, namespace, split_part(kind, '.', 1) AS kind, workload, pod, container, node,
       before, after,
       substring(kind FROM '\.(.*)') AS api_group
FROM tare_private.actions;

COMMENT ON COLUMN tare.actions.kind IS 'Kind of the highest owner that has one pod template; Pod for a pod without an owner.';
COMMENT ON COLUMN tare.actions.workload IS 'Name of that owner, or the name that groups its pods.';
COMMENT ON COLUMN tare.actions.api_group IS 'API group of the kind; null if it is the usual one, or unknown.';

CREATE OR REPLACE VIEW tare.oom_kills AS
SELECT cluster, at, namespace, nullif(split_part(kind, '.', 1), '') AS kind, nullif(workload, '') AS workload, pod, container,
       nullif(memory_limit, 0) AS memory_limit_bytes, substring(kind FROM '\.(.*)') AS api_group
FROM tare_private.oom_kills;

COMMENT ON COLUMN tare.oom_kills.kind IS 'Kind of the highest owner that has one pod template; Pod for a pod without an owner; null while the owner is unknown.';
COMMENT ON COLUMN tare.oom_kills.workload IS 'Name of that owner, or the name that groups its pods; null while the owner is unknown.';
COMMENT ON COLUMN tare.oom_kills.api_group IS 'API group of the kind; null if it is the usual one, or unknown.';

CREATE OR REPLACE VIEW tare.usage_hourly AS
SELECT c.name AS cluster, s.namespace, nullif(split_part(s.kind, '.', 1), '') AS kind, nullif(s.workload, '') AS workload,
       s.pod, s.container, h.hour, true AS complete,
       bit_count(h.cpu_minutes::bit(64))::integer AS cpu_samples,
       nullif(h.cpu_mean, -1) / 1000::double precision AS cpu_mean_millicores,
       nullif(h.cpu_max, -1) / 1000::double precision AS cpu_max_millicores,
       bit_count(h.memory_minutes::bit(64))::integer AS memory_samples,
       nullif(h.memory_mean, -1) AS memory_mean_bytes,
       nullif(h.memory_max, -1) AS memory_max_bytes,
       substring(s.kind FROM '\.(.*)') AS api_group
FROM tare_private.clusters c
JOIN tare_private.series s ON s.cluster_id = c.id
JOIN tare_private.hourly_summaries h ON h.cluster_id = c.id AND h.series_id = s.id
UNION ALL
-- The same rules as model.Hour.Summary, for the hour that has no summary yet.
SELECT c.name, s.namespace, nullif(split_part(s.kind, '.', 1), ''), nullif(s.workload, ''),
       s.pod, s.container, date_trunc('hour', min(m.minute), 'UTC'), false,
       count(nullif(m.cpu, -1))::integer,
       avg(nullif(m.cpu, -1))::bigint / 1000::double precision,
       max(nullif(m.cpu, -1) + CASE WHEN m.constrained THEN 0 ELSE (m.cpu::bigint * m.pressure + 500000) / 1000000 END)
           / 1000::double precision,
       count(nullif(m.memory, -1))::integer,
       avg(nullif(m.memory, -1))::bigint,
       max(nullif(m.memory, -1)),
       substring(s.kind FROM '\.(.*)')
FROM tare_private.clusters c
JOIN tare_private.series s ON s.cluster_id = c.id
JOIN tare_private.recent_minutes m ON m.cluster_id = c.id AND m.series_id = s.id
GROUP BY c.id, s.id;

COMMENT ON COLUMN tare.usage_hourly.kind IS 'Kind of the highest owner that has one pod template; Pod for a pod without an owner; null while the owner is unknown.';
COMMENT ON COLUMN tare.usage_hourly.workload IS 'Name of that owner, or the name that groups its pods; null while the owner is unknown.';
COMMENT ON COLUMN tare.usage_hourly.api_group IS 'API group of the kind; null if it is the usual one, or unknown.';

COMMENT ON COLUMN tare.runs.status IS 'running, succeeded, failed, skipped (another run was under way, or its time was in the future or before the newest run''s) or interrupted (its process died).';
COMMENT ON COLUMN tare.runs.error IS 'Why it failed or was skipped.';
