package report

import (
	"encoding/json"
	"io"
)

// WriteJSON writes an array of rows.
func WriteJSON(w io.Writer, r Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r.rows())
}
