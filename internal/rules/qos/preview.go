package qos

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
	"time"
)

// Preview shows the state of each policy at a time.
type Preview struct {
	Config *Config
	At     time.Time
}

// WriteJSON writes an array. Times are in UTC, and null for a disabled policy.
func (v Preview) WriteJSON(w io.Writer) error {
	type row struct {
		Name       string     `json:"name"`
		Active     bool       `json:"active"`
		NextChange *time.Time `json:"nextChange"`
		Scope      string     `json:"scope,omitempty"`
	}
	rows := []row{}
	for _, p := range v.Config.Policies() {
		r := row{Name: p.Name, Active: p.Active(v.At)}
		if p.Enabled {
			r.NextChange = new(p.NextChange(v.At).UTC())
		}
		if p.Scope != keyGlobal {
			r.Scope = p.Scope
		}
		rows = append(rows, r)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(rows)
}

// WriteTable writes a line for each policy, with times in its own zone.
func (v Preview) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	policies := v.Config.Policies()
	if len(policies) == 0 {
		fmt.Fprintf(table, "The configuration is valid, and has no %s.\n", keyPolicies)
	} else {
		fmt.Fprintln(table, "NAME\tSTATE\tNEXT CHANGE\tWINDOW\tLEVEL\tPODS")
	}
	for _, p := range policies {
		name, state, next := p.Name, "disabled", "-"
		if p.Scope != keyGlobal {
			name += " (" + p.Scope + ")"
		}
		if p.Enabled {
			state, next = "inactive", p.NextChange(v.At).Format(time.RFC3339)
		}
		if p.Active(v.At) {
			state = "active"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\n", name, state, next, p.Window, p.Level, p.Selector)
	}
	return table.Flush()
}
