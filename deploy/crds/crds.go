// Package crds embeds the CustomResourceDefinitions in its folder.
// `make generate` writes them from the types in api/.
package crds

import "embed"

// Files holds a YAML file for each kind.
//
//go:embed *.yaml
var Files embed.FS
