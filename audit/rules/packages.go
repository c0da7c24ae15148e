package rules

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// packageRules are about a project's files, so they have no check here and their examples are parts of
// files. Each is an exported value, of which the package that judges the file makes findings with At.
func packageRules() []Rule { return slices.Concat(installedRules, []Rule{GoInstall}, manifestRules) }

// At makes a finding about a span of a project's file. subject tells it from the rule's other findings, and
// must be the same on the head and the base: a dependency's name, say, but no line or version. fix may be nil.
func (r Rule) At(span audit.Span, subject, message string, fix *audit.Fix) audit.Finding {
	finding := r.finding(defect{digest: text.Digest(subject), message: message, fix: fix})
	finding.Span = &span
	return finding
}
