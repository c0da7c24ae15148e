package javascript

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// annotations is a change to a tool's hints.
type annotations struct {
	hints []locator.Setting
	// whole is set when the hints replace the object rather than add to it, and creates when the
	// object may be made if the source has none.
	whole, creates bool
}

// annotate applies the patch to a tool. It gives nil if it cannot.
func (x *Index) annotate(c choice, patch annotations) []match.Change {
	d := x.editable(c, keyAnnotations)
	if d == nil {
		return nil
	}
	e := x.evaluator(d.context)
	m, known := e.field(d, keyAnnotations)
	config := e.configOf(d).node
	switch written := unwrap(m.value.node); {
	case !known && !m.found() || !e.sure() || !m.found() && !patch.creates:
	case !m.found() && d.form == formPositional:
		previous := asCall(d.site).argument(-2)
		end := objectEnd{object: d.site, style: e.styleOf(d.site), ListEnd: syntax.ListEnd{Offset: previous.End, Lead: argumentLead(previous)}}
		return end.addAnnotations("", patch.hints)
	case !m.found() && isEditable(config):
		end := e.endOf(config)
		return end.addAnnotations(end.key(keyAnnotations)+": ", patch.hints)
	case !m.found() || m.node.Broken || !config.Contains(m.node) && !d.site.Contains(m.node):
	case written.Is("object"):
		return e.setHints(m.value.sub(written), patch)
	case !patch.whole && isOperand(written):
		return e.override(m.node, patch.hints)
	}
	return nil
}

// addAnnotations writes a label and `{ hints }` at the end of a config or of a call's arguments.
func (end objectEnd) addAnnotations(label string, hints []locator.Setting) []match.Change {
	return end.enclose(insertion(end.object, end.Offset, rankOpening, "annotations: {", end.Lead+label+"{"+end.padding), hints)
}

// setHints edits an object that is written in place.
func (e *evaluator) setHints(object term, patch annotations) []match.Change {
	if patch.whole && slices.ContainsFunc(object.node.Children, func(m *syntax.Node) bool { return !locator.Sets(patch.hints, memberName(m)) }) {
		return nil
	}
	var changes []match.Change
	for _, h := range patch.hints {
		written := writtenMember(object.node, h.Key)
		if written == nil {
			changes = append(changes, e.endOf(object.node).add(h)...)
			continue
		}
		// A computed value is the author's logic, and a later spread would undo the edit.
		inForce, known := e.member(value{term: object}, h.Key)
		old := unwrap(valueOf(written))
		if inForce.node != written || !known || !old.Is("true", "false", "null", "undefined", "string", "number") {
			return nil
		}
		changes = append(changes, match.Replace(object.node.Span(), old.Span(), h.Code(e.styleOf(old).quoted))...)
	}
	return changes
}

// override turns `key: shared` into `key: { ...shared, name: value }`, which leaves the other
// users of the constant alone.
func (e *evaluator) override(m *syntax.Node, settings []locator.Setting) []match.Change {
	style, shared := e.styleOf(m), valueOf(m)
	opening := "{" + style.padding + "..."
	if m.Is("shorthand_property_identifier") {
		opening = m.Text() + ": " + opening
	}
	members := objectEnd{style: style}.enclose(insertion(m, shared.End, rankOpening, "...,", ", "), settings)
	return append([]match.Change{insertion(m, shared.Start, rankOpening, "{ ...", opening)}, members...)
}
