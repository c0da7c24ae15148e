// Package metakey knows the syntax of a key in _meta, which items, results and extension ids share.
package metakey

import "regexp"

const label = `[A-Za-z](?:[A-Za-z0-9-]*[A-Za-z0-9])?`

var syntax = regexp.MustCompile(`^(?:` + label + `(?:\.` + label + `)*/)?(?:[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?)?$`)

// Valid reports whether key is a name after an optional prefix of dotted labels and a slash.
func Valid(key string) bool { return syntax.MatchString(key) }
