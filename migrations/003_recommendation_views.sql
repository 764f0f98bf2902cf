-- +goose Up
-- The public views of what Tare recommends.

CREATE SCHEMA IF NOT EXISTS tare;
COMMENT ON SCHEMA tare IS 'Tare''s public views. An unknown value is null, never 0.';

CREATE VIEW tare.workload_recommendations AS
SELECT cluster, namespace, kind, workload, container, computed_at, mode, replicas, labels, history_hours,
       status, reason, oom_count, cpu_declared_millicores, cpu_current_millicores, cpu_base_millicores,
       cpu_peak_millicores, cpu_request_millicores, cpu_static_millicores, cpu_limit_millicores,
       memory_declared_bytes, memory_current_bytes, memory_base_bytes, memory_peak_bytes,
       memory_request_bytes, memory_static_bytes, memory_limit_bytes
FROM tare_private.workload_plans;

COMMENT ON VIEW tare.workload_recommendations IS 'The latest size for each container of each workload.';
COMMENT ON COLUMN tare.workload_recommendations.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.workload_recommendations.namespace IS 'Namespace of the workload.';
COMMENT ON COLUMN tare.workload_recommendations.kind IS 'Kind of the top controller; Pod for a pod without one.';
COMMENT ON COLUMN tare.workload_recommendations.workload IS 'Name of the top controller.';
COMMENT ON COLUMN tare.workload_recommendations.container IS 'Name of the container.';
COMMENT ON COLUMN tare.workload_recommendations.computed_at IS 'The time that the run decided for.';
COMMENT ON COLUMN tare.workload_recommendations.mode IS 'off, recommend or apply.';
COMMENT ON COLUMN tare.workload_recommendations.replicas IS 'Active pods that have the container.';
COMMENT ON COLUMN tare.workload_recommendations.labels IS 'Chosen labels of the workload, else of its namespace.';
COMMENT ON COLUMN tare.workload_recommendations.history_hours IS 'Hours of usage behind the size.';
COMMENT ON COLUMN tare.workload_recommendations.status IS 'ok, or a short code for what held the size back.';
COMMENT ON COLUMN tare.workload_recommendations.reason IS 'The status and each rule that changed a size, in words; null if there is nothing to say.';
COMMENT ON COLUMN tare.workload_recommendations.oom_count IS 'OOM kills in the last 7 days.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_declared_millicores IS 'CPU request that the owner asked for; null if none.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_current_millicores IS 'CPU request that the highest replica runs with; null if none.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_base_millicores IS 'Steady CPU demand: P75 of the last 10 minutes.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_peak_millicores IS 'Highest CPU demand of the last hour and of this hour on each of the last 7 days.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_request_millicores IS 'CPU request for a pod created in that hour.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_static_millicores IS 'CPU request that holds for the whole week: the one to put in Git.';
COMMENT ON COLUMN tare.workload_recommendations.cpu_limit_millicores IS 'CPU limit that goes with the request; null if none.';
COMMENT ON COLUMN tare.workload_recommendations.memory_declared_bytes IS 'Memory request that the owner asked for; null if none.';
COMMENT ON COLUMN tare.workload_recommendations.memory_current_bytes IS 'Memory request that the highest replica runs with; null if none.';
COMMENT ON COLUMN tare.workload_recommendations.memory_base_bytes IS 'Steady working set: P75 of the last 30 minutes.';
COMMENT ON COLUMN tare.workload_recommendations.memory_peak_bytes IS 'Highest working set of the last hour and of this hour on each of the last 7 days.';
COMMENT ON COLUMN tare.workload_recommendations.memory_request_bytes IS 'Memory request for a pod created in that hour.';
COMMENT ON COLUMN tare.workload_recommendations.memory_static_bytes IS 'Memory request that holds for the whole week: the one to put in Git.';
COMMENT ON COLUMN tare.workload_recommendations.memory_limit_bytes IS 'Memory limit that goes with the request; null if none.';

CREATE VIEW tare.pod_recommendations AS
SELECT cluster, namespace, kind, workload, pod, container, node, computed_at, mode, labels, status, reason,
       eviction_ranking, evict, eviction_order, cpu_declared_millicores, cpu_current_millicores,
       cpu_used_millicores, cpu_base_millicores, cpu_peak_millicores, cpu_request_millicores,
       cpu_limit_millicores, memory_declared_bytes, memory_current_bytes, memory_used_bytes,
       memory_base_bytes, memory_peak_bytes, memory_request_bytes, memory_limit_bytes
FROM tare_private.pod_plans;

COMMENT ON VIEW tare.pod_recommendations IS 'The latest size for each container of each pod, on the node where it runs.';
COMMENT ON COLUMN tare.pod_recommendations.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.pod_recommendations.namespace IS 'Namespace of the workload.';
COMMENT ON COLUMN tare.pod_recommendations.kind IS 'Kind of the top controller; Pod for a pod without one.';
COMMENT ON COLUMN tare.pod_recommendations.workload IS 'Name of the top controller.';
COMMENT ON COLUMN tare.pod_recommendations.pod IS 'Name of the pod.';
COMMENT ON COLUMN tare.pod_recommendations.container IS 'Name of the container.';
COMMENT ON COLUMN tare.pod_recommendations.node IS 'Name of the node.';
COMMENT ON COLUMN tare.pod_recommendations.computed_at IS 'The time that the run decided for.';
COMMENT ON COLUMN tare.pod_recommendations.mode IS 'apply if the plan is carried out; any other mode makes it a preview.';
COMMENT ON COLUMN tare.pod_recommendations.labels IS 'Chosen labels of the workload, else of its namespace.';
COMMENT ON COLUMN tare.pod_recommendations.status IS 'ok, or a short code for what held the size back.';
COMMENT ON COLUMN tare.pod_recommendations.reason IS 'The status and each rule that changed a size, in words; null if there is nothing to say.';
COMMENT ON COLUMN tare.pod_recommendations.eviction_ranking IS 'low, medium, high or no-eviction.';
COMMENT ON COLUMN tare.pod_recommendations.evict IS 'True if the node fits only without the pod.';
COMMENT ON COLUMN tare.pod_recommendations.eviction_order IS 'Place, from 1, among the candidates of a node that doesn''t fit; else null.';
COMMENT ON COLUMN tare.pod_recommendations.cpu_declared_millicores IS 'CPU request that the owner asked for; null if none.';
COMMENT ON COLUMN tare.pod_recommendations.cpu_current_millicores IS 'CPU request that the container runs with; null if none.';
COMMENT ON COLUMN tare.pod_recommendations.cpu_used_millicores IS 'Mean CPU usage of the last hour.';
COMMENT ON COLUMN tare.pod_recommendations.cpu_base_millicores IS 'Steady CPU demand: P75 of the last 10 minutes.';
COMMENT ON COLUMN tare.pod_recommendations.cpu_peak_millicores IS 'Highest CPU demand of the last hour and of this hour on each of the last 7 days.';
COMMENT ON COLUMN tare.pod_recommendations.cpu_request_millicores IS 'Planned CPU request; the current one where nothing is to change.';
COMMENT ON COLUMN tare.pod_recommendations.cpu_limit_millicores IS 'CPU limit that goes with the request; null if none.';
COMMENT ON COLUMN tare.pod_recommendations.memory_declared_bytes IS 'Memory request that the owner asked for; null if none.';
COMMENT ON COLUMN tare.pod_recommendations.memory_current_bytes IS 'Memory request that the container runs with; null if none.';
COMMENT ON COLUMN tare.pod_recommendations.memory_used_bytes IS 'Mean working set of the last hour.';
COMMENT ON COLUMN tare.pod_recommendations.memory_base_bytes IS 'Steady working set: P75 of the last 30 minutes.';
COMMENT ON COLUMN tare.pod_recommendations.memory_peak_bytes IS 'Highest working set of the last hour and of this hour on each of the last 7 days.';
COMMENT ON COLUMN tare.pod_recommendations.memory_request_bytes IS 'Planned memory request; the current one where nothing is to change.';
COMMENT ON COLUMN tare.pod_recommendations.memory_limit_bytes IS 'Memory limit that goes with the request; null if none.';

CREATE VIEW tare.node_recommendations AS
SELECT cluster, node, computed_at, fits, load_per_core, cpu_allocatable_millicores, cpu_requested_millicores,
       cpu_planned_millicores, cpu_needed_millicores, cpu_pool_millicores, memory_allocatable_bytes,
       memory_requested_bytes, memory_planned_bytes, memory_needed_bytes, memory_pool_bytes
FROM tare_private.node_plans;

COMMENT ON VIEW tare.node_recommendations IS 'The latest plan for each node, with only the pods in apply mode changed.';
COMMENT ON COLUMN tare.node_recommendations.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.node_recommendations.node IS 'Name of the node.';
COMMENT ON COLUMN tare.node_recommendations.computed_at IS 'The time that the run decided for.';
COMMENT ON COLUMN tare.node_recommendations.fits IS 'True if what the node needs is within its allocatable, before any eviction.';
COMMENT ON COLUMN tare.node_recommendations.load_per_core IS 'node_load1 over CPU capacity; null if unknown, or if Tare may be its cause.';
COMMENT ON COLUMN tare.node_recommendations.cpu_allocatable_millicores IS 'CPU that the node offers to pods.';
COMMENT ON COLUMN tare.node_recommendations.cpu_requested_millicores IS 'Sum of the CPU requests that its pods run with now, before the plan.';
COMMENT ON COLUMN tare.node_recommendations.cpu_planned_millicores IS 'Sum of their CPU requests once the plan is carried out.';
COMMENT ON COLUMN tare.node_recommendations.cpu_needed_millicores IS 'CPU for bases, pool and unchanged pods together.';
COMMENT ON COLUMN tare.node_recommendations.cpu_pool_millicores IS 'CPU headroom that its pods share.';
COMMENT ON COLUMN tare.node_recommendations.memory_allocatable_bytes IS 'Memory that the node offers to pods.';
COMMENT ON COLUMN tare.node_recommendations.memory_requested_bytes IS 'Sum of the memory requests that its pods run with now, before the plan.';
COMMENT ON COLUMN tare.node_recommendations.memory_planned_bytes IS 'Sum of their memory requests once the plan is carried out.';
COMMENT ON COLUMN tare.node_recommendations.memory_needed_bytes IS 'Memory for bases, pool and unchanged pods together.';
COMMENT ON COLUMN tare.node_recommendations.memory_pool_bytes IS 'Memory headroom that its pods share.';

CREATE VIEW tare.recommendation_history AS
SELECT s.cluster, s.namespace, s.kind, s.workload, s.container, h.computed_at, h.run_id, h.mode, h.status,
       h.cpu_declared_millicores, h.cpu_request_millicores, h.cpu_static_millicores, h.cpu_limit_millicores,
       h.memory_declared_bytes, h.memory_request_bytes, h.memory_static_bytes, h.memory_limit_bytes
FROM tare_private.history h
JOIN tare_private.subjects s ON s.id = h.subject_id;

COMMENT ON VIEW tare.recommendation_history IS 'A row each time that a size, the mode or the status of a workload''s container changed. It holds until the next.';
COMMENT ON COLUMN tare.recommendation_history.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.recommendation_history.namespace IS 'Namespace of the workload.';
COMMENT ON COLUMN tare.recommendation_history.kind IS 'Kind of the top controller; Pod for a pod without one.';
COMMENT ON COLUMN tare.recommendation_history.workload IS 'Name of the top controller.';
COMMENT ON COLUMN tare.recommendation_history.container IS 'Name of the container.';
COMMENT ON COLUMN tare.recommendation_history.computed_at IS 'The time that the run decided for.';
COMMENT ON COLUMN tare.recommendation_history.run_id IS 'The run that made the change: see runs.id.';
COMMENT ON COLUMN tare.recommendation_history.mode IS 'off, recommend or apply.';
COMMENT ON COLUMN tare.recommendation_history.status IS 'ok, or a short code for what held the size back.';
COMMENT ON COLUMN tare.recommendation_history.cpu_declared_millicores IS 'CPU request that the owner asked for; null if none.';
COMMENT ON COLUMN tare.recommendation_history.cpu_request_millicores IS 'CPU request for a pod created in that hour.';
COMMENT ON COLUMN tare.recommendation_history.cpu_static_millicores IS 'CPU request that holds for the whole week: the one to put in Git.';
COMMENT ON COLUMN tare.recommendation_history.cpu_limit_millicores IS 'CPU limit that goes with the request; null if none.';
COMMENT ON COLUMN tare.recommendation_history.memory_declared_bytes IS 'Memory request that the owner asked for; null if none.';
COMMENT ON COLUMN tare.recommendation_history.memory_request_bytes IS 'Memory request for a pod created in that hour.';
COMMENT ON COLUMN tare.recommendation_history.memory_static_bytes IS 'Memory request that holds for the whole week: the one to put in Git.';
COMMENT ON COLUMN tare.recommendation_history.memory_limit_bytes IS 'Memory limit that goes with the request; null if none.';

CREATE VIEW tare.savings AS
SELECT cluster, day, namespace, kind, workload, mode, labels, replica_hours, cpu_declared_core_hours,
       cpu_current_core_hours, cpu_recommended_core_hours, cpu_used_core_hours, cpu_held_core_hours,
       memory_declared_gib_hours, memory_current_gib_hours, memory_recommended_gib_hours,
       memory_used_gib_hours, memory_held_gib_hours
FROM tare_private.savings;

COMMENT ON VIEW tare.savings IS 'Requests and usage of each workload, summed over each day. Saved is declared minus current; still to save is current minus recommended.';
COMMENT ON COLUMN tare.savings.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.savings.day IS 'The day, in UTC.';
COMMENT ON COLUMN tare.savings.namespace IS 'Namespace of the workload.';
COMMENT ON COLUMN tare.savings.kind IS 'Kind of the top controller; Pod for a pod without one.';
COMMENT ON COLUMN tare.savings.workload IS 'Name of the top controller.';
COMMENT ON COLUMN tare.savings.mode IS 'off, recommend or apply, at the day''s last run.';
COMMENT ON COLUMN tare.savings.labels IS 'Chosen labels of the workload, else of its namespace.';
COMMENT ON COLUMN tare.savings.replica_hours IS 'Pods, times the hours that they ran.';
COMMENT ON COLUMN tare.savings.cpu_declared_core_hours IS 'CPU requests that the owner asked for.';
COMMENT ON COLUMN tare.savings.cpu_current_core_hours IS 'CPU requests that the pods ran with.';
COMMENT ON COLUMN tare.savings.cpu_recommended_core_hours IS 'CPU requests that Tare planned.';
COMMENT ON COLUMN tare.savings.cpu_used_core_hours IS 'CPU used by the containers that were measured; null if none was.';
COMMENT ON COLUMN tare.savings.cpu_held_core_hours IS 'The part of declared that Tare had to leave as it was.';
COMMENT ON COLUMN tare.savings.memory_declared_gib_hours IS 'Memory requests that the owner asked for.';
COMMENT ON COLUMN tare.savings.memory_current_gib_hours IS 'Memory requests that the pods ran with.';
COMMENT ON COLUMN tare.savings.memory_recommended_gib_hours IS 'Memory requests that Tare planned.';
COMMENT ON COLUMN tare.savings.memory_used_gib_hours IS 'Memory used by the containers that were measured; null if none was.';
COMMENT ON COLUMN tare.savings.memory_held_gib_hours IS 'The part of declared that Tare had to leave as it was.';

CREATE VIEW tare.power_plan AS
SELECT cluster, node, profile, policy, reason, computed_at, preview, sensitive_pods, density,
       cpu_model, cpu_cores, gpu_model, gpus, watts, watts_per_minute, cpu_utilisation
FROM tare_private.power_plans;

COMMENT ON VIEW tare.power_plan IS 'The latest power profile for each eligible node, before the downgrade guard.';
COMMENT ON COLUMN tare.power_plan.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.power_plan.node IS 'Name of the node.';
COMMENT ON COLUMN tare.power_plan.profile IS 'The power profile that the node should have: performance or eco.';
COMMENT ON COLUMN tare.power_plan.policy IS 'The policy that chose it.';
COMMENT ON COLUMN tare.power_plan.reason IS 'Why, in words.';
COMMENT ON COLUMN tare.power_plan.computed_at IS 'The time that the run decided for.';
COMMENT ON COLUMN tare.power_plan.preview IS 'True if power was switched off in the recommender''s settings.';
COMMENT ON COLUMN tare.power_plan.sensitive_pods IS 'Performance-sensitive pods on the node. A downgrade waits until there are none.';
COMMENT ON COLUMN tare.power_plan.density IS 'Compute density, by which nodes are ordered; null if the catalogue knows neither its CPUs nor its GPUs.';
COMMENT ON COLUMN tare.power_plan.cpu_model IS 'The CPU''s key in the hardware catalogue, else its raw name; null if unknown.';
COMMENT ON COLUMN tare.power_plan.cpu_cores IS 'Cores of all sockets; null if unknown.';
COMMENT ON COLUMN tare.power_plan.gpu_model IS 'The GPU''s key in the hardware catalogue, else its raw name; null if none is known.';
COMMENT ON COLUMN tare.power_plan.gpus IS 'Number of GPUs; null if none is known.';
COMMENT ON COLUMN tare.power_plan.watts IS 'Latest power drawn by the CPUs and GPUs; null if not measured lately.';
COMMENT ON COLUMN tare.power_plan.watts_per_minute IS 'Trend of watts over the last 5 minutes; null with watts.';
COMMENT ON COLUMN tare.power_plan.cpu_utilisation IS 'Fraction of the node''s CPU that its containers use; null if unknown.';
