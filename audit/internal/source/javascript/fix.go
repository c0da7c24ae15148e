package javascript

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// changes turns a patch of a tool into changes to its source: all of it, or nothing.
func (e *evaluator) changes(tool declaration, patch []audit.PatchOp) []match.Change {
	var (
		changes     []match.Change
		annotations annotationsPatch
	)
	config := e.eval(tool.config)
	for _, op := range patch {
		keys, value := jsontree.Keys(op.Path), jsontree.Lenient(op.Value)
		switch {
		case op.Op != "add" || len(keys) == 0:
			return nil
		case keys[0] == "annotations":
			if !annotations.add(keys[1:], value) {
				return nil
			}
		case keys[0] == "inputSchema" && value.IsString():
			change, ok := e.describe(config, keys[1:], value.Text())
			if !ok {
				return nil
			}
			changes = append(changes, change)
		default:
			return nil
		}
	}
	if annotations.touched() {
		more := e.annotate(config, annotations)
		if more == nil {
			return nil
		}
		changes = append(changes, more...)
	}
	if slices.ContainsFunc(changes, func(c match.Change) bool { return e.modules[c.File].style.minified }) {
		return nil
	}
	return changes
}

// insertion adds text to a declaration at offset.
func insertion(declared *syntax.Node, offset int, slot, text string) match.Change {
	return match.Change{
		Span:        match.Span{File: declared.File.Path, Start: offset, End: offset},
		Text:        text,
		Slot:        slot,
		Declaration: declared.Span(),
	}
}

// replacement puts text in place of a part of a declaration.
func replacement(declared, part *syntax.Node, text string) match.Change {
	return match.Change{Span: part.Span(), Text: text, Declaration: declared.Span()}
}
