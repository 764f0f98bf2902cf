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

-- A large cluster has millions of actions, too many to count for each panel.
CREATE TABLE tare_private.action_counts (
    minute  timestamptz NOT NULL,
    latest  timestamptz NOT NULL,
    actions bigint NOT NULL,
    cluster text NOT NULL,
    action  text NOT NULL,
    outcome text NOT NULL,
    code    text NOT NULL, -- empty for none
    example text,
    PRIMARY KEY (cluster, minute, action, outcome, code)
);

-- In the order of the key, two writers can't deadlock.
-- +goose StatementBegin
CREATE FUNCTION tare_private.count_actions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tare_private.action_counts AS c (cluster, minute, action, outcome, code, actions, latest, example)
    SELECT cluster, date_bin('1 minute', at, 'epoch'), action, outcome, coalesce(code, ''), count(*), max(at), min(reason COLLATE "C")
    FROM added GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5
    ON CONFLICT (cluster, minute, action, outcome, code) DO UPDATE SET
        actions = c.actions + excluded.actions, latest = greatest(c.latest, excluded.latest), example = coalesce(c.example, excluded.example);
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER count_actions AFTER INSERT ON tare_private.actions
REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION tare_private.count_actions();

CREATE VIEW tare.action_counts AS
SELECT cluster, minute, action, outcome, nullif(code, '') AS code, actions, latest, example
FROM tare_private.action_counts;

COMMENT ON VIEW tare.action_counts IS 'The rows of actions, counted for each minute.';
COMMENT ON COLUMN tare.action_counts.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.action_counts.minute IS 'Start of the minute, unlike node_power.minute: 12:00 counts the actions from 12:00 until 12:01.';
COMMENT ON COLUMN tare.action_counts.action IS 'What was tried, such as resize.';
COMMENT ON COLUMN tare.action_counts.outcome IS 'applied, skipped, clamped, refused or failed.';
COMMENT ON COLUMN tare.action_counts.code IS 'The reason, as a short and stable code.';
COMMENT ON COLUMN tare.action_counts.actions IS 'How many there were.';
COMMENT ON COLUMN tare.action_counts.latest IS 'When the last of them happened.';
COMMENT ON COLUMN tare.action_counts.example IS 'The reason of one of them, in words.';
