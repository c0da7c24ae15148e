package rules

import (
	"fmt"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// scanResults collects the defects in a server's texts.
type scanResults struct {
	defects map[string][]defect
	// passages are the merely suspicious ones in the order found, and copies the places of each.
	passages []string
	copies   map[string][]defect
}

func (r *scanResults) add(rule string, d defect) { r.defects[rule] = append(r.defects[rule], d) }

func (r *scanResults) addSuspicion(passage string, d defect) {
	if r.copies[passage] == nil {
		r.passages = append(r.passages, passage)
	}
	r.copies[passage] = append(r.copies[passage], d)
}

// byRule ends the scan. A suspicious passage is reported once, since servers repeat their boilerplate on every tool.
func (r *scanResults) byRule() map[string][]defect {
	for _, passage := range r.passages {
		r.add(suspiciousText, mergeCopies(r.copies[passage]))
	}
	return r.defects
}

// mergeCopies reports the first copy with an occurrence for each, so that a new or edited one makes
// the finding new, and one that is gone does not.
func mergeCopies(copies []defect) defect {
	merged := copies[0]
	if len(copies) == 1 {
		return merged
	}
	const mostNamed = 3
	var others []string
	for i, d := range copies {
		owner, at := "the server", audit.Occurrence{Kind: audit.KindServer, Pointer: d.pointer, Digest: d.digest}
		if d.item != nil {
			owner = string(d.item.kind) + " " + d.item.label
			at.Kind, at.Name, at.Digest = d.item.kind, d.item.name, d.digest+d.item.digest
		}
		merged.occurrences = append(merged.occurrences, at)
		if i > 0 && d.item != copies[i-1].item {
			others = append(others, owner)
		}
	}
	switch {
	case len(others) == 0:
		merged.message += fmt.Sprintf(" The passage is there %d times.", len(copies))
	case len(others) <= mostNamed:
		merged.message += fmt.Sprintf(" The passage is also in %s.", text.List(others, "and"))
	default:
		merged.message += fmt.Sprintf(" The passage is also in %d other items, such as %s.", len(others), text.List(others[:mostNamed], "and"))
	}
	return merged
}
