// Package wording knows which findings ask for words, and makes a fix of the words that are found.
package wording

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// Gap is a place in an item where text is missing.
type Gap struct {
	// Path is where the text belongs.
	Path string
	// Subject completes "Describe …", and is quoted as a message is.
	Subject string
	// Parameter is set for a tool's parameter, at any depth.
	Parameter string
}

// GapOf gives the description or the instructions that a finding misses, if it misses one.
func GapOf(finding audit.Finding) (Gap, bool) {
	switch {
	case finding.Target != audit.TargetMissingText:
		return Gap{}, false
	case finding.Kind == audit.KindServer && finding.Pointer != "":
		return Gap{Path: finding.Pointer, Subject: "the server in its instructions"}, true
	case finding.Name == "":
		return Gap{}, false
	}
	item := string(finding.Kind) + " " + text.Quote(finding.Name)
	switch keys := jsontree.Keys(finding.Pointer); {
	case len(keys) == 0:
		return Gap{}, false
	case len(keys) == 1:
		return Gap{Path: finding.Pointer, Subject: item}, true
	case finding.Kind == audit.KindPrompt:
		return Gap{Path: finding.Pointer + "/description", Subject: "the argument at " + text.Quote(finding.Pointer) + " of " + item}, true
	default:
		name := keys[len(keys)-1]
		return Gap{Path: finding.Pointer + "/description", Subject: "parameter " + text.Quote(name) + " of " + item, Parameter: name}, true
	}
}

// Fix fills the gap. It is nil for words that are none, or that hold what a reader could not see.
func (g Gap) Fix(words string, from audit.Wording) *audit.Fix {
	if words = strings.Join(strings.Fields(words), " "); words == "" || text.Line(words) != words {
		return nil
	}
	fix := &audit.Fix{Title: "Describe " + g.Subject, Wording: from, Patch: []audit.PatchOp{{Op: "add", Path: g.Path, Value: jsontree.String(words)}}}
	switch from {
	case audit.WordingModel:
		fix.Question = "Is this wording right? It is a draft by a language model, which saw the listing and not how the code behaves."
	case audit.WordingDraft:
		fix.Question = "Is this wording right? It is a draft made from what the server lists; add any format or limit that a caller must know."
	default:
	}
	return fix
}
