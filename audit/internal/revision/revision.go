// Package revision names the published revisions of the Model Context Protocol.
package revision

import "slices"

// The revisions that something depends on.
const (
	// First is the oldest published revision.
	First = "2024-11-05"
	// Annotations is the first revision with tool annotations.
	Annotations = "2025-03-26"
	// Streamable is the first revision with Streamable HTTP, and the only one with batches.
	Streamable = Annotations
	// Titles is the first revision with a title beside a name.
	Titles = "2025-06-18"
	// Legacy is the last revision that opens with initialize.
	Legacy = "2025-11-25"
	// Modern is the stateless revision, which has server/discover.
	Modern = "2026-07-28"
)

// Published lists the revisions, oldest first.
func Published() []string {
	return []string{First, Annotations, Titles, Legacy, Modern}
}

// Before reports whether version is known to be older than the published revision other.
func Before(version, other string) bool {
	const preRelease = "2024-10-07"
	return version == preRelease || slices.Contains(Published(), version) && version < other
}
