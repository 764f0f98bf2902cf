package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

const (
	// mostValues counts keys, values, lists and mappings.
	mostValues = 250_000
	// mostKeys is for one mapping, whose decoder compares each key with every other.
	mostKeys = 2_000
)

// Documents parses YAML or JSON, and returns the root of each document. The limits hold with
// every alias written out, so the caller may follow aliases freely.
func Documents(content []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	total := tally{open: map[*yaml.Node]bool{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, fmt.Errorf("it is neither YAML nor JSON: %w", err)
		}
		root := document.Content[0]
		if err := total.add(root); err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
}

// tally measures documents as they would be without aliases.
type tally struct {
	values, bytes int
	// open holds the anchored nodes that are being measured.
	open map[*yaml.Node]bool
}

func (t *tally) add(node *yaml.Node) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	t.values++
	t.bytes += len(node.Value)
	switch {
	case t.open[node]:
		return fmt.Errorf("line %d: the anchor %s contains itself", node.Line, node.Anchor)
	case t.values > mostValues:
		return fmt.Errorf("with any aliases written out, it is over the limit of %d keys and values", mostValues)
	case t.bytes > mostBytes:
		return fmt.Errorf("with its aliases written out, %w", errTooLarge)
	case node.Kind == yaml.MappingNode && len(node.Content)/2 > mostKeys:
		return fmt.Errorf("line %d: it is over the limit of %d keys in one mapping", node.Line, mostKeys)
	}
	if node.Anchor != "" {
		t.open[node] = true
		defer delete(t.open, node)
	}
	for _, child := range node.Content {
		if err := t.add(child); err != nil {
			return err
		}
	}
	return nil
}
