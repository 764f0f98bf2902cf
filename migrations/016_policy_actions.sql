-- +goose Up
-- The actions of QoS, placement and power lie among millions of resizes, each on a page of its own, and dashboards read
-- weeks of them. So the view takes them from a copy, in which they lie together. Triggers keep it, whichever release writes.
-- A covering index would refuse a long reason, and would help only with the pages that a vacuum has seen.

CREATE TABLE tare_private.policy_actions (LIKE tare_private.actions);
CREATE INDEX ON tare_private.policy_actions (cluster, at);
CREATE INDEX ON tare_private.policy_actions (cluster, namespace, workload, at);

-- +goose StatementBegin
CREATE FUNCTION tare_private.copy_policy_actions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        INSERT INTO tare_private.policy_actions
        SELECT * FROM changed WHERE action IN ('qos', 'window', 'cost', 'steer', 'placement', 'power', 'uncap');
    ELSE
        DELETE FROM tare_private.policy_actions p USING changed c WHERE (p.cluster, p.at, p.id) = (c.cluster, c.at, c.id);
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER add_policy_actions AFTER INSERT ON tare_private.actions
REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION tare_private.copy_policy_actions();

CREATE TRIGGER remove_policy_actions AFTER DELETE ON tare_private.actions
REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION tare_private.copy_policy_actions();

-- Creating the triggers has locked out other writers, so no row is missed or copied twice.
INSERT INTO tare_private.policy_actions
SELECT * FROM tare_private.actions WHERE action IN ('qos', 'window', 'cost', 'steer', 'placement', 'power', 'uncap') ORDER BY id;

-- Only with the condition outside the union does the planner skip the large table for a query that names these actions.
CREATE OR REPLACE VIEW tare.actions AS
SELECT cluster, id, at, action, outcome, code, reason, namespace, split_part(kind, '.', 1) AS kind, workload, pod, container, node,
       before, after,
       substring(kind FROM '\.(.*)') AS api_group
FROM (SELECT *, false AS copied FROM tare_private.actions UNION ALL SELECT *, true FROM tare_private.policy_actions) a
WHERE copied OR action NOT IN ('qos', 'window', 'cost', 'steer', 'placement', 'power', 'uncap');
