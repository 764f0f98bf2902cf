package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tare-k8s/tare/internal/config/userfile"
)

// readFile applies a YAML (or JSON) file. An unknown or repeated key is an error,
// since a misspelt one would otherwise leave a default in force unseen.
func readFile(path string, settings []setting) error {
	content, err := userfile.Read(path)
	if err != nil {
		return fmt.Errorf("read the config file: %w", err)
	}
	documents, err := userfile.Documents(content)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	reader := fileReader{path: path, settings: settings, seen: map[string]int{}}
	for _, document := range documents {
		if err := reader.section("", document); err != nil {
			return err
		}
	}
	return nil
}

type fileReader struct {
	path     string
	settings []setting
	// seen maps a key to the line that set it.
	seen map[string]int
}

func (f *fileReader) section(prefix string, node *yaml.Node) error {
	if node = resolve(node); isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("%s:%d: expected keys and values under %q", f.path, node.Line, "."+strings.TrimSuffix(prefix, "."))
	}
	fields, err := fieldsOf(node)
	if err != nil {
		return fmt.Errorf("%s:%d: %w", f.path, node.Line, err)
	}
	for _, field := range fields {
		if err := f.entry(prefix+field.key, field.line, field.value); err != nil {
			return err
		}
	}
	return nil
}

func (f *fileReader) entry(key string, line int, node *yaml.Node) error {
	source := fmt.Sprintf("%s:%d: %s", f.path, line, key)
	i := slices.IndexFunc(f.settings, func(s setting) bool { return s.key == key || strings.HasPrefix(s.key, key+".") })
	switch {
	case i < 0:
		return fmt.Errorf("%s:%d: unknown key %q; %s", f.path, line, key, f.hint(key))
	case f.settings[i].key != key:
		return f.section(key+".", node)
	case f.seen[key] > 0:
		return fmt.Errorf("%s is already set on line %d", source, f.seen[key])
	}
	f.seen[key] = line
	if isNull(node) {
		return nil
	}
	if rules, ok := f.settings[i].value.(*ruleList); ok {
		if err := rules.read(node); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
		return nil
	}
	texts, err := f.settings[i].texts(node)
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return f.settings[i].assign(source, texts...)
}

// texts turns a node into what the same setting would be given as flags.
func (s setting) texts(node *yaml.Node) ([]string, error) {
	if node.Kind == yaml.ScalarNode {
		return []string{node.Value}, nil
	}
	if _, ok := s.value.(collection); !ok {
		return nil, errors.New("expected a single value; text with brackets needs quotes")
	}
	var texts []string
	for _, item := range node.Content {
		if item = resolve(item); item.Kind != yaml.ScalarNode || isNull(item) {
			return nil, fmt.Errorf("expected a plain value on line %d", item.Line)
		}
		texts = append(texts, item.Value)
	}
	if node.Kind == yaml.SequenceNode {
		return texts, nil
	}
	if _, ok := s.value.(*headers); !ok {
		return nil, errors.New("expected a list")
	}
	var lines []string
	for pair := range slices.Chunk(texts, 2) {
		lines = append(lines, pair[0]+": "+pair[1])
	}
	return lines, nil
}

// hint names the key that was probably meant, or else those that are valid there.
func (f *fileReader) hint(key string) string {
	fold := strings.NewReplacer("-", "", "_", "", ".", "")
	same := func(a, b string) bool { return strings.EqualFold(fold.Replace(a), fold.Replace(b)) }
	dot := strings.LastIndex(key, ".") + 1
	var siblings []string
	for _, s := range f.settings {
		if same(s.key, key) || same(s.flag, key[dot:]) {
			return fmt.Sprintf("did you mean %q?", s.key)
		}
		if rest, ok := strings.CutPrefix(s.key, key[:dot]); ok {
			name, _, _ := strings.Cut(rest, ".")
			siblings = append(siblings, name)
		}
	}
	if len(siblings) == 0 {
		return "docs/configuration.md lists the keys"
	}
	slices.Sort(siblings)
	return "the keys here are " + strings.Join(slices.Compact(siblings), ", ")
}
