package qos

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tare-k8s/tare/internal/config/userfile"
)

// documents parses YAML or JSON, and leaves out empty documents. Values stay
// as written, so that no rule of YAML turns 22:00 or a label's 1.10 into a number.
func documents(text []byte) ([]*yaml.Node, error) {
	roots, err := userfile.Documents(text)
	var all []*yaml.Node
	for _, root := range roots {
		if root = present(root); root != nil {
			all = append(all, root)
		}
	}
	return all, err
}

// present follows an alias, and is nil for a null.
func present(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node == nil || node.ShortTag() == "!!null" {
		return nil
	}
	return node
}

// fields are a mapping's values, nil where null.
type fields map[string]*yaml.Node

func (f fields) keys() []string { return slices.Sorted(maps.Keys(f)) }

// mapping applies merge keys and refuses repeated ones. A nil node has no fields.
func mapping(node *yaml.Node) (fields, error) {
	if node == nil {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, errors.New("expected keys and values")
	}
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil {
		if list, ok := errors.AsType[*yaml.TypeError](err); ok {
			err = errors.New(strings.Join(list.Errors, "; "))
		}
		return nil, err
	}
	f := make(fields, len(values))
	for key, value := range values {
		f[key] = present(&value)
	}
	return f, nil
}

// only refuses the first key that is not among the known ones.
func (f fields) only(known ...string) error {
	for _, key := range f.keys() {
		if !slices.Contains(known, key) {
			return fmt.Errorf("%s: %w", key, unknown(key, known))
		}
	}
	return nil
}

func unknown(key string, known []string) error {
	for _, k := range known {
		if fold(k) == fold(key) {
			return fmt.Errorf("unknown key; did you mean %s?", k)
		}
	}
	return fmt.Errorf("unknown key; the keys here are %s", strings.Join(known, ", "))
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func fold(key string) string { return strings.ToLower(separators.Replace(key)) }

// sequence lists the items, nil where null. A nil node has none.
func sequence(node *yaml.Node) ([]*yaml.Node, error) {
	if node == nil {
		return nil, nil
	}
	if node.Kind != yaml.SequenceNode {
		return nil, errors.New("expected a list")
	}
	items := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		items[i] = present(item)
	}
	return items, nil
}

// scalar is empty for a nil node.
func scalar(node *yaml.Node) (string, error) {
	if node == nil {
		return "", nil
	}
	if node.Kind != yaml.ScalarNode {
		return "", errors.New("expected a single value")
	}
	return strings.TrimSpace(node.Value), nil
}
