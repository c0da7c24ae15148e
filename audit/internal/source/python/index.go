// Package python finds the declarations of an MCP server in Python, and turns fixes into changes to them.
package python

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// Index knows the declarations in the files that it was given. It knows no idiom yet.
type Index struct{}

// NewIndex returns an empty index.
func NewIndex(*workspace.Workspace, []string, match.Listing) *Index { return &Index{} }

// Add indexes more files.
func (*Index) Add([]string) {}

// Find places a finding among the files that were added last.
func (*Index) Find(audit.Finding) match.Match { return match.Match{} }

// Feeds names the tools that a declaration may shape.
func (*Index) Feeds(match.Span) []string { return nil }

// LimitHit describes a limit that kept a file from being parsed, if one did.
func (*Index) LimitHit() string { return "" }
