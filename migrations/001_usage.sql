-- +goose Up
-- What the collector writes. The large tables name their cluster by number and put
-- wide columns first, to save bytes; and have no foreign keys, which would slow COPY.

CREATE TABLE tare_private.clusters (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text NOT NULL UNIQUE,
    watermark     timestamptz, -- the last minute that any shard has stored
    pruned_before timestamptz  -- the cluster needs no usage from before this
);

-- One for each collector. Its writes lock its row, and a change of who collects what locks them all.
CREATE TABLE tare_private.shards (
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster_id   integer NOT NULL,
    name         text NOT NULL,
    namespaces   text[] NOT NULL, -- empty for all that no other shard lists
    watermark    timestamptz,     -- it reads on from here; goes back when it gains a namespace that is behind
    inventory_at timestamptz,
    seen_at      timestamptz NOT NULL DEFAULT now(),
    UNIQUE (cluster_id, name)
);

CREATE TABLE tare_private.namespaces (
    cluster_id integer NOT NULL,
    name       text NOT NULL,
    shard_id   integer NOT NULL, -- the only one that writes to it; 0 for none
    through    timestamptz,      -- the last minute stored, by whichever shard; never goes back
    PRIMARY KEY (cluster_id, name)
);

CREATE TABLE tare_private.series (
    first_minute timestamptz NOT NULL,
    id           integer GENERATED ALWAYS AS IDENTITY (CYCLE) PRIMARY KEY, -- those of pruned series come free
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

-- Only the hour of each namespace that is not complete yet.
CREATE TABLE tare_private.recent_minutes (
    minute      timestamptz NOT NULL,
    memory      bigint NOT NULL,
    cluster_id  integer NOT NULL,
    shard_id    integer NOT NULL, -- that of the namespace
    series_id   integer NOT NULL,
    cpu         integer NOT NULL,
    pressure    integer NOT NULL,
    constrained boolean NOT NULL,
    PRIMARY KEY (cluster_id, series_id, minute)
);

-- Written once, and read by no view.
CREATE TABLE tare_private.hourly_samples (
    hour       timestamptz NOT NULL,
    cluster_id integer NOT NULL,
    series_id  integer NOT NULL,
    samples    bytea NOT NULL, -- see pack.go in the store; the first byte names the format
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

-- The first shard to read a minute writes it, under a lock on the cluster's row.
-- A key with the node's name would nearly double the table.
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

-- An object in a namespace is stored once, and stays when the namespace changes shards.
-- What every shard sees, such as a node, is stored for each.
CREATE TABLE tare_private.inventory_objects (
    cluster_id integer NOT NULL,
    shard_id   integer NOT NULL,          -- 0 for an object that belongs to its namespace
    key        text COLLATE "C" NOT NULL, -- such as pod/NAMESPACE/NAME/UID
    digest     bytea NOT NULL,            -- of the object as it was written, to find changes without reading it
    object     jsonb NOT NULL,
    PRIMARY KEY (cluster_id, key, shard_id)
);
