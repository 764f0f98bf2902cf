-- +goose Up
-- GPUs: each pod's hours on each device, and the advice that follows.

CREATE TABLE tare_private.gpu_hours (
    hour        timestamptz NOT NULL,
    minutes     bigint NOT NULL, -- bit i is set if minute i was measured
    busy        bigint NOT NULL, -- and here, if the device worked in it
    peak_memory bigint NOT NULL, -- bytes; -1 if not measured
    memory      bigint NOT NULL,
    share       double precision NOT NULL,
    utilisation double precision NOT NULL,
    watts       double precision NOT NULL, -- of the whole GPU; 0 if not measured
    cluster_id  integer NOT NULL,
    sharers     integer NOT NULL,
    namespace   text COLLATE "C" NOT NULL, -- empty, like pod, for a free device
    pod         text COLLATE "C" NOT NULL,
    device      text COLLATE "C" NOT NULL,
    kind        text NOT NULL,
    workload    text NOT NULL,
    controller  text NOT NULL,
    slot        text NOT NULL,
    node        text NOT NULL,
    model       text NOT NULL,
    profile     text NOT NULL,
    PRIMARY KEY (cluster_id, hour, namespace, pod, device, sharers)
) WITH (fillfactor = 80); -- the present hour is updated in place

CREATE TABLE tare_private.gpu_plans (
    cluster                  text NOT NULL,
    namespace                text NOT NULL,
    kind                     text NOT NULL,
    api_group                text,
    workload                 text NOT NULL,
    computed_at              timestamptz NOT NULL,
    labels                   jsonb NOT NULL,
    gpu_model                text,
    mig_profile              text,
    shared                   boolean NOT NULL,
    gpus                     double precision NOT NULL,
    history_hours            double precision NOT NULL,
    gpu_hours                double precision NOT NULL,
    idle_gpu_hours           double precision NOT NULL,
    idle_cost                double precision NOT NULL,
    currency                 text NOT NULL,
    price_source             text NOT NULL,
    mean_utilisation         double precision NOT NULL,
    busiest_hour_utilisation double precision NOT NULL,
    peak_memory_bytes        bigint,
    memory_bytes             bigint,
    kwh                      double precision,
    last_seen_at             timestamptz NOT NULL,
    last_busy_at             timestamptz,
    advice                   text NOT NULL,
    target                   text,
    confidence               text NOT NULL,
    reason                   text NOT NULL
);
CREATE INDEX ON tare_private.gpu_plans (cluster);

CREATE VIEW tare.gpu_recommendations AS
SELECT cluster, namespace, kind, api_group, workload, computed_at, labels, gpu_model, mig_profile, shared, gpus, history_hours, gpu_hours,
       idle_gpu_hours, idle_cost, currency, price_source, mean_utilisation, busiest_hour_utilisation, peak_memory_bytes, memory_bytes, kwh,
       last_seen_at, last_busy_at, advice, target, confidence, reason
FROM tare_private.gpu_plans;

COMMENT ON VIEW tare.gpu_recommendations IS 'Each workload that held a GPU in the 7 days before the latest run, with its idle time and advice. Minutes without a reading count as neither busy nor idle.';
COMMENT ON COLUMN tare.gpu_recommendations.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.gpu_recommendations.namespace IS 'Namespace of the workload.';
COMMENT ON COLUMN tare.gpu_recommendations.kind IS 'Kind of the workload; Pod if its owner is unknown.';
COMMENT ON COLUMN tare.gpu_recommendations.api_group IS 'API group of the kind; null if it is the usual one, or unknown.';
COMMENT ON COLUMN tare.gpu_recommendations.workload IS 'Name of the workload.';
COMMENT ON COLUMN tare.gpu_recommendations.computed_at IS 'The time that the run decided for.';
COMMENT ON COLUMN tare.gpu_recommendations.labels IS 'Chosen labels of the workload, else of its namespace.';
COMMENT ON COLUMN tare.gpu_recommendations.gpu_model IS 'Model of its latest GPU; null if unknown.';
COMMENT ON COLUMN tare.gpu_recommendations.mig_profile IS 'Profile of its latest MIG slice; null for a whole GPU.';
COMMENT ON COLUMN tare.gpu_recommendations.shared IS 'True if other pods mostly held the same devices.';
COMMENT ON COLUMN tare.gpu_recommendations.gpus IS 'GPUs that all its pods held in its last hour. A MIG slice or a shared GPU counts as its part.';
COMMENT ON COLUMN tare.gpu_recommendations.history_hours IS 'Hours in which it was measured.';
COMMENT ON COLUMN tare.gpu_recommendations.gpu_hours IS 'GPUs, times the hours in which they were measured.';
COMMENT ON COLUMN tare.gpu_recommendations.idle_gpu_hours IS 'The part of gpu_hours made of minutes under 1% utilisation.';
COMMENT ON COLUMN tare.gpu_recommendations.idle_cost IS 'idle_gpu_hours at the GPUs'' part of their nodes'' prices.';
COMMENT ON COLUMN tare.gpu_recommendations.currency IS 'Currency of the money.';
COMMENT ON COLUMN tare.gpu_recommendations.price_source IS 'file, opencost, flat, or placeholder if --gpu-price is at its default; the least exact among its GPUs.';
COMMENT ON COLUMN tare.gpu_recommendations.mean_utilisation IS 'Mean share of the time in which a kernel ran, from 0 to 1.';
COMMENT ON COLUMN tare.gpu_recommendations.busiest_hour_utilisation IS 'The most work of one device in one clock hour, as a share of all 60 minutes; at least the mean.';
COMMENT ON COLUMN tare.gpu_recommendations.peak_memory_bytes IS 'The most memory in use on one device; null if not measured.';
COMMENT ON COLUMN tare.gpu_recommendations.memory_bytes IS 'The memory of one device; null if not measured.';
COMMENT ON COLUMN tare.gpu_recommendations.kwh IS 'Its part of the energy of its GPUs; null if not measured.';
COMMENT ON COLUMN tare.gpu_recommendations.last_seen_at IS 'The last minute in which it held a GPU.';
COMMENT ON COLUMN tare.gpu_recommendations.last_busy_at IS 'The last minute in which one worked; null if none did.';
COMMENT ON COLUMN tare.gpu_recommendations.advice IS 'release, fewer_gpus, mig, smaller_gpu, share, release_when_idle, keep or too_little_data.';
COMMENT ON COLUMN tare.gpu_recommendations.target IS 'The number of GPUs, the MIG profile, the model or the pods for each GPU that the advice names; else null.';
COMMENT ON COLUMN tare.gpu_recommendations.confidence IS 'How sure the advice is: low, medium or high.';
COMMENT ON COLUMN tare.gpu_recommendations.reason IS 'The evidence for the advice, in words.';

CREATE VIEW tare.gpu_usage_hourly AS
SELECT c.name AS cluster, h.hour, nullif(h.namespace, '') COLLATE "default" AS namespace, nullif(split_part(h.kind, '.', 1), '') AS kind,
       nullif(h.workload, '') AS workload, nullif(h.pod, '') COLLATE "default" AS pod, nullif(h.node, '') AS node, h.device, nullif(h.model, '') AS gpu_model,
       h.share * bit_count(h.minutes::bit(64)) / 60 AS gpu_hours, h.share * bit_count((h.minutes & ~h.busy)::bit(64)) / 60 AS idle_gpu_hours,
       h.utilisation AS mean_utilisation, nullif(h.peak_memory, -1) AS peak_memory_bytes, nullif(h.watts, 0) * h.share AS mean_watts
FROM tare_private.gpu_hours h
JOIN tare_private.clusters c ON c.id = h.cluster_id;

COMMENT ON VIEW tare.gpu_usage_hourly IS 'Each pod''s use of each GPU or MIG slice in each hour, and the devices that no pod held. An hour has one more row for each change in the number of pods that share the device.';
COMMENT ON COLUMN tare.gpu_usage_hourly.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.gpu_usage_hourly.hour IS 'Start of the hour.';
COMMENT ON COLUMN tare.gpu_usage_hourly.namespace IS 'Namespace of the pod; null for a free device.';
COMMENT ON COLUMN tare.gpu_usage_hourly.kind IS 'Kind of the pod''s workload; null if unknown.';
COMMENT ON COLUMN tare.gpu_usage_hourly.workload IS 'Name of the pod''s workload; null if unknown.';
COMMENT ON COLUMN tare.gpu_usage_hourly.pod IS 'Name of the pod; null for a free device.';
COMMENT ON COLUMN tare.gpu_usage_hourly.node IS 'Name of the node; null if unknown.';
COMMENT ON COLUMN tare.gpu_usage_hourly.device IS 'UUID of the GPU, followed for a MIG slice by its number and profile.';
COMMENT ON COLUMN tare.gpu_usage_hourly.gpu_model IS 'Model of the GPU; null if unknown.';
COMMENT ON COLUMN tare.gpu_usage_hourly.gpu_hours IS 'The pod''s part of the GPU, times the time in which it was measured.';
COMMENT ON COLUMN tare.gpu_usage_hourly.idle_gpu_hours IS 'The part of gpu_hours made of minutes under 1% utilisation.';
COMMENT ON COLUMN tare.gpu_usage_hourly.mean_utilisation IS 'Mean share of the time in which a kernel ran, from 0 to 1.';
COMMENT ON COLUMN tare.gpu_usage_hourly.peak_memory_bytes IS 'The most memory in use; null if not measured.';
COMMENT ON COLUMN tare.gpu_usage_hourly.mean_watts IS 'The pod''s part of the GPU''s mean power; null if not measured.';
