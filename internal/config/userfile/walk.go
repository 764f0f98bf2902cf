package userfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Values stay as they were written, so that no rule of YAML turns 22:00 or a label's 1.10 into a number.
// Each function here follows aliases, and takes a nil node for a null or absent one.

func present(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node == nil || node.ShortTag() == "!!null" {
		return nil
	}
	return node
}

// Field is one entry of a mapping.
type Field struct {
	Key   string
	Line  int
	Value *yaml.Node
}

// Fields are a mapping's own entries in order, and then those that `<<` merges in.
type Fields []Field

// Mapping refuses a repeated key.
func Mapping(node *yaml.Node) (Fields, error) {
	if node == nil {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, errors.New("expected keys and values")
	}
	fields, lines := Fields{}, map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if lines[key.Value] > 0 {
			return nil, fmt.Errorf("%s on line %d is already set on line %d", key.Value, key.Line, lines[key.Value])
		}
		if lines[key.Value] = key.Line; key.Tag != "!!merge" {
			fields = append(fields, Field{key.Value, key.Line, present(pair[1])})
		}
	}
	var merged map[string]yaml.Node
	if err := node.Decode(&merged); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		if value := merged[key]; lines[key] == 0 {
			fields = append(fields, Field{key, value.Line, present(&value)})
		}
	}
	return fields, nil
}

// Get finds a key's value.
func (fs Fields) Get(key string) *yaml.Node {
	if i := slices.IndexFunc(fs, func(f Field) bool { return f.Key == key }); i >= 0 {
		return fs[i].Value
	}
	return nil
}

// Has reports whether the key is there, even with no value.
func (fs Fields) Has(key string) bool {
	return slices.ContainsFunc(fs, func(f Field) bool { return f.Key == key })
}

// Only refuses the first key that is not among the known ones.
func (fs Fields) Only(known ...string) error {
	for _, f := range fs {
		if !slices.Contains(known, f.Key) {
			return fmt.Errorf("%s: %w", f.Key, Unknown(f.Key, known))
		}
	}
	return nil
}

// Unknown names the key that was probably meant, or else those that are known.
func Unknown(key string, known []string) error {
	if i := slices.IndexFunc(known, func(k string) bool { return Fold(k) == Fold(key) }); i >= 0 {
		return fmt.Errorf("unknown key; did you mean %s?", known[i])
	}
	return fmt.Errorf("unknown key; the keys here are %s", strings.Join(known, ", "))
}

var separators = strings.NewReplacer("-", "", "_", "", ".", "", " ", "")

// Fold gives the same for the ways in which people spell one key.
func Fold(key string) string { return strings.ToLower(separators.Replace(key)) }

// List gives the items of a sequence.
func List(node *yaml.Node) ([]*yaml.Node, error) {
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

// Text gives a single value, without padding.
func Text(node *yaml.Node) (string, error) {
	if node == nil {
		return "", nil
	}
	if node.Kind != yaml.ScalarNode {
		return "", errors.New("expected a single value")
	}
	return strings.TrimSpace(node.Value), nil
}
