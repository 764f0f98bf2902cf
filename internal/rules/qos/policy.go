// Package qos reads time-based QoS policies, and says which level a pod should have at a given time.
// It has no client and no clock.
package qos

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/model"
)

// DefaultCheckInterval is that of a policy that names none.
const DefaultCheckInterval = 15 * time.Second

// Policy gives the pods that it selects a level during a daily window.
type Policy struct {
	Name string
	// Scope is "globalConfig", or an entry such as "nodesConfig[0]". A name is unique within its scope.
	Scope         string
	Enabled       bool
	Window        Window
	Selector      labels.Selector
	Level         model.QoSLevel
	CheckInterval time.Duration
}

// Active reports whether the policy is in force.
func (p *Policy) Active(at time.Time) bool { return p.Enabled && p.Window.Contains(at) }

// NextChange is when Active next changes; zero for a disabled policy.
func (p *Policy) NextChange(after time.Time) time.Time {
	if !p.Enabled {
		return time.Time{}
	}
	return p.Window.NextEdge(after)
}

// Config is a valid configuration. Its zero value has no policies.
type Config struct {
	global []*Policy
	nodes  []nodesEntry
}

// nodesEntry replaces the global policies on the nodes that it selects, if it has a list of its own.
type nodesEntry struct {
	selector labels.Selector
	replaces bool
	policies []*Policy
}

// Policies lists all of them, the global ones first.
func (c *Config) Policies() []*Policy {
	all := slices.Clone(c.global)
	for _, entry := range c.nodes {
		all = append(all, entry.policies...)
	}
	return all
}

// ByNode reports whether Match needs to know the node.
func (c *Config) ByNode() bool {
	return slices.ContainsFunc(c.nodes, func(e nodesEntry) bool { return e.replaces })
}

// Match is the first active policy that selects a pod, or nil. node is nil for a pod that has none.
func (c *Config) Match(pod labels.Set, node labels.Labels, at time.Time) *Policy {
	for _, p := range c.on(node) {
		if p.Selector.Matches(pod) && p.Active(at) {
			return p
		}
	}
	return nil
}

func (c *Config) on(node labels.Labels) []*Policy {
	for _, entry := range slices.Backward(c.nodes) {
		if node == nil || !entry.selector.Matches(node) {
			continue
		}
		if entry.replaces {
			return entry.policies
		}
		break
	}
	return c.global
}
