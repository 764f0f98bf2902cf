package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tare-k8s/tare/internal/config/userfile"
	"github.com/tare-k8s/tare/internal/model"
)

// Rule gives settings, as annotations would, to every container that matches all of its conditions.
type Rule struct {
	// Labels must each be on the pod, its workload or its namespace.
	Labels map[string]string
	// Namespace, Image and Container are nil to match any.
	Namespace, Image, Container *regexp.Regexp
	// Settings maps annotation keys to values that Bounds.Set accepts.
	Settings map[string]string
}

var ruleSettings = map[string]string{
	"minCPU": model.KeyMinCPU, "maxCPU": model.KeyMaxCPU, "minMemory": model.KeyMinMemory, "maxMemory": model.KeyMaxMemory,
	"keepLimits": model.KeyKeepLimits, "exclude": model.KeyExclude, "evictionRanking": model.KeyEvictionRanking,
}

type ruleList struct{ target *[]Rule }

func (l *ruleList) Type() string   { return "yaml" }
func (l *ruleList) String() string { return "" }
func (l *ruleList) clear()         { *l.target = nil }

func (l *ruleList) Set(s string) error {
	documents, err := userfile.Documents([]byte(s))
	if err != nil || len(documents) == 0 {
		return err
	}
	return l.read(documents[0])
}

func (l *ruleList) read(node *yaml.Node) error {
	items, err := userfile.List(node)
	if err != nil {
		items = []*yaml.Node{node}
	}
	for _, item := range items {
		rule, err := readRule(item)
		if err != nil {
			return fmt.Errorf("the rule on line %d: %w", cmp.Or(item, node).Line, err)
		}
		*l.target = append(*l.target, rule)
	}
	return nil
}

func readRule(node *yaml.Node) (Rule, error) {
	rule := Rule{Settings: map[string]string{}}
	fields, err := userfile.Mapping(node)
	if err != nil {
		return rule, fmt.Errorf("%w; a rule is written as {container: istio-proxy, minCPU: 100m}", err)
	}
	var bounds Bounds
	patterns := map[string]**regexp.Regexp{"namespace": &rule.Namespace, "image": &rule.Image, "container": &rule.Container}
	for _, field := range fields {
		name, value := field.Key, field.Value
		switch key, pattern := ruleSettings[name], patterns[name]; {
		case name == "labels":
			if value == nil || value.Decode(&rule.Labels) != nil || len(rule.Labels) == 0 {
				err = errors.New("expected labels such as {team: shop}")
			}
		case key == "" && pattern == nil:
			err = errors.New("unknown key; a rule has namespace, labels, image, container, " +
				"minCPU, maxCPU, minMemory, maxMemory, keepLimits, exclude and evictionRanking")
		case value == nil || value.Kind != yaml.ScalarNode:
			err = errors.New("expected a single value")
		case pattern != nil:
			*pattern, err = glob(name, value.Value)
		default:
			rule.Settings[key], err = value.Value, bounds.Set(key, value.Value)
		}
		if err != nil {
			return rule, fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(rule.Settings) == 0 {
		return rule, errors.New("it sets nothing")
	}
	return rule, bounds.Validate()
}

// What a pattern is made of: the characters of a name or of an image reference, and the star.
var nameGlob, imageGlob = regexp.MustCompile(`^[a-z0-9*-]+$`), regexp.MustCompile(`^[\w*./:@-]+$`)

// glob refuses a list or a regular expression, which would match nothing and so leave the containers unprotected.
func glob(of, s string) (*regexp.Regexp, error) {
	if of == "image" && !imageGlob.MatchString(s) || of != "image" && !nameGlob.MatchString(s) {
		return nil, fmt.Errorf("%q can match no %s: write one name, in which * stands for any text", s, of)
	}
	return regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(s), `\*`, ".*") + "$")
}
