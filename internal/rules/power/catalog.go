package power

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tare-k8s/tare/internal/model"
)

// Entry is one model of CPU or GPU.
type Entry struct {
	Key string
	// MinWatts and MaxWatts are the range of the cap of one socket or GPU; MinWatts is 0 if unknown.
	MinWatts, MaxWatts float64
	// Density weighs one core, or one GPU, when nodes are ordered.
	Density float64
}

// Catalog is the known hardware. The zero value knows none.
type Catalog struct{ cpus, gpus models }

// models finds an entry by its folded key or alias.
type models map[string]Entry

// CPU finds a CPU by its key, an alias, or the name that it gives itself.
func (c *Catalog) CPU(raw string) (Entry, bool) { return c.cpus.find(raw) }

// GPU finds a GPU by its key, an alias, or the name that it gives itself.
func (c *Catalog) GPU(raw string) (Entry, bool) { return c.gpus.find(raw) }

// Complete adds the keys and cap ranges that the catalogue knows. What was measured on the node stays.
func (c *Catalog) Complete(h model.Hardware) model.Hardware {
	h.CPU, h.GPU = c.cpus.complete(h.CPU), c.gpus.complete(h.GPU)
	return h
}

// density counts CPUs and GPUs apart, so a node of which one is unknown still ranks by the other.
func (c *Catalog) density(h model.Hardware) float64 {
	cpu, _ := c.cpus.of(h.CPU)
	gpu, _ := c.gpus.of(h.GPU)
	return cpu.Density*float64(h.Cores) + gpu.Density*float64(h.GPU.Count)
}

func (m models) find(raw string) (Entry, bool) {
	name := fold(raw)
	if entry, ok := m[name]; ok {
		return entry, true
	}
	entry, ok := m[suffix.ReplaceAllString(name, "")]
	return entry, ok
}

func (m models) of(d model.Devices) (Entry, bool) {
	if entry, ok := m.find(d.Model); ok {
		return entry, true
	}
	return m.find(d.RawModel)
}

func (m models) complete(d model.Devices) model.Devices {
	if entry, ok := m.of(d); ok {
		d.Model, d.MaxWatts = entry.Key, cmp.Or(d.MaxWatts, entry.MaxWatts)
		d.MinWatts = cmp.Or(d.MinWatts, min(entry.MinWatts, d.MaxWatts))
	}
	return d
}

var (
	punctuation = regexp.MustCompile(`(\((r|tm)\)|[^a-z0-9])+`)
	// suffix is what /proc/cpuinfo and NVIDIA's labels add to a model's name.
	suffix = regexp.MustCompile(`( \d+ cores?( processor)?| processor| cpu( \d+ \d+ ?ghz)?| shared)$`)
)

func fold(name string) string {
	return strings.TrimSpace(punctuation.ReplaceAllString(strings.ToLower(name), " "))
}
