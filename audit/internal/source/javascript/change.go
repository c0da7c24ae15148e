package javascript

import (
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// rank orders the parts that are inserted into one declaration at one offset.
type rank int

const (
	rankFirst rank = iota
	rankComma
	rankMember
	// The annotations that a declaration gains come last, in three parts.
	rankOpening
	rankHint
	rankClosing
	rankPadding
	ranks
)

// insertion adds text to a declaration at offset. Where several declarations end there, the
// innermost is served first.
func insertion(declared *syntax.Node, offset int, r rank, slot, text string) match.Change {
	order := int(r)
	for n := declared; n != nil; n = n.Parent {
		order -= int(ranks)
	}
	return match.Change{
		Span:        match.Span{File: declared.File.Path, Start: offset, End: offset},
		Text:        text,
		Slot:        slot,
		Order:       order,
		Declaration: declared.Span(),
	}
}

func separated(change match.Change, separator string) match.Change {
	change.Separator = separator
	return change
}

// replacement puts text in place of a part of a declaration.
func replacement(declared, part *syntax.Node, text string) match.Change {
	return match.Change{Span: part.Span(), Text: text, Declaration: declared.Span()}
}

// argumentAfter gives a call one more argument.
func argumentAfter(call, previous *syntax.Node, slot, text string) match.Change {
	return insertion(call, previous.End, rankMember, slot, argumentLead(previous)+text)
}

// argumentLead starts a new line if the previous argument has its own.
func argumentLead(previous *syntax.Node) string {
	if indent, ok := previous.File.Indentation(previous.Start); ok {
		return "," + previous.File.Newline(previous.End) + indent
	}
	return ", "
}
