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

// dataKeys are where a ConfigMap holds the configuration: the proposal's key, and that of Volcano's agent.
var dataKeys = []string{"config.yaml", "colocation-config"}

// FromData reads the data of a ConfigMap. With none, there are no policies. An error has a line for each mistake.
func FromData(data map[string]string) (*Config, error) {
	var chosen *Config
	for _, key := range dataKeys {
		text, ok := data[key]
		if !ok {
			continue
		}
		c, err := fromText(text)
		if err != nil {
			return nil, err
		}
		if chosen == nil || len(chosen.Policies()) == 0 {
			chosen = c
		} else if len(c.Policies()) > 0 {
			return nil, fmt.Errorf("both %s have policies: keep them in one", strings.Join(dataKeys, " and "))
		}
	}
	switch {
	case chosen != nil:
		return chosen, nil
	case len(data) == 0:
		return &Config{}, nil
	}
	return nil, fmt.Errorf("the ConfigMap needs the key %s, and has only %s",
		strings.Join(dataKeys, " or "), strings.Join(slices.Sorted(maps.Keys(data)), ", "))
}

func fromText(text string) (*Config, error) {
	all, err := userfile.Documents([]byte(text))
	switch {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return &Config{}, nil
	case len(all) > 1:
		return nil, errors.New("the configuration has several YAML documents: join them into one")
	}
	return readConfig(all[0])
}

// FromFile reads a bare configuration or a ConfigMap, which may be among other manifests or in a List.
func FromFile(content []byte) (*Config, error) {
	all, err := userfile.Documents(content)
	if err != nil {
		return nil, err
	}
	found, err := candidates(all, true)
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(c candidate) bool { return c.bare == nil && !c.mentionsPolicies() })
	}
	switch {
	case len(found) == 0:
		return nil, errors.New("it holds neither a configuration nor a ConfigMap with one")
	case len(found) > 1:
		return nil, fmt.Errorf("it holds %d configurations: give one at a time", len(found))
	case found[0].bare != nil:
		return readConfig(found[0].bare)
	}
	return FromData(found[0].data)
}

// candidate is a document that is no manifest, or else the data of a ConfigMap.
type candidate struct {
	bare *yaml.Node
	data map[string]string
}

func (c candidate) mentionsPolicies() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.data)), func(text string) bool {
		return strings.Contains(userfile.Fold(text), policiesStem)
	})
}

func candidates(nodes []*yaml.Node, top bool) ([]candidate, error) {
	var found []candidate
	for _, node := range nodes {
		f, err := userfile.Mapping(node)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w, as in a ConfigMap or under %s", node.Line, err, keyGlobal)
		}
		switch kind, _ := userfile.Text(f.Get("kind")); {
		case kind == "":
			found = append(found, candidate{bare: node})
		case kind == "ConfigMap":
			data, err := readData(f)
			if err != nil {
				return nil, err
			}
			found = append(found, candidate{data: data})
		case top && strings.HasSuffix(kind, "List"):
			// A List without a list of items holds nothing.
			items, _ := userfile.List(f.Get("items"))
			inner, err := candidates(items, false)
			if err != nil {
				return nil, err
			}
			found = append(found, inner...)
		}
	}
	return found, nil
}

func readData(configMap userfile.Fields) (map[string]string, error) {
	if err := configMap.Only("apiVersion", "kind", "metadata", "data", "binaryData", "immutable"); err != nil {
		return nil, fmt.Errorf("the ConfigMap: %w", err)
	}
	f, err := userfile.Mapping(configMap.Get("data"))
	if err != nil {
		return nil, fmt.Errorf("data: %w", err)
	}
	data := make(map[string]string, len(f))
	for _, entry := range f {
		key, node := entry.Key, entry.Value
		if node == nil {
			data[key] = ""
		} else if data[key] = node.Value; node.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("data: %s: a ConfigMap holds text, so write `%s: |`", key, key)
		}
	}
	return data, nil
}
