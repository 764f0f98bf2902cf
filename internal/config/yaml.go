package config

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// field is one entry of a mapping.
type field struct {
	key   string
	line  int
	value *yaml.Node
}

// fieldsOf lists a mapping's own entries in order, repeated ones too, and then those that `<<` merges in.
func fieldsOf(mapping *yaml.Node) ([]field, error) {
	var fields []field
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Tag != "!!merge" {
			fields = append(fields, field{pair[0].Value, pair[0].Line, resolve(pair[1])})
		}
	}
	if len(fields) == len(mapping.Content)/2 {
		return fields, nil
	}
	var merged map[string]yaml.Node
	if err := mapping.Decode(&merged); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		if value := merged[key]; !slices.ContainsFunc(fields, func(f field) bool { return f.key == key }) {
			fields = append(fields, field{key, value.Line, resolve(&value)})
		}
	}
	return fields, nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }
