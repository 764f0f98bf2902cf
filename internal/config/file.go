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
	fields, err := userfile.Mapping(node)
	if err != nil {
		return fmt.Errorf("%s:%d: under %q: %w", f.path, node.Line, "."+strings.TrimSuffix(prefix, "."), err)
	}
	for _, field := range fields {
		if err := f.entry(prefix+field.Key, field.Line, field.Value); err != nil {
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
	if node == nil {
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
	if _, named := s.value.(*headers); named && node.Kind == yaml.MappingNode {
		fields, err := userfile.Mapping(node)
		lines := make([]string, len(fields))
		for i, f := range fields {
			if f.Value == nil || f.Value.Kind != yaml.ScalarNode {
				return nil, notPlain(f.Line)
			}
			lines[i] = f.Key + ": " + f.Value.Value
		}
		return lines, err
	}
	items, err := userfile.List(node)
	texts := make([]string, len(items))
	for i, item := range items {
		if item == nil || item.Kind != yaml.ScalarNode {
			return nil, notPlain(node.Content[i].Line)
		}
		texts[i] = item.Value
	}
	return texts, err
}

func notPlain(line int) error { return fmt.Errorf("expected a plain value on line %d", line) }

// hint names the key that was probably meant, or else those that are valid there.
func (f *fileReader) hint(key string) string {
	same := func(a, b string) bool { return userfile.Fold(a) == userfile.Fold(b) }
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
		return "docs/reference/configuration.md lists the keys"
	}
	slices.Sort(siblings)
	return "the keys here are " + strings.Join(slices.Compact(siblings), ", ")
}
