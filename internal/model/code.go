package model

import (
	"slices"
	"strings"
)

// Code is the short, stable reason for a status, a skip or a clamp.
type Code string

// CodeOK is the status of a size that no rule held back.
const CodeOK Code = "ok"

// Codes for evidence that is lacking.
const (
	CodeTooLittleData Code = "too_little_data"
	CodeShortHistory  Code = "short_history"
	CodeStale         Code = "stale"
	CodeLimitHistory  Code = "limit_history"
	CodeConstrained   Code = "constrained"
)

// Codes of the guard rails.
const (
	CodeModeOff     Code = "mode_off"
	CodeBadSetting  Code = "bad_setting"
	CodeHPA         Code = "hpa"
	CodeGuaranteed  Code = "guaranteed"
	CodeBestEffort  Code = "best_effort"
	CodeNotRunning  Code = "not_running"
	CodeUnsupported Code = "unsupported"
	CodeAtLimit     Code = "at_limit"
	CodeQoSClass    Code = "qos_class"
)

// Codes of a node's plan.
const (
	CodePeakMemory Code = "peak_memory"
	CodeAutoscaled Code = "autoscaled_node"
	CodeNodeFull   Code = "node_full"
)

// Codes of the applier.
const (
	CodeStalePlan  Code = "stale_plan"
	CodePodChanged Code = "pod_changed"
	CodeAPIError   Code = "api_error"
)

// Note says that a rule bore on a size.
type Note struct {
	Code Code   `json:"code"`
	Text string `json:"text"`
	// Skip is true if the rule stopped sizing, and false if it only adjusted the result.
	Skip bool `json:"skip,omitempty"`
}

// Notes are in the order in which the rules ran.
type Notes []Note

// With adds a note, unless it is there already.
func (ns Notes) With(n Note) Notes {
	if slices.Contains(ns, n) {
		return ns
	}
	return append(ns, n)
}

// Status is the code of the first skip, or CodeOK.
func (ns Notes) Status() Code {
	if i := slices.IndexFunc(ns, func(n Note) bool { return n.Skip }); i >= 0 {
		return ns[i].Code
	}
	return CodeOK
}

// Reason joins the texts.
func (ns Notes) Reason() string {
	texts := make([]string, len(ns))
	for i, n := range ns {
		texts[i] = n.Text
	}
	return strings.Join(texts, "; ")
}
