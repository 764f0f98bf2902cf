package qos

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/config/userfile"
)

const (
	keyGlobal   = "globalConfig"
	keyNodes    = "nodesConfig"
	keyPolicies = "timeBasedQoSPolicies"
	keySelector = "selector"
	// policiesStem starts keyPolicies, folded, and none of Volcano's other keys.
	policiesStem = "timebased"
	// mostMistakes bounds an error, which goes into Events and the database.
	mostMistakes = 50
)

// reader gathers every mistake, so that one run shows them all.
type reader struct{ mistakes []error }

// ok notes err, if there is one, as a mistake at a place.
func (r *reader) ok(place string, err error) bool {
	if err != nil {
		r.mistakes = append(r.mistakes, fmt.Errorf("%s: %w", place, err))
	}
	return err == nil
}

func readConfig(root *yaml.Node) (*Config, error) {
	const top = "the configuration"
	var r reader
	f := r.section(top, root, keyGlobal, keyNodes, keyPolicies)
	list, bare := f.Get(keyPolicies), f.Has(keyPolicies)
	if !f.Has(keyGlobal) && !f.Has(keyNodes) && !bare && len(r.mistakes) == 0 {
		r.ok(top, f.Only(keyGlobal, keyNodes))
	}
	if global := r.section(keyGlobal, f.Get(keyGlobal), keyPolicies); !bare {
		list = global.Get(keyPolicies)
	} else if f.Has(keyGlobal) {
		r.ok(keyPolicies, errors.New("indent it under "+keyGlobal))
	}
	c := &Config{global: r.policies(keyGlobal, list)}
	entries, err := userfile.List(f.Get(keyNodes))
	r.ok(keyNodes, err)
	for i, node := range entries {
		c.nodes = append(c.nodes, r.entry(fmt.Sprintf("%s[%d]", keyNodes, i), node))
	}
	if more := len(r.mistakes) - mostMistakes; more > 0 {
		r.mistakes = append(r.mistakes[:mostMistakes], fmt.Errorf("and %d more", more))
	}
	if len(r.mistakes) > 0 {
		return nil, errors.Join(r.mistakes...)
	}
	return c, nil
}

// section ignores unknown keys, which are Volcano's, unless they hold policies that would go unseen.
func (r *reader) section(place string, node *yaml.Node, known ...string) userfile.Fields {
	f, err := userfile.Mapping(node)
	r.ok(place, err)
	for _, entry := range f {
		if !slices.Contains(known, entry.Key) && (strings.HasPrefix(userfile.Fold(entry.Key), policiesStem) || holdsPolicies(entry.Value)) {
			r.ok(place+": "+entry.Key, userfile.Unknown(entry.Key, known))
		}
	}
	return f
}

// holdsPolicies passes over what has an anchor, which is there to be used elsewhere.
func holdsPolicies(node *yaml.Node) bool {
	if node == nil || node.Anchor != "" {
		return false
	}
	return node.Value == keyPolicies || node.Value == keyLevel || slices.ContainsFunc(node.Content, holdsPolicies)
}

func (r *reader) entry(scope string, node *yaml.Node) nodesEntry {
	f := r.section(scope, node, keySelector, keyPolicies)
	entry := nodesEntry{selector: labels.Nothing(), replaces: f.Get(keyPolicies) != nil, policies: r.policies(scope, f.Get(keyPolicies))}
	var err error
	if f.Get(keySelector) != nil {
		entry.selector, err = readSelector(f.Get(keySelector))
	} else if entry.replaces {
		err = errors.New("it is required, to say which nodes the policies are for")
	}
	r.ok(scope+": "+keySelector, err)
	return entry
}

func (r *reader) policies(scope string, list *yaml.Node) []*Policy {
	items, err := userfile.List(list)
	r.ok(scope+": "+keyPolicies, err)
	policies := make([]*Policy, len(items))
	named := map[string]bool{}
	for i, item := range items {
		p := r.policy(scope, i, item)
		if named[p.Name] {
			r.ok(p.String()+": "+keyName, errors.New("an earlier policy has the same"))
		}
		policies[i], named[p.Name] = p, true
	}
	return policies
}

// String names the policy in a message.
func (p *Policy) String() string {
	if p.Scope == keyGlobal {
		return fmt.Sprintf("policy %q", p.Name)
	}
	return fmt.Sprintf("policy %q of %s", p.Name, p.Scope)
}
