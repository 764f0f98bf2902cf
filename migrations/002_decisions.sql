-- +goose Up
-- What the recommender and the applier write. The views explain the columns.

CREATE TABLE tare_private.runs (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster       text NOT NULL,
    computed_at   timestamptz NOT NULL,
    strategy      text NOT NULL,
    status        text NOT NULL,
    started_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    finished_at   timestamptz,
    error         text,
    usage_through timestamptz,
    workloads     integer,
    pods          integer,
    nodes         integer,
    evictions     integer
);
CREATE INDEX ON tare_private.runs (cluster, computed_at);

-- Programs read a run from its document and people from the plan tables, so a
-- decision can gain a field without a migration. Publishing and pruning lock this row.
CREATE TABLE tare_private.latest_runs (
    cluster           text PRIMARY KEY,
    run_id            bigint NOT NULL,
    accounted_through timestamptz NOT NULL, -- savings cover the time up to this
    document          bytea NOT NULL,       -- see document.go in the store; the first byte names the format
    state_at          timestamptz,          -- the latest time that a run decided for
    state             bytea                 -- what that run hands to the next: JSON, gzipped
);
ALTER TABLE tare_private.latest_runs ALTER document SET STORAGE EXTERNAL, ALTER state SET STORAGE EXTERNAL;

CREATE TABLE tare_private.workload_plans (
    cluster                 text NOT NULL,
    namespace               text NOT NULL,
    kind                    text NOT NULL,
    workload                text NOT NULL,
    container               text NOT NULL,
    computed_at             timestamptz NOT NULL,
    mode                    text NOT NULL,
    replicas                integer NOT NULL,
    labels                  jsonb NOT NULL,
    history_hours           double precision NOT NULL,
    status                  text NOT NULL,
    reason                  text,
    oom_count               integer NOT NULL,
    cpu_declared_millicores bigint,
    cpu_current_millicores  bigint,
    cpu_base_millicores     bigint,
    cpu_peak_millicores     bigint,
    cpu_request_millicores  bigint,
    cpu_static_millicores   bigint,
    cpu_limit_millicores    bigint,
    memory_declared_bytes   bigint,
    memory_current_bytes    bigint,
    memory_base_bytes       bigint,
    memory_peak_bytes       bigint,
    memory_request_bytes    bigint,
    memory_static_bytes     bigint,
    memory_limit_bytes      bigint,
    PRIMARY KEY (cluster, namespace, kind, workload, container)
);

CREATE TABLE tare_private.pod_plans (
    cluster                 text NOT NULL,
    namespace               text NOT NULL,
    kind                    text NOT NULL,
    workload                text NOT NULL,
    pod                     text NOT NULL,
    container               text NOT NULL,
    node                    text,
    computed_at             timestamptz NOT NULL,
    mode                    text NOT NULL,
    labels                  jsonb NOT NULL,
    status                  text NOT NULL,
    reason                  text,
    eviction_ranking        text,
    evict                   boolean NOT NULL,
    eviction_order          integer,
    cpu_declared_millicores bigint,
    cpu_current_millicores  bigint,
    cpu_used_millicores     bigint,
    cpu_base_millicores     bigint,
    cpu_peak_millicores     bigint,
    cpu_request_millicores  bigint,
    cpu_limit_millicores    bigint,
    memory_declared_bytes   bigint,
    memory_current_bytes    bigint,
    memory_used_bytes       bigint,
    memory_base_bytes       bigint,
    memory_peak_bytes       bigint,
    memory_request_bytes    bigint,
    memory_limit_bytes      bigint
);
CREATE INDEX ON tare_private.pod_plans (cluster, namespace, workload);

CREATE TABLE tare_private.node_plans (
    cluster                    text NOT NULL,
    node                       text NOT NULL,
    computed_at                timestamptz NOT NULL,
    fits                       boolean NOT NULL,
    load_per_core              double precision,
    cpu_allocatable_millicores bigint,
    cpu_requested_millicores   bigint NOT NULL,
    cpu_planned_millicores     bigint NOT NULL,
    cpu_needed_millicores      bigint NOT NULL,
    cpu_pool_millicores        bigint NOT NULL,
    memory_allocatable_bytes   bigint,
    memory_requested_bytes     bigint NOT NULL,
    memory_planned_bytes       bigint NOT NULL,
    memory_needed_bytes        bigint NOT NULL,
    memory_pool_bytes          bigint NOT NULL,
    PRIMARY KEY (cluster, node)
);

CREATE TABLE tare_private.power_plans (
    cluster          text NOT NULL,
    node             text NOT NULL,
    profile          text NOT NULL,
    policy           text NOT NULL,
    reason           text,
    computed_at      timestamptz NOT NULL,
    preview          boolean NOT NULL,
    sensitive_pods   integer NOT NULL,
    density          double precision,
    cpu_model        text,
    cpu_cores        bigint,
    gpu_model        text,
    gpus             bigint,
    watts            double precision,
    watts_per_minute double precision,
    cpu_utilisation  double precision,
    PRIMARY KEY (cluster, node)
);

-- Sizes follow the hour, so history is long: it names its subject by number.
CREATE TABLE tare_private.subjects (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster   text NOT NULL,
    namespace text NOT NULL,
    kind      text NOT NULL,
    workload  text NOT NULL,
    container text NOT NULL,
    UNIQUE (cluster, namespace, kind, workload, container)
);

CREATE TABLE tare_private.history (
    subject_id              bigint NOT NULL,
    run_id                  bigint NOT NULL,
    computed_at             timestamptz NOT NULL,
    cpu_declared_millicores bigint,
    cpu_request_millicores  bigint,
    cpu_static_millicores   bigint,
    cpu_limit_millicores    bigint,
    memory_declared_bytes   bigint,
    memory_request_bytes    bigint,
    memory_static_bytes     bigint,
    memory_limit_bytes      bigint,
    mode                    text NOT NULL,
    status                  text NOT NULL,
    PRIMARY KEY (subject_id, run_id)
);

CREATE TABLE tare_private.savings (
    cluster                      text NOT NULL,
    day                          date NOT NULL,
    namespace                    text NOT NULL,
    kind                         text NOT NULL,
    workload                     text NOT NULL,
    mode                         text NOT NULL,
    labels                       jsonb NOT NULL,
    replica_hours                double precision NOT NULL,
    cpu_declared_core_hours      double precision NOT NULL,
    cpu_current_core_hours       double precision NOT NULL,
    cpu_recommended_core_hours   double precision NOT NULL,
    cpu_used_core_hours          double precision,
    cpu_held_core_hours          double precision NOT NULL,
    memory_declared_gib_hours    double precision NOT NULL,
    memory_current_gib_hours     double precision NOT NULL,
    memory_recommended_gib_hours double precision NOT NULL,
    memory_used_gib_hours        double precision,
    memory_held_gib_hours        double precision NOT NULL,
    PRIMARY KEY (cluster, day, namespace, kind, workload)
);

CREATE TABLE tare_private.actions (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster   text NOT NULL,
    at        timestamptz NOT NULL,
    action    text NOT NULL,
    outcome   text NOT NULL,
    code      text,
    reason    text,
    namespace text,
    kind      text,
    workload  text,
    pod       text,
    container text,
    node      text,
    before    jsonb,
    after     jsonb
);
CREATE INDEX ON tare_private.actions (cluster, at);
CREATE INDEX ON tare_private.actions (cluster, namespace, workload, at);
