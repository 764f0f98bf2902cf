package model

// Codes of eviction. docs/reference/reasons.md explains each.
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
