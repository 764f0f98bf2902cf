package model

import (
	"fmt"
	"strings"
	"time"
)

// Outcome is how an action ended.
type Outcome string

// The outcomes.
const (
	OutcomeApplied Outcome = "applied"
	OutcomeSkipped Outcome = "skipped"
	OutcomeClamped Outcome = "clamped"
	OutcomeRefused Outcome = "refused"
	OutcomeFailed  Outcome = "failed"
)

// Object identifies a Kubernetes object within an Action's namespace, or a node.
type Object struct{ APIVersion, Kind, Name, UID string }

// Action is a change that the applier made, was refused, or chose not to make.
type Action struct {
	At time.Time
	// Type says what was tried: "resize", say.
	Type    string
	Outcome Outcome
	Code    Code
	Reason  string
	// The fields that say what it was about are empty where they don't apply.
	Workload  Workload
	Pod       string
	Container string
	Node      string
	// Regarding is the object that gets a Kubernetes Event; zero for none. It is not stored.
	Regarding Object
	// Before and After are flat, such as {"cpu_request_millicores": 500}; nil where there is none.
	Before, After map[string]int64
}

// The keys under which a size stands in an Action.
const (
	cpuRequestKey    = "cpu_request_millicores"
	cpuLimitKey      = "cpu_limit_millicores"
	memoryRequestKey = "memory_request_bytes"
	memoryLimitKey   = "memory_limit_bytes"
)

// Values flattens a size for Action.Before and After. What is not set is left out.
func (s Size) Values() map[string]int64 {
	values := make(map[string]int64, 4)
	note := func(key string, v int64) {
		if v != 0 {
			values[key] = v
		}
	}
	note(cpuRequestKey, int64(s.Requests.CPU))
	note(cpuLimitKey, int64(s.Limits.CPU))
	note(memoryRequestKey, int64(s.Requests.Memory))
	note(memoryLimitKey, int64(s.Limits.Memory))
	return values
}

func sizeOf(values map[string]int64) Size {
	return Size{
		Requests: Resources{Millicores(values[cpuRequestKey]), Bytes(values[memoryRequestKey])},
		Limits:   Resources{Millicores(values[cpuLimitKey]), Bytes(values[memoryLimitKey])},
	}
}

// Changes lists how another size differs, such as "cpu request 1 → 250m, cpu limit 2 → none".
func (s Size) Changes(to Size) string {
	var changes []string
	for _, r := range AllResources {
		note := func(what string, from, to Amount) {
			show := func(a Amount) string {
				if a == 0 {
					return "none"
				}
				return r.Format(a)
			}
			if from != to {
				changes = append(changes, fmt.Sprintf("%s %s %s → %s", r, what, show(from), show(to)))
			}
		}
		note("request", s.Requests.Get(r), to.Requests.Get(r))
		note("limit", s.Limits.Get(r), to.Limits.Get(r))
	}
	return strings.Join(changes, ", ")
}

// Describe puts the action's container, change and reason in one line.
func (a *Action) Describe() string {
	text := a.Reason
	if changes := sizeOf(a.Before).Changes(sizeOf(a.After)); a.After != nil && changes != "" {
		text = strings.TrimSuffix(changes+"; "+text, "; ")
	}
	if a.Container != "" {
		return a.Container + ": " + text
	}
	return text
}
