-- +goose Up
-- The risk that was promised beside the overload that was seen, as each run knew them.

CREATE TABLE tare_private.promises (
    run_id         bigint NOT NULL REFERENCES tare_private.runs ON DELETE CASCADE,
    resource       text NOT NULL,
    promised       double precision NOT NULL,
    observed       double precision,
    observed_hours double precision NOT NULL,
    multiplier     double precision,
    evidence_hours double precision NOT NULL,
    needed_hours   double precision NOT NULL,
    PRIMARY KEY (run_id, resource)
);

CREATE VIEW tare.overload AS
SELECT r.cluster, r.computed_at, l.run_id IS NOT NULL AS latest, p.resource, r.strategy,
       p.multiplier IS NOT NULL AS calibrated, p.promised, p.observed, p.observed_hours AS observed_node_hours,
       p.multiplier, p.evidence_hours AS evidence_node_hours, p.needed_hours AS needed_node_hours
FROM tare_private.promises p
JOIN tare_private.runs r ON r.id = p.run_id
LEFT JOIN tare_private.latest_runs l ON l.run_id = p.run_id;

COMMENT ON VIEW tare.overload IS 'Promised against observed overload of the nodes'' pools, for each run and resource.';
COMMENT ON COLUMN tare.overload.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.overload.computed_at IS 'The time that the run decided for.';
COMMENT ON COLUMN tare.overload.latest IS 'True for the cluster''s latest run.';
COMMENT ON COLUMN tare.overload.resource IS 'cpu or memory.';
COMMENT ON COLUMN tare.overload.strategy IS 'The configured strategy for the headroom pool.';
COMMENT ON COLUMN tare.overload.calibrated IS 'True if pools are sized to the promise. False under another strategy, and while peak stands in for lack of evidence.';
COMMENT ON COLUMN tare.overload.promised IS 'The configured risk, as a fraction of the time.';
COMMENT ON COLUMN tare.overload.observed IS 'Fraction of the last week in which a pool''s usage was above its planned requests; null if none was observed.';
COMMENT ON COLUMN tare.overload.observed_node_hours IS 'The node-hours behind observed. They start anew when the strategy changes.';
COMMENT ON COLUMN tare.overload.multiplier IS 'How many scales a pool reserves above its centre; null unless calibrated.';
COMMENT ON COLUMN tare.overload.evidence_node_hours IS 'Node-hours of residuals that the multiplier comes from.';
COMMENT ON COLUMN tare.overload.needed_node_hours IS 'Node-hours of residuals that the promise calls for.';
