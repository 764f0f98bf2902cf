-- +goose Up
-- What the dashboards need besides.

CREATE VIEW tare.clusters AS
SELECT name AS cluster, watermark AS collected_through
FROM tare_private.clusters;

COMMENT ON VIEW tare.clusters IS 'Each cluster that has used this database.';
COMMENT ON COLUMN tare.clusters.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.clusters.collected_through IS 'The last minute of usage that is stored; null before the first.';

CREATE VIEW tare.oom_kills AS
SELECT cluster, at, namespace, nullif(kind, '') AS kind, nullif(workload, '') AS workload, pod, container,
       nullif(memory_limit, 0) AS memory_limit_bytes
FROM tare_private.oom_kills;

COMMENT ON VIEW tare.oom_kills IS 'Each time that a container was killed for lack of memory.';
COMMENT ON COLUMN tare.oom_kills.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.oom_kills.at IS 'When it was killed.';
COMMENT ON COLUMN tare.oom_kills.namespace IS 'Namespace of the workload.';
COMMENT ON COLUMN tare.oom_kills.kind IS 'Kind of the top controller; null while the owner is unknown.';
COMMENT ON COLUMN tare.oom_kills.workload IS 'Name of the top controller; null while the owner is unknown.';
COMMENT ON COLUMN tare.oom_kills.pod IS 'Name of the pod.';
COMMENT ON COLUMN tare.oom_kills.container IS 'Name of the container.';
COMMENT ON COLUMN tare.oom_kills.memory_limit_bytes IS 'Its memory limit at the time; null if it had none, or that is unknown.';

-- Resizes outnumber the other actions by far, and would hide them from a search by time.
CREATE INDEX ON tare_private.actions (cluster, action, at) WHERE action <> 'resize';
