-- +goose Up
-- What the collector writes. The large tables name their cluster by number and put
-- wide columns first, to save bytes; and have no foreign keys, which would slow COPY.

CREATE TABLE tare_private.clusters (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text NOT NULL UNIQUE,
    watermark     timestamptz, -- the last minute stored; writers of usage lock this row
    pruned_before timestamptz  -- the cluster needs no usage from before this
);

CREATE TABLE tare_private.series (
    first_minute timestamptz NOT NULL,
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster_id   integer NOT NULL,
    namespace    text NOT NULL,
    pod          text NOT NULL,
    container    text NOT NULL,
    -- The lineage: all empty while the owner is unknown.
    kind         text NOT NULL,
    workload     text NOT NULL,
    controller   text NOT NULL,
    slot         text NOT NULL,
    UNIQUE (cluster_id, namespace, pod, container)
);
CREATE INDEX ON tare_private.series (workload);

-- In the three tables of samples, CPU is in microcores, memory in bytes, pressure in
-- millionths, and -1 means "not measured". A minute is named by its end, an hour by its start.

-- Only the hour that is not complete yet.
CREATE TABLE tare_private.recent_minutes (
    minute      timestamptz NOT NULL,
    memory      bigint NOT NULL,
    cluster_id  integer NOT NULL,
    series_id   integer NOT NULL,
    cpu         integer NOT NULL,
    pressure    integer NOT NULL,
    constrained boolean NOT NULL,
    PRIMARY KEY (cluster_id, series_id, minute)
);

-- Written once. The arrays run from the hour's first measured minute to its last,
-- so that a pod which lives for two minutes doesn't pay for sixty.
CREATE TABLE tare_private.hourly_samples (
    hour        timestamptz NOT NULL,
    constrained bigint NOT NULL,   -- bit i is minute i of the hour
    cluster_id  integer NOT NULL,
    series_id   integer NOT NULL,
    skipped     smallint NOT NULL, -- minutes of the hour before the arrays begin
    cpu         integer[] NOT NULL,
    memory      bigint[] NOT NULL,
    pressure    integer[],         -- null when all zero
    PRIMARY KEY (cluster_id, hour, series_id)
);

CREATE TABLE tare_private.hourly_summaries (
    hour           timestamptz NOT NULL,
    cpu_minutes    bigint NOT NULL, -- bit i is set if minute i was measured
    memory_minutes bigint NOT NULL,
    cpu_max        bigint NOT NULL,
    cpu_mean       bigint NOT NULL,
    memory_max     bigint NOT NULL,
    memory_mean    bigint NOT NULL,
    cluster_id     integer NOT NULL,
    series_id      integer NOT NULL,
    constrained    boolean NOT NULL,
    PRIMARY KEY (series_id, hour)
);
CREATE INDEX ON tare_private.hourly_summaries (cluster_id, hour);

-- The watermark already keeps a minute from being written twice, and a key with
-- the node's name would nearly double the table.
CREATE TABLE tare_private.node_minutes (
    minute     timestamptz NOT NULL,
    load1      double precision,
    cpu_watts  double precision,
    gpu_watts  double precision,
    cluster_id integer NOT NULL,
    node       text NOT NULL,
    cpu_source text,
    gpu_source text
);
CREATE INDEX ON tare_private.node_minutes (cluster_id, minute);

CREATE TABLE tare_private.oom_kills (
    cluster      text NOT NULL,
    at           timestamptz NOT NULL,
    namespace    text NOT NULL,
    pod          text NOT NULL,
    container    text NOT NULL,
    kind         text NOT NULL,
    workload     text NOT NULL,
    controller   text NOT NULL,
    slot         text NOT NULL,
    memory_limit bigint NOT NULL,
    PRIMARY KEY (cluster, at, namespace, pod, container)
);

-- The highest CPU rate of a container's starts in one hour.
CREATE TABLE tare_private.startups (
    hour       timestamptz NOT NULL,
    at         timestamptz NOT NULL,
    cpu        bigint NOT NULL,
    cluster_id integer NOT NULL,
    series_id  integer NOT NULL,
    PRIMARY KEY (cluster_id, hour, series_id)
);

CREATE TABLE tare_private.gaps (
    cluster   text NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at   timestamptz NOT NULL,
    PRIMARY KEY (cluster, starts_at)
);

-- Apart from clusters, so that an inventory needn't wait for a long batch.
CREATE TABLE tare_private.inventories (
    cluster text PRIMARY KEY,
    at      timestamptz NOT NULL
);

CREATE TABLE tare_private.inventory_objects (
    cluster text NOT NULL,
    key     text COLLATE "C" NOT NULL, -- such as pod/NAMESPACE/NAME/UID
    digest  bytea NOT NULL,            -- of the object as it was written, to find changes without reading it
    object  jsonb NOT NULL,
    PRIMARY KEY (cluster, key)
);
