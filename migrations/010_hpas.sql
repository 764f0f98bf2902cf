-- +goose Up
-- HorizontalPodAutoscalers: their replicas hour by hour, and what each run finds of their targets.

CREATE TABLE tare_private.hpa_hours (
    hour         timestamptz NOT NULL,
    cluster_id   integer NOT NULL,
    replicas     integer NOT NULL,
    min_replicas integer NOT NULL,
    namespace    text NOT NULL,
    hpa          text NOT NULL,
    PRIMARY KEY (cluster_id, hour, namespace, hpa)
);

CREATE VIEW tare.hpa_replicas_hourly AS
SELECT c.name AS cluster, h.namespace, h.hpa, h.hour, h.replicas, h.min_replicas
FROM tare_private.clusters c
JOIN tare_private.hpa_hours h ON h.cluster_id = c.id;

COMMENT ON VIEW tare.hpa_replicas_hourly IS 'The replicas of each HorizontalPodAutoscaler, for each hour.';
COMMENT ON COLUMN tare.hpa_replicas_hourly.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.hpa_replicas_hourly.namespace IS 'Namespace of the HPA.';
COMMENT ON COLUMN tare.hpa_replicas_hourly.hpa IS 'Name of the HPA.';
COMMENT ON COLUMN tare.hpa_replicas_hourly.hour IS 'Start of the hour.';
COMMENT ON COLUMN tare.hpa_replicas_hourly.replicas IS 'The most replicas that it ran in the hour.';
COMMENT ON COLUMN tare.hpa_replicas_hourly.min_replicas IS 'Its highest minimum in the hour.';

CREATE TABLE tare_private.hpa_plans (
    cluster                        text NOT NULL,
    namespace                      text NOT NULL,
    kind                           text NOT NULL,
    workload                       text NOT NULL,
    hpa                            text NOT NULL,
    scaled_object                  text,
    resource                       text NOT NULL,
    container                      text,
    computed_at                    timestamptz NOT NULL,
    status                         text NOT NULL,
    unit                           text NOT NULL,
    target_utilization             integer,
    threshold                      bigint,
    min_replicas                   integer,
    max_replicas                   integer,
    current_replicas               integer,
    mean_replicas                  double precision,
    most_replicas                  integer,
    hours_at_max                   integer,
    scaled_at                      timestamptz,
    peak_demand                    bigint,
    declared_request               bigint,
    static_request                 bigint,
    decoupled_request              bigint,
    decoupled_static_request       bigint,
    recommended_min_replicas       integer,
    recommended_max_replicas       integer,
    recommended_target_utilization integer,
    late_hours                     text[] NOT NULL,
    advice_codes                   text[] NOT NULL,
    advice                         text
);
CREATE INDEX ON tare_private.hpa_plans (cluster, namespace, workload);

CREATE VIEW tare.hpa_recommendations AS
SELECT cluster, namespace, split_part(kind, '.', 1) AS kind, substring(kind FROM '\.(.*)') AS api_group, workload, hpa, scaled_object,
       resource, container, computed_at, status, unit, target_utilization, threshold, min_replicas, max_replicas, current_replicas,
       mean_replicas, most_replicas, hours_at_max, scaled_at, peak_demand, declared_request, static_request, decoupled_request,
       decoupled_static_request, recommended_min_replicas, recommended_max_replicas, recommended_target_utilization, late_hours, advice_codes, advice
FROM tare_private.hpa_plans;

COMMENT ON VIEW tare.hpa_recommendations IS 'The latest advice for each CPU or memory target of each HorizontalPodAutoscaler. Tare never changes replicas or bounds.';
COMMENT ON COLUMN tare.hpa_recommendations.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.hpa_recommendations.namespace IS 'Namespace of the HPA and its workload.';
COMMENT ON COLUMN tare.hpa_recommendations.kind IS 'Kind of the workload.';
COMMENT ON COLUMN tare.hpa_recommendations.api_group IS 'API group of the kind; null if it is the usual one, or unknown.';
COMMENT ON COLUMN tare.hpa_recommendations.workload IS 'Name of the workload.';
COMMENT ON COLUMN tare.hpa_recommendations.hpa IS 'Name of the HPA.';
COMMENT ON COLUMN tare.hpa_recommendations.scaled_object IS 'Name of the KEDA ScaledObject that owns the HPA; null if none is known to.';
COMMENT ON COLUMN tare.hpa_recommendations.resource IS 'cpu or memory.';
COMMENT ON COLUMN tare.hpa_recommendations.container IS 'The container of a ContainerResource metric; null if the target covers the whole pod.';
COMMENT ON COLUMN tare.hpa_recommendations.computed_at IS 'The time that the run decided for.';
COMMENT ON COLUMN tare.hpa_recommendations.status IS 'idle (it stayed at its minimum), scaling, decoupled (by Tare), average_value (by its owner) or unknown.';
COMMENT ON COLUMN tare.hpa_recommendations.unit IS 'millicores or bytes: the unit of threshold, peak_demand and the requests.';
COMMENT ON COLUMN tare.hpa_recommendations.target_utilization IS 'The target in percent of requests, or the one that Tare has replaced; else null.';
COMMENT ON COLUMN tare.hpa_recommendations.threshold IS 'The usage of one pod above which replicas are added, at the declared requests; null if unknown.';
COMMENT ON COLUMN tare.hpa_recommendations.min_replicas IS 'The HPA''s minimum; null if unknown.';
COMMENT ON COLUMN tare.hpa_recommendations.max_replicas IS 'The HPA''s maximum; null if unknown.';
COMMENT ON COLUMN tare.hpa_recommendations.current_replicas IS 'The replicas that it runs now; null if unknown.';
COMMENT ON COLUMN tare.hpa_recommendations.mean_replicas IS 'The mean number of pods with usage, over the history kept; null without any.';
COMMENT ON COLUMN tare.hpa_recommendations.most_replicas IS 'The most replicas in that history; null if unknown.';
COMMENT ON COLUMN tare.hpa_recommendations.hours_at_max IS 'The hours of that history in which it reached its maximum; null if unknown.';
COMMENT ON COLUMN tare.hpa_recommendations.scaled_at IS 'When it was last above its minimum, to within an hour; null if it never was in that history.';
COMMENT ON COLUMN tare.hpa_recommendations.peak_demand IS 'The highest demand of all replicas together; null without a whole hour of usage.';
COMMENT ON COLUMN tare.hpa_recommendations.declared_request IS 'What the covered containers of one pod declare together.';
COMMENT ON COLUMN tare.hpa_recommendations.static_request IS 'Their static size under the target as its owner wrote it.';
COMMENT ON COLUMN tare.hpa_recommendations.decoupled_request IS 'What they would request with threshold as an AverageValue target; null unless that is less than static_request.';
COMMENT ON COLUMN tare.hpa_recommendations.decoupled_static_request IS 'Their static size with threshold as an AverageValue target, which is what a patch has.';
COMMENT ON COLUMN tare.hpa_recommendations.recommended_min_replicas IS 'A lower minimum that would do; else null.';
COMMENT ON COLUMN tare.hpa_recommendations.recommended_max_replicas IS 'A higher maximum, for an HPA that is pinned at its own; else null.';
COMMENT ON COLUMN tare.hpa_recommendations.recommended_target_utilization IS 'A higher target, for one that wastes most of the requests; else null.';
COMMENT ON COLUMN tare.hpa_recommendations.late_hours IS 'Hours of the week, in the configured zone, in which scaling came too late every week.';
COMMENT ON COLUMN tare.hpa_recommendations.advice_codes IS 'A short and stable code for each piece of advice.';
COMMENT ON COLUMN tare.hpa_recommendations.advice IS 'The advice in words; null if there is none.';

ALTER TABLE tare_private.workload_plans
    ADD cpu_decoupled_millicores bigint,
    ADD memory_decoupled_bytes   bigint;

CREATE OR REPLACE VIEW tare.workload_recommendations AS
SELECT cluster, namespace, split_part(kind, '.', 1) AS kind, workload, container, computed_at, mode, replicas, labels, history_hours,
       status, reason, oom_count, cpu_declared_millicores, cpu_current_millicores, cpu_base_millicores,
       cpu_peak_millicores, cpu_request_millicores, cpu_static_millicores, cpu_limit_millicores,
       memory_declared_bytes, memory_current_bytes, memory_base_bytes, memory_peak_bytes,
       memory_request_bytes, memory_static_bytes, memory_limit_bytes,
       substring(kind FROM '\.(.*)') AS api_group, cpu_declared_limit_millicores, memory_declared_limit_bytes,
       cpu_burstable_millicores, memory_burstable_bytes, cpu_decoupled_millicores, memory_decoupled_bytes
FROM tare_private.workload_plans;

COMMENT ON COLUMN tare.workload_recommendations.cpu_decoupled_millicores IS 'CPU request under tare.sh/hpa=decouple; null unless that is less than the static one.';
COMMENT ON COLUMN tare.workload_recommendations.memory_decoupled_bytes IS 'Memory request under tare.sh/hpa=decouple; null unless that is less than the static one.';
