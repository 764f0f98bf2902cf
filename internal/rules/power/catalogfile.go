package power

import (
	"bytes"
	"cmp"
	_ "embed" // for the built-in catalogue
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/tare-k8s/tare/internal/config/userfile"
)

//go:embed catalog.yaml
var builtIn []byte

type catalogFile struct {
	CPUs map[string]fileEntry `yaml:"cpus"`
	GPUs map[string]fileEntry `yaml:"gpus"`
}

type fileEntry struct {
	Aliases  []string `yaml:"aliases"`
	MinWatts float64  `yaml:"minWatts"`
	MaxWatts float64  `yaml:"maxWatts"`
	Density  float64  `yaml:"density"`
}

// LoadCatalog returns the built-in catalogue, extended by the file at path unless that is empty.
// An entry of the file replaces a built-in one of the same key.
func LoadCatalog(path string) (*Catalog, error) {
	c := &Catalog{cpus: models{}, gpus: models{}}
	if err := c.read(builtIn); err != nil {
		return nil, fmt.Errorf("the built-in hardware catalogue: %w", err)
	}
	if path == "" {
		return c, nil
	}
	content, err := userfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("read the hardware catalogue: %w", err)
	}
	if err := c.read(content); err != nil {
		return nil, fmt.Errorf("hardware catalogue %s: %w", path, err)
	}
	return c, nil
}

func (c *Catalog) read(content []byte) error {
	// This only applies the limits: a node can't be decoded with a check for unknown fields.
	if _, err := userfile.Documents(content); err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	for {
		var file catalogFile
		if err := decoder.Decode(&file); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w; under cpus and gpus, each model takes aliases, minWatts, maxWatts and density", err)
		}
		for key, gpu := range file.GPUs {
			gpu.Density = cmp.Or(gpu.Density, gpu.MaxWatts)
			file.GPUs[key] = gpu
		}
		if err := errors.Join(c.cpus.add("cpus", file.CPUs), c.gpus.add("gpus", file.GPUs)); err != nil {
			return err
		}
	}
}

func (m models) add(section string, entries map[string]fileEntry) error {
	claimed := map[string]string{}
	namesOf := map[string][]string{}
	for name, old := range m {
		key := fold(old.Key)
		namesOf[key] = append(namesOf[key], name)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		e := entries[key]
		if err := e.check(); err != nil {
			return fmt.Errorf("%s.%s: %w", section, key, err)
		}
		entry := Entry{Key: key, MinWatts: e.MinWatts, MaxWatts: e.MaxWatts, Density: e.Density}
		// The aliases of a replaced entry lead to the new one.
		for _, name := range namesOf[fold(key)] {
			if claimed[name] == "" {
				m[name] = entry
			}
		}
		for _, given := range append([]string{key}, e.Aliases...) {
			name := fold(given)
			if name == "" {
				return fmt.Errorf("%s.%s: the name %q has no letter or digit", section, key, given)
			}
			if other, taken := claimed[name]; taken && other != key {
				return fmt.Errorf("%s.%s: %q also names %s", section, key, given, other)
			}
			claimed[name], m[name] = key, entry
		}
	}
	return nil
}

func (e fileEntry) check() error {
	positive := func(v float64) bool { return v > 0 && !math.IsInf(v, 1) }
	switch {
	case !positive(e.MaxWatts):
		return errors.New("maxWatts must be a number above 0")
	case e.MinWatts != 0 && !positive(e.MinWatts), e.MinWatts > e.MaxWatts:
		return errors.New("minWatts must be a number from 0 to maxWatts")
	case !positive(e.Density):
		return errors.New("density must be a number above 0, such as cores × boost GHz for a CPU")
	}
	return nil
}
