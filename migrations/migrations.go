// Package migrations embeds the SQL that builds the private tables and the public views.
// Clusters that share a database upgrade at different times, so a released file never changes and a new one only adds.
package migrations

import "embed"

// Files holds the migrations, in goose's format.
//
//go:embed *.sql
var Files embed.FS
