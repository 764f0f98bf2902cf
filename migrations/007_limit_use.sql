-- +goose Up
-- How near a container came to its limits, at most, in one UTC day. -1 means "not measured".
-- At a row a day it stays small, so it is a plain table with TimescaleDB too.
CREATE TABLE tare_private.limit_use (
    day           timestamptz NOT NULL,
    unreclaimable bigint NOT NULL,  -- bytes that are not page cache
    cluster_id    integer NOT NULL,
    series_id     integer NOT NULL,
    throttled     integer NOT NULL, -- share of CFS periods, in millionths
    PRIMARY KEY (cluster_id, day, series_id)
) WITH (fillfactor = 80); -- today's rows are updated in place
