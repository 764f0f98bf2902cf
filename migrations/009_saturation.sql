-- +goose Up
-- The risk now bounds saturation: usage above what a node has. The views keep their columns.

COMMENT ON COLUMN tare.node_recommendations.fits IS 'True if what the node needs is within its allocatable, before any eviction. Under calibrated, an excess that is no risk yet also fits.';
COMMENT ON COLUMN tare.node_recommendations.cpu_needed_millicores IS 'CPU for bases, pool and unchanged pods together. Under calibrated, a node that doesn''t fit counts its pods'' needs.';
COMMENT ON COLUMN tare.node_recommendations.memory_needed_bytes IS 'Memory for bases, pool and unchanged pods together, counted as the CPU is.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_request_millicores IS 'CPU request that a new pod gets.';
COMMENT ON COLUMN tare.workload_recommendations.memory_request_bytes IS 'Memory request that a new pod gets.';
COMMENT ON COLUMN tare.recommendation_history.cpu_request_millicores IS 'CPU request that a new pod got from this run on.';
COMMENT ON COLUMN tare.recommendation_history.memory_request_bytes IS 'Memory request that a new pod got from this run on.';
COMMENT ON VIEW tare.overload IS 'Promised against observed saturation of the nodes, for each run and resource.';
COMMENT ON COLUMN tare.overload.strategy IS 'The configured strategy.';
COMMENT ON COLUMN tare.overload.calibrated IS 'True if requests are sized to the promise. False under another strategy, and while evidence is short.';
COMMENT ON COLUMN tare.overload.promised IS 'The configured risk, as a fraction of node time.';
COMMENT ON COLUMN tare.overload.observed IS 'Fraction of node time in the last week in which usage was above what the node has; null if none was observed.';
COMMENT ON COLUMN tare.overload.multiplier IS 'The level of caution: 0 is near the mean, 18 is the most in the history, and 19 to 21 add a margin; null unless calibrated.';
COMMENT ON COLUMN tare.overload.evidence_node_hours IS 'Node-hours that the history fills when it is packed at that level.';
COMMENT ON COLUMN tare.overload.needed_node_hours IS 'Node-hours of evidence that the promise calls for.';
