// Package migrations holds the database's schema, as numbered files for goose. Both databases have the same versions.
package migrations

import "embed"

// Files has the folders sqlite and postgres.
//
//go:embed sqlite postgres
var Files embed.FS
