package report

import (
	"io"

	"sigs.k8s.io/yaml"
)

// WriteYAML writes a list of rows.
func WriteYAML(w io.Writer, r Report) error { return YAML(w, r.rows()) }

// YAML writes a value by its JSON keys.
func YAML(w io.Writer, value any) error {
	out, err := yaml.Marshal(value)
	if err == nil {
		_, err = w.Write(out)
	}
	return err
}
