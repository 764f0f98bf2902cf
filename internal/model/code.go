package model

// Code is the short, stable reason for a status, a skip or a clamp. docs/reference/reasons.md explains each.
type Code string

// CodeOK is the status of a size that no rule held back.
const CodeOK Code = "ok"

// Codes of the evidence.
const (
	CodeTooLittleData  Code = "too_little_data"
	CodeShortHistory   Code = "short_history"
	CodeStale          Code = "stale"
	CodeLimitHistory   Code = "limit_history"
	CodeConstrained    Code = "constrained"
	CodeStartupCPU     Code = "startup_cpu"
	CodeTemplateRaised Code = "template_raised"
	CodeNewImage       Code = "new_image"
	CodeOOM            Code = "oom"
	CodeProbableLeak   Code = "probable_leak"
	CodeNearLimit      Code = "near_limit"
	CodeMissingInput   Code = "missing_input"
	CodeOneOff         Code = "one_off"
)

// Codes of the guard rails.
const (
	CodeModeOff       Code = "mode_off"
	CodeBadSetting    Code = "bad_setting"
	CodeOwnerUnread   Code = "owner_unread"
	CodeExcluded      Code = "excluded"
	CodeHPA           Code = "hpa"
	CodeHPAIdle       Code = "hpa_idle"
	CodeVPA           Code = "vpa"
	CodeGuaranteed    Code = "guaranteed"
	CodeBestEffort    Code = "best_effort"
	CodeNotRunning    Code = "not_running"
	CodeUnsupported   Code = "unsupported"
	CodeNoResize      Code = "no_resize"
	CodeWouldRestart  Code = "would_restart"
	CodeWarmingUp     Code = "warming_up"
	CodeRolledBack    Code = "rolled_back"
	CodeResizedByHand Code = "resized_by_hand"
	CodeBound         Code = "bound"
	CodeLimitKept     Code = "limit_kept"
	CodeRequestKept   Code = "request_kept"
	CodeLimitRestored Code = "limit_restored"
	CodeInitContainer Code = "init_container"
	CodeLimitInUse    Code = "limit_in_use"
	CodeNodeSize      Code = "node_size"
	CodeQuota         Code = "quota"
	CodeLimitRange    Code = "limit_range"
	CodeLimitDefaults Code = "limit_range_default"
	CodeAtLimit       Code = "at_limit"
	CodeQoSClass      Code = "qos_class"
)

// Codes of advice on an HPA, and of decoupling it.
const (
	CodeHPADecouple  Code = "hpa_decouple"
	CodeHPAMinHigh   Code = "hpa_min_high"
	CodeHPAAtMax     Code = "hpa_at_max"
	CodeHPATargetLow Code = "hpa_target_low"
	CodeHPALate      Code = "hpa_late"
	CodeHPAPutBack   Code = "hpa_put_back"
	CodeHPAKept      Code = "hpa_kept"
)

// Codes of a node's plan.
const (
	CodePeakMemory Code = "peak_memory"
	CodeAutoscaled Code = "autoscaled_node"
	CodeNodeFull   Code = "node_full"
)

// Codes of resizing, healing and undoing.
const (
	CodeStalePlan    Code = "stale_plan"
	CodePodChanged   Code = "pod_changed"
	CodeAPIError     Code = "api_error"
	CodeDeferred     Code = "deferred"
	CodeInfeasible   Code = "infeasible"
	CodeResizeError  Code = "resize_error"
	CodeBackOff      Code = "back_off"
	CodeCanary       Code = "canary"
	CodeRateLimited  Code = "rate_limited"
	CodeNoLimit      Code = "no_limit"
	CodeNeedsRestart Code = "needs_restart"
	CodeNeedsRoom    Code = "needs_room"
	CodeNotCreated   Code = "not_created"
	CodeUnscheduled  Code = "unscheduled"
	// CodeUnconfirmed is that of a revert which is in the pod's spec, but which the kubelet has not answered.
	CodeUnconfirmed Code = "unconfirmed"
)

// Codes of eviction.
const (
	CodeDatabaseDown Code = "database_down"
	CodeNodeChanged  Code = "node_changed"
	CodeProtected    Code = "protected"
	CodeBudget       Code = "disruption_budget"
	CodeWorkloadBusy Code = "workload_busy"
	CodeReplacement  Code = "replacement"
	CodeCameBack     Code = "came_back"
	CodeNowhereToGo  Code = "nowhere_to_go"
	CodeWouldNotHelp Code = "would_not_help"
	CodeWebhookOff   Code = "webhook_off"
	CodeComesUnsized Code = "unsized_replacement"
)

// Codes of the load taint.
const (
	CodeOverloaded  Code = "overloaded"
	CodeLoadFell    Code = "load_fell"
	CodeLoadUnknown Code = "load_unknown"
	CodeTaintOff    Code = "taint_off"
	CodeTaintLimit  Code = "taint_limit"
	CodeLastNode    Code = "last_node"
)

// Codes of the power reconciler.
const (
	CodeFullPower     Code = "full_power"
	CodeDraining      Code = "draining"
	CodeEco           Code = "eco"
	CodeSensitivePods Code = "sensitive_pods"
	CodePodsUnknown   Code = "pods_unknown"
	CodeNotEligible   Code = "not_eligible"
	CodeCapBlocked    Code = "cap_blocked"
	CodeOverBudget    Code = "over_budget"
	CodePowerOff      Code = "power_off"
)

// Codes of time-based QoS.
const (
	CodeQoSActive  Code = "qos_active"
	CodeQoSExpired Code = "qos_expired"
	CodeQoSInvalid Code = "qos_invalid"
	CodeQoSOff     Code = "qos_off"
)

// Codes of placement.
const (
	CodeInUnit       Code = "in_unit"
	CodeOutsideUnits Code = "outside_units"
	CodeOverMaxCount Code = "over_max_count"
	CodeNoPolicy     Code = "no_policy"
	CodeManyPolicies Code = "many_policies"
	CodeOwnCost      Code = "own_cost"
	CodePlacementOff Code = "placement_off"
	CodeOnEco        Code = "performance_on_eco"
	CodeNotSteered   Code = "not_steered"
	CodePreempted    Code = "preempted"
	CodeDisplaced    Code = "displaced"
	CodeStranded     Code = "stranded"
)

// Codes of a Bound. CodeBudget is one too.
const (
	BoundCPU          Code = "cpu"
	BoundMemory       Code = "memory"
	BoundGPU          Code = "gpu"
	BoundPodCount     Code = "pod_count"
	BoundResource     Code = "other_resource"
	BoundAntiAffinity Code = "anti_affinity"
	BoundAffinity     Code = "affinity"
	BoundSpread       Code = "topology_spread"
	BoundHostPort     Code = "host_port"
	BoundVolume       Code = "volume"
	BoundPinnedPod    Code = "pinned_pod"
	BoundPinnedNode   Code = "pinned_node"
	BoundNothing      Code = "nothing"
)

// UnmetCodes are those under which a raise is refused because a node or a quota is too full.
func UnmetCodes() []Code {
	return []Code{CodeNodeFull, CodeDeferred, CodeInfeasible, CodeNodeSize, CodeQuota, CodeNeedsRoom}
}
