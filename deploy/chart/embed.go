// Package chart holds the files of the Helm chart from which `tare doctor` learns the rights that Tare needs.
package chart

import _ "embed"

var (
	// Rights is the RBAC rules, by role.
	//go:embed tare/files/rights.yaml
	Rights []byte

	// Values is the chart's defaults.
	//go:embed tare/values.yaml
	Values []byte
)
