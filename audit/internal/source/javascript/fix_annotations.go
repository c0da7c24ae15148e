package javascript

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

var hintName = regexp.MustCompile(`^[A-Za-z]\w*$`)

// setting is a member to write: a text if it has one, and otherwise a flag.
type setting struct {
	name string
	flag bool
	text *string
}

func (s setting) value(style style) string {
	if s.text != nil {
		return style.quoted(*s.text)
	}
	return strconv.FormatBool(s.flag)
}

// annotationsPatch sums up the operations of a patch on /annotations.
type annotationsPatch struct {
	// whole is set when the hints replace the object rather than add to it, and creates when the
	// object may be made if the source has none.
	whole, creates bool
	hints          []setting
}

func (p *annotationsPatch) touched() bool { return p.whole || len(p.hints) > 0 }

// add takes in one operation, and reports whether it only sets booleans and the title.
func (p *annotationsPatch) add(keys []string, value *jsontree.Value) bool {
	var hint setting
	switch {
	case len(keys) == 0 && value.IsObject():
		*p = annotationsPatch{whole: true, creates: true}
		return !slices.ContainsFunc(value.Members(), func(m jsontree.Member) bool { return !p.add([]string{m.Key}, m.Value) })
	case len(keys) == 1 && value.IsBool() && hintName.MatchString(keys[0]):
		hint = setting{name: keys[0], flag: value.IsTrue()}
	case len(keys) == 1 && value.IsString() && keys[0] == keyTitle:
		hint = setting{name: keyTitle, text: new(value.Text())}
	default:
		return false
	}
	p.hints = append(slices.DeleteFunc(p.hints, func(h setting) bool { return h.name == hint.name }), hint)
	return true
}

func (p *annotationsPatch) sets(name string) bool {
	return slices.ContainsFunc(p.hints, func(h setting) bool { return h.name == name })
}

// annotate applies the patch to a tool. It gives nil if it cannot.
func (x *Index) annotate(c choice, patch annotationsPatch) []match.Change {
	d := x.editable(c, keyAnnotations)
	if d == nil && len(patch.hints) == 1 && patch.hints[0].text != nil {
		return x.setText(c, keyTitle, *patch.hints[0].text)
	}
	if d == nil || len(patch.hints) == 0 {
		return nil
	}
	e := x.evaluator(d.context)
	m, known := e.field(d, keyAnnotations)
	config := e.configOf(d).node
	switch written := unwrap(m.value.node); {
	case !known && !m.found() || !e.sure() || !m.found() && !patch.creates:
	case !m.found() && d.form == formPositional:
		previous := asCall(d.site).argument(-2)
		return e.newAnnotations(d.site, objectEnd{offset: previous.End, lead: argumentLead(previous)}, patch.hints)
	case !m.found() && isEditable(config):
		end := endOf(config, e.styleOf(config))
		end.lead += end.key(keyAnnotations) + ": "
		return e.newAnnotations(config, end, patch.hints)
	case !m.found() || m.node.Broken || !config.Contains(m.node) && !d.site.Contains(m.node):
	case written.Is("object"):
		return e.setHints(m.value.sub(written), patch)
	case !patch.whole && isOperand(written):
		return e.override(m.node, patch.hints)
	}
	return nil
}

// newAnnotations writes `{ hints }` at the end of a config or of a call's arguments. Every fix
// brings the braces, so that any of them can be applied alone.
func (e *evaluator) newAnnotations(declared *syntax.Node, end objectEnd, hints []setting) []match.Change {
	style := e.styleOf(declared)
	changes := append(slices.Clone(end.preparation), insertion(declared, end.offset, rankOpening, "annotations: {", end.lead+"{"+style.padding))
	for _, h := range hints {
		changes = append(changes, separated(insertion(declared, end.offset, rankHint, "annotations."+h.name, end.key(h.name)+": "+h.value(style)), ", "))
	}
	return append(changes, insertion(declared, end.offset, rankClosing, "annotations: }", style.padding+"}"+end.tail))
}

// setHints edits an object that is written in place.
func (e *evaluator) setHints(object term, patch annotationsPatch) []match.Change {
	if patch.whole && slices.ContainsFunc(object.node.Children, func(m *syntax.Node) bool { return !patch.sets(nameOf(keyOf(m))) }) {
		return nil
	}
	var changes []match.Change
	style := e.styleOf(object.node)
	for _, h := range patch.hints {
		written := writtenMember(object.node, h.name)
		if written == nil {
			changes = append(changes, endOf(object.node, style).add(h.name, h.value(style))...)
			continue
		}
		// A computed value is the author's logic, and a later spread would undo the edit.
		inForce, known := e.member(value{term: object}, h.name)
		old := unwrap(valueOf(written))
		if inForce.node != written || !known || !old.Is("true", "false", "null", "undefined", "string", "number") {
			return nil
		}
		changes = append(changes, replacement(object.node, old, h.value(style)))
	}
	return changes
}

// override turns `key: shared` into `key: { ...shared, name: value }`, which leaves the other
// users of the constant alone.
func (e *evaluator) override(m *syntax.Node, settings []setting) []match.Change {
	style, shared := e.styleOf(m), valueOf(m)
	opening := "{" + style.padding + "..."
	if m.Is("shorthand_property_identifier") {
		opening = m.Text() + ": " + opening
	}
	changes := []match.Change{insertion(m, shared.Start, rankOpening, "{ ...", opening)}
	for _, s := range settings {
		changes = append(changes, insertion(m, shared.End, rankHint, "..., "+s.name, ", "+s.name+": "+s.value(style)))
	}
	return append(changes, insertion(m, shared.End, rankClosing, "}", style.padding+"}"))
}
