-- +goose Up
-- Money: the bill by pool, what each workload costs, and what was saved.

CREATE TABLE tare_private.pool_plans (
    cluster                text NOT NULL,
    computed_at            timestamptz NOT NULL,
    pool                   text NOT NULL,
    instance_type          text,
    capacity_type          text NOT NULL,
    zones                  text[] NOT NULL,
    autoscaled             boolean NOT NULL,
    currency               text NOT NULL,
    price_per_hour         double precision NOT NULL,
    price_source           text NOT NULL,
    nodes_now              integer NOT NULL,
    nodes_after            integer,
    nodes_at_peak          integer,
    node_hours_now         double precision NOT NULL,
    node_hours_after       double precision,
    monthly_now            double precision NOT NULL,
    monthly_after          double precision,
    bound_by               text,
    bound_by_object        text,
    cheaper_instance_type  text,
    cheaper_nodes          integer,
    cheaper_monthly_saving double precision
);
CREATE INDEX ON tare_private.pool_plans (cluster);

CREATE TABLE tare_private.step_plans (
    cluster        text NOT NULL,
    step           text NOT NULL,
    currency       text NOT NULL,
    monthly_saving double precision NOT NULL,
    nodes_saved    double precision NOT NULL,
    PRIMARY KEY (cluster, step)
);

-- In the two tables of days, a name that doesn't apply is empty.
CREATE TABLE tare_private.pool_days (
    cluster       text NOT NULL,
    day           date NOT NULL,
    pool          text NOT NULL,
    instance_type text NOT NULL,
    capacity_type text NOT NULL,
    currency      text NOT NULL,
    price_source  text NOT NULL,
    node_hours    double precision NOT NULL,
    cost          double precision NOT NULL,
    saved_cost    double precision NOT NULL,
    PRIMARY KEY (cluster, day, pool, instance_type, capacity_type, currency, price_source)
);

CREATE TABLE tare_private.costs (
    requested_cost double precision NOT NULL,
    used_cost      double precision NOT NULL,
    idle_cost      double precision NOT NULL,
    saved_cost     double precision NOT NULL,
    day            date NOT NULL,
    cluster        text NOT NULL,
    namespace      text NOT NULL,
    kind           text NOT NULL,
    workload       text NOT NULL, -- the pool, in a row of idle room
    currency       text NOT NULL,
    labels_key     uuid NOT NULL, -- a digest, since labels may be too long for an index
    labels         jsonb NOT NULL,
    PRIMARY KEY (cluster, day, namespace, kind, workload, currency, labels_key)
) WITH (fillfactor = 80); -- today's rows are updated in place

CREATE VIEW tare.node_pools AS
SELECT cluster, computed_at, pool, instance_type, capacity_type, zones, autoscaled, currency, price_per_hour, price_source,
       nodes_now, nodes_after, nodes_at_peak, node_hours_now, node_hours_after, monthly_now, monthly_after,
       bound_by, bound_by_object, cheaper_instance_type, cheaper_nodes, cheaper_monthly_saving
FROM tare_private.pool_plans;

COMMENT ON VIEW tare.node_pools IS 'The latest bill of each pool, for a month of 730 hours. The columns that end in after are null if only some namespaces are collected.';
COMMENT ON COLUMN tare.node_pools.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.node_pools.computed_at IS 'The time that the run decided for.';
COMMENT ON COLUMN tare.node_pools.pool IS 'Name of the node pool; for nodes without such a label, their instance type or their size.';
COMMENT ON COLUMN tare.node_pools.instance_type IS 'Instance type of the nodes; null if unknown.';
COMMENT ON COLUMN tare.node_pools.capacity_type IS 'on-demand, spot, or another that the nodes are labelled with.';
COMMENT ON COLUMN tare.node_pools.zones IS 'The zones that the nodes are in.';
COMMENT ON COLUMN tare.node_pools.autoscaled IS 'True if a node autoscaler follows the pods. Else the nodes of the busiest time are paid all month.';
COMMENT ON COLUMN tare.node_pools.currency IS 'Currency of the money.';
COMMENT ON COLUMN tare.node_pools.price_per_hour IS 'Mean price of one node.';
COMMENT ON COLUMN tare.node_pools.price_source IS 'file, opencost, flat, or placeholder if a flat price is at its default; the least exact among the nodes.';
COMMENT ON COLUMN tare.node_pools.nodes_now IS 'The nodes that exist.';
COMMENT ON COLUMN tare.node_pools.nodes_after IS 'The nodes needed with Tare''s sizes: for the present pods if autoscaled, and else for the busiest time.';
COMMENT ON COLUMN tare.node_pools.nodes_at_peak IS 'The nodes needed with Tare''s sizes at the busiest time of the last week.';
COMMENT ON COLUMN tare.node_pools.node_hours_now IS 'Node-hours in a month, as things are.';
COMMENT ON COLUMN tare.node_pools.node_hours_after IS 'Node-hours in a month, with Tare''s sizes.';
COMMENT ON COLUMN tare.node_pools.monthly_now IS 'The bill as things are.';
COMMENT ON COLUMN tare.node_pools.monthly_after IS 'The bill with Tare''s sizes, once the nodes that are not needed have gone.';
COMMENT ON COLUMN tare.node_pools.bound_by IS 'What keeps one more node from going, as a short and stable code.';
COMMENT ON COLUMN tare.node_pools.bound_by_object IS 'The workload, pod, node or budget behind that; null for a resource.';
COMMENT ON COLUMN tare.node_pools.cheaper_instance_type IS 'A type from the price file that would hold the same pods for less; else null.';
COMMENT ON COLUMN tare.node_pools.cheaper_nodes IS 'How many nodes of that type it would take.';
COMMENT ON COLUMN tare.node_pools.cheaper_monthly_saving IS 'What that would save beyond monthly_after.';

CREATE VIEW tare.further_savings AS
SELECT cluster, step, currency, monthly_saving, nodes_saved
FROM tare_private.step_plans;

COMMENT ON VIEW tare.further_savings IS 'Each setting that would shrink requests further, and what it alone would take off the bill after.';
COMMENT ON COLUMN tare.further_savings.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.further_savings.step IS 'The flag or annotation.';
COMMENT ON COLUMN tare.further_savings.currency IS 'Currency of the money.';
COMMENT ON COLUMN tare.further_savings.monthly_saving IS 'For a month; 0 if the smaller requests free no node.';
COMMENT ON COLUMN tare.further_savings.nodes_saved IS 'How many fewer nodes would run, on average.';

CREATE VIEW tare.node_pool_days AS
SELECT cluster, day, pool, nullif(instance_type, '') AS instance_type, capacity_type, currency, price_source, node_hours, cost, saved_cost
FROM tare_private.pool_days;

COMMENT ON VIEW tare.node_pool_days IS 'The node-hours and the cost of each pool, for each day. It is kept for 13 months.';
COMMENT ON COLUMN tare.node_pool_days.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.node_pool_days.day IS 'The day, in UTC.';
COMMENT ON COLUMN tare.node_pool_days.pool IS 'Name of the node pool; for nodes without such a label, their instance type or their size.';
COMMENT ON COLUMN tare.node_pool_days.instance_type IS 'Instance type of the nodes; null if unknown.';
COMMENT ON COLUMN tare.node_pool_days.capacity_type IS 'on-demand, spot, or another that the nodes are labelled with.';
COMMENT ON COLUMN tare.node_pool_days.currency IS 'Currency of the money.';
COMMENT ON COLUMN tare.node_pool_days.price_source IS 'file, opencost, flat, or placeholder if a flat price is at its default; the least exact among the nodes.';
COMMENT ON COLUMN tare.node_pool_days.node_hours IS 'Nodes, times the hours that they ran.';
COMMENT ON COLUMN tare.node_pool_days.cost IS 'Those hours at their prices.';
COMMENT ON COLUMN tare.node_pool_days.saved_cost IS 'The price of the further nodes that the baseline''s requests would have needed.';

CREATE VIEW tare.costs AS
SELECT cluster, day, nullif(namespace, '') AS namespace, nullif(split_part(kind, '.', 1), '') AS kind, substring(kind FROM '\.(.*)') AS api_group,
       CASE WHEN kind <> '' THEN workload END AS workload, CASE WHEN kind = '' THEN workload END AS pool, labels, currency,
       requested_cost + idle_cost AS cost, requested_cost, used_cost, idle_cost, saved_cost
FROM tare_private.costs;

COMMENT ON VIEW tare.costs IS 'What each workload cost on each day, with a row for the idle room of each pool. A day''s rows add up to its cost in node_pool_days. They are kept for 13 months.';
COMMENT ON COLUMN tare.costs.cluster IS 'Name of the cluster.';
COMMENT ON COLUMN tare.costs.day IS 'The day, in UTC.';
COMMENT ON COLUMN tare.costs.namespace IS 'Namespace of the workload; null for idle room.';
COMMENT ON COLUMN tare.costs.kind IS 'Kind of the workload; null for idle room.';
COMMENT ON COLUMN tare.costs.api_group IS 'API group of the kind; null if it is the usual one, or unknown.';
COMMENT ON COLUMN tare.costs.workload IS 'Name of the workload, (one-off) for Jobs and bare pods that ran for under a day, or (unknown) for GPUs that unknown DRA claims may hold; null for idle room.';
COMMENT ON COLUMN tare.costs.pool IS 'The pool, for idle room; else null.';
COMMENT ON COLUMN tare.costs.labels IS 'Chosen labels of the workload, else of its namespace.';
COMMENT ON COLUMN tare.costs.currency IS 'Currency of the money.';
COMMENT ON COLUMN tare.costs.cost IS 'requested_cost and idle_cost together.';
COMMENT ON COLUMN tare.costs.requested_cost IS 'The part of the nodes'' prices that its pods requested.';
COMMENT ON COLUMN tare.costs.used_cost IS 'The part that they used, which may be more or less. A GPU counts as used.';
COMMENT ON COLUMN tare.costs.idle_cost IS 'The part that no pod requested.';
COMMENT ON COLUMN tare.costs.saved_cost IS 'Its share of node_pool_days.saved_cost.';

ALTER TABLE tare_private.workload_plans
    ADD monthly_cost   double precision,
    ADD monthly_saving double precision;

CREATE OR REPLACE VIEW tare.workload_recommendations AS
SELECT cluster, namespace, split_part(kind, '.', 1) AS kind, workload, container, computed_at, mode, replicas, labels, history_hours,
       status, reason, oom_count, cpu_declared_millicores, cpu_current_millicores, cpu_base_millicores,
       cpu_peak_millicores, cpu_request_millicores, cpu_static_millicores, cpu_limit_millicores,
       memory_declared_bytes, memory_current_bytes, memory_base_bytes, memory_peak_bytes,
       memory_request_bytes, memory_static_bytes, memory_limit_bytes,
       substring(kind FROM '\.(.*)') AS api_group, cpu_declared_limit_millicores, memory_declared_limit_bytes,
       cpu_burstable_millicores, memory_burstable_bytes, cpu_decoupled_millicores, memory_decoupled_bytes, monthly_cost, monthly_saving
FROM tare_private.workload_plans;

COMMENT ON COLUMN tare.workload_recommendations.monthly_cost IS 'What the requests of all replicas cost in a month, for the hours that they run; null if no node is known.';
COMMENT ON COLUMN tare.workload_recommendations.monthly_saving IS 'Its share of the nodes that can go; 0 if its shrinking frees none, negative if it needs more, and null if the bill after is unknown.';

ALTER TABLE tare_private.savings
    ADD cpu_baseline_core_hours   double precision, -- null in the rows of an earlier release
    ADD memory_baseline_gib_hours double precision;

CREATE OR REPLACE VIEW tare.savings AS
SELECT cluster, day, namespace, split_part(kind, '.', 1) AS kind, workload, mode, labels, replica_hours, cpu_declared_core_hours,
       cpu_current_core_hours, cpu_recommended_core_hours, cpu_used_core_hours, cpu_held_core_hours,
       memory_declared_gib_hours, memory_current_gib_hours, memory_recommended_gib_hours,
       memory_used_gib_hours, memory_held_gib_hours, substring(kind FROM '\.(.*)') AS api_group,
       greatest(cpu_baseline_core_hours, cpu_declared_core_hours) AS cpu_baseline_core_hours,
       greatest(memory_baseline_gib_hours, memory_declared_gib_hours) AS memory_baseline_gib_hours
FROM tare_private.savings;

COMMENT ON VIEW tare.savings IS 'Requests and usage of each workload, summed over each day. Saved is baseline minus current; still to save is current minus recommended.';
COMMENT ON COLUMN tare.savings.workload IS 'Name of that owner, the name that groups its pods, or (one-off) for Jobs and bare pods that ran for under a day.';
COMMENT ON COLUMN tare.savings.cpu_baseline_core_hours IS 'CPU requests that Tare first saw declared, or the declared ones if those are higher. A patch of the manifest leaves it.';
COMMENT ON COLUMN tare.savings.memory_baseline_gib_hours IS 'Memory requests that Tare first saw declared, or the declared ones if those are higher.';
