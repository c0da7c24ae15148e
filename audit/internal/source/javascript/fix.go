package javascript

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// changes turns a patch of an item into changes to its source: all of it, or nothing.
func (x *Index) changes(c choice, patch []audit.PatchOp) []match.Change {
	var (
		parts       [][]match.Change
		annotations annotationsPatch
	)
	for _, op := range patch {
		key, below := c.fieldKeys(jsontree.Keys(op.Path))
		value := jsontree.Lenient(op.Value)
		isText := len(below) == 0 && value.IsString()
		switch {
		case op.Op != "add":
			return nil
		case key == keyAnnotations:
			if !annotations.add(below, value) {
				return nil
			}
		case key == keyTitle && isText && x.editable(c, keyTitle) == nil && c.steps[0].kind != audit.KindPrompt:
			annotations.add([]string{keyTitle}, value)
			annotations.creates = true
		case (key == keyTitle || key == keyDescription) && isText:
			parts = append(parts, x.setText(c, key, value.Text()))
		case key == keyInputSchema && len(below) > 0:
			parts = append(parts, x.editSchema(c, below, value))
		default:
			return nil
		}
	}
	if annotations.touched() {
		annotations.creates = annotations.creates || c.listed != nil && c.listed.Get(keyAnnotations) == nil
		parts = append(parts, x.annotate(c, annotations))
	}
	if slices.ContainsFunc(parts, func(part []match.Change) bool { return part == nil }) {
		return nil
	}
	return x.evaluator(nil).ifEditable(slices.Concat(parts...))
}

func (e *evaluator) ifEditable(changes []match.Change) []match.Change {
	if slices.ContainsFunc(changes, func(c match.Change) bool { return e.modules[c.File].style.minified || isData(c.File) }) {
		return nil
	}
	return changes
}

// setText sets the description or the title of an item.
func (x *Index) setText(c choice, key, text string) []match.Change {
	d := x.editable(c, key)
	if d == nil {
		return nil
	}
	e := x.evaluator(d.context)
	switch m, known := e.field(d, key); {
	case m.found():
		return e.fillBlank(m.node, m.value.node, text)
	case !known:
		return nil
	case d.form == formPositional:
		return []match.Change{argumentAfter(d.site, asCall(d.site).argument(0), key, e.styleOf(d.site).quoted(text))}
	}
	config := e.configOf(d).node
	if !isEditable(config) || !e.sure() {
		return nil
	}
	return addFirst(config, e.styleOf(config), key, e.styleOf(config).quoted(text))
}

// fillBlank replaces a blank string. Words that the server did not list mean a stale build, and
// they are the author's to keep.
func (e *evaluator) fillBlank(declared, current *syntax.Node, text string) []match.Change {
	if words, ok := literal(unwrap(current)); !ok || strings.TrimSpace(words) != "" {
		return nil
	}
	return []match.Change{replacement(declared, unwrap(current), e.styleOf(current).quoted(text))}
}

// setLast sets a text as the last member of an object.
func (e *evaluator) setLast(object value, key, text string) []match.Change {
	switch m, known := e.member(object, key); {
	case !known || !isEditable(object.node):
		return nil
	case m.found():
		return e.fillBlank(m.node, m.value.node, text)
	}
	style := e.styleOf(object.node)
	return endOf(object.node, style).add(key, style.quoted(text))
}

// instruct gives a server its instructions.
func (e *evaluator) instruct(server *declaration, patch []audit.PatchOp) []match.Change {
	if len(patch) != 1 || patch[0].Op != "add" || patch[0].Path != jsontree.Pointer(keyInstructions) {
		return nil
	}
	text, options, style := jsontree.Lenient(patch[0].Value), e.configOf(server), e.styleOf(server.site)
	switch arguments := asCall(server.site).all(); {
	case !text.IsString() || !e.sure():
		return nil
	case server.options == nil && len(arguments) == 1 && !arguments[0].Is("spread_element"):
		object := "{" + style.padding + keyInstructions + ": " + style.quoted(text.Text()) + style.padding + "}"
		return []match.Change{argumentAfter(server.site, arguments[0], keyInstructions, object)}
	}
	return e.setLast(options, keyInstructions, text.Text())
}

func isEditable(object *syntax.Node) bool { return object.Is("object") && !object.Broken }

func (e *evaluator) styleOf(n *syntax.Node) style { return e.moduleOf(n).style }
