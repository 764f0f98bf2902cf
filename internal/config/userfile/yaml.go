package userfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	// mostValues counts keys, values, lists and mappings.
	mostValues = 250_000
	// mostKeys is for one mapping, whose decoder compares each key with every other.
	mostKeys = 2_000
	// mostRepeats is for one key. Readers name a repeat in their own words, but the decoder lists every pair of them.
	mostRepeats = 10
)

// Documents parses YAML or JSON, and returns the root of each document that is not empty. The limits hold with
// every alias written out, so the caller may follow aliases freely.
func Documents(content []byte) ([]*yaml.Node, error) {
	content = unescapeJSON(content)
	var roots []*yaml.Node
	total := tally{open: map[*yaml.Node]bool{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, fmt.Errorf("it is neither YAML nor JSON: %w%s", err, unseenCause(content))
		}
		root := document.Content[0]
		if err := total.add(root); err != nil {
			return nil, err
		}
		if root = present(root); root != nil {
			roots = append(roots, root)
		}
	}
}

// escapes matches an escaped backslash too, so that what follows one is not taken for an escape.
var escapes = regexp.MustCompile(`\\\\|\\/|(?i:\\ud[89ab]..\\ud[c-f]..)`)

// unescapeJSON writes out the two escapes of JSON that the YAML parser refuses: a slash, and the pair that stands for an emoji.
func unescapeJSON(content []byte) []byte {
	if !json.Valid(content) {
		return content
	}
	return escapes.ReplaceAllFunc(content, func(escape []byte) []byte {
		var character string
		if escape[1] == '\\' || json.Unmarshal([]byte(`"`+string(escape)+`"`), &character) != nil {
			return escape
		}
		return []byte(character)
	})
}

// unseenCause points to characters that look like spaces, which the parser's errors never name.
func unseenCause(content []byte) string {
	switch {
	case bytes.Contains(content, []byte("\u00a0")):
		return "; it has a no-break space, as text from a web page may"
	case bytes.Contains(content, []byte("\n\t")):
		return "; YAML is indented with spaces, not tabs"
	}
	return ""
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
	case node.Kind == yaml.MappingNode:
		if err := checkKeys(node); err != nil {
			return err
		}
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

func checkKeys(mapping *yaml.Node) error {
	if len(mapping.Content)/2 > mostKeys {
		return fmt.Errorf("line %d: it is over the limit of %d keys in one mapping", mapping.Line, mostKeys)
	}
	counts := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		if counts[key.Value]++; counts[key.Value] > mostRepeats {
			return fmt.Errorf("line %d: the key %.40q is already defined", key.Line, key.Value)
		}
	}
	return nil
}
