// Package match holds what a language reports about a finding: where it is declared, and the
// changes to the text that apply its fix.
package match

import "github.com/mcp-referee/mcp-referee/audit"

// Span is a range of bytes in a file. End is exclusive.
type Span struct {
	File  string
	Start int
	End   int
}

// Match places one finding. The zero value stands for "not found".
type Match struct {
	Span      Span
	Precision audit.Precision
	// Changes apply the whole of the finding's fix, or are empty.
	Changes []Change
	// Comment is what the author wrote in the source about the parameter, tool or prompt that
	// the finding is about, such as a doc comment, without its markers.
	Comment string
	// Presence answers a query about a gap.
	Presence audit.Presence
}

// At places a finding on a span, as exact or else as item.
func At(span Span, exact bool) Match {
	if exact {
		return Match{Span: span, Precision: audit.PrecisionExact}
	}
	return Match{Span: span, Precision: audit.PrecisionItem}
}

// Found reports whether m places its finding.
func (m Match) Found() bool { return m.Span.File != "" }

// Change puts Text in place of a span, which is empty for an insertion.
//
// Several fixes may insert at one offset, as when each adds a key to the same object. So a fix
// is cut into parts that can be shared and combined: Slot, Order and Separator say how.
type Change struct {
	Span
	Text string
	// Slot names what the change sets. Changes to one span and slot must agree on Text.
	Slot string
	// Order sorts the insertions at one offset.
	Order int
	// Separator goes before Text when it follows another insertion of the same Order.
	Separator string
	// Declaration is what the change alters the meaning of, for every tool that uses it.
	Declaration Span
	// Import marks an insertion elsewhere in the file that the rest of the fix needs.
	Import bool
}

// Insert adds text to a declaration at offset.
func Insert(declaration Span, offset, order int, slot, text string) Change {
	return Change{Span: Span{declaration.File, offset, offset}, Text: text, Slot: slot, Order: order, Declaration: declaration}
}

// Replace puts text in place of a part of a declaration.
func Replace(declaration, part Span, text string) []Change {
	return []Change{{Span: part, Text: text, Declaration: declaration}}
}

// Separated is c with a Separator.
func (c Change) Separated(separator string) Change {
	c.Separator = separator
	return c
}

// Entry is the code of one entry of a list, and the key that it sets.
type Entry struct{ Key, Code string }

// Enclose follows an insertion that opens a list with the list's entries and its closing, in the
// next two orders. Each fix brings the brackets, so that fixes apply alone or share one list.
func (c Change) Enclose(entries []Entry, closing string) []Change {
	changes := []Change{c}
	for _, entry := range entries {
		changes = append(changes, Insert(c.Declaration, c.Start, c.Order+1, c.Slot+"/"+entry.Key, entry.Code).Separated(", "))
	}
	return append(changes, Insert(c.Declaration, c.Start, c.Order+2, c.Slot+"/", closing))
}
