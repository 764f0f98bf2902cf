package report

import (
	"io"

	"sigs.k8s.io/yaml"
)

// WriteYAML writes a list of rows.
func WriteYAML(w io.Writer, r Report) error {
	out, err := yaml.Marshal(r.rows())
	if err == nil {
		_, err = w.Write(out)
	}
	return err
}
