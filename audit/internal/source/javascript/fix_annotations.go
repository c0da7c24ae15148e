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

type hint struct{ name, value string }

// annotationsPatch sums up the operations of a patch on /annotations.
type annotationsPatch struct {
	// whole is set when the hints replace the object rather than add to it.
	whole bool
	hints []hint
}

func (p *annotationsPatch) touched() bool { return p.whole || len(p.hints) > 0 }

// add takes in one operation, and reports whether it only sets booleans.
func (p *annotationsPatch) add(keys []string, value *jsontree.Value) bool {
	switch {
	case len(keys) == 0 && value.IsObject():
		*p = annotationsPatch{whole: true}
		for _, member := range value.Members() {
			if !p.add([]string{member.Key}, member.Value) {
				return false
			}
		}
		return true
	case len(keys) == 1 && value.IsBool() && hintName.MatchString(keys[0]):
		p.hints = slices.DeleteFunc(p.hints, func(h hint) bool { return h.name == keys[0] })
		p.hints = append(p.hints, hint{keys[0], strconv.FormatBool(value.IsTrue())})
		return true
	}
	return false
}

func (p *annotationsPatch) sets(name string) bool {
	return slices.ContainsFunc(p.hints, func(h hint) bool { return h.name == name })
}

// annotate applies the patch to a tool's config. It gives nil if it cannot.
func (e *evaluator) annotate(config value, patch annotationsPatch) []match.Change {
	member, known := e.member(config, "annotations")
	switch annotations := unwrap(valueOf(member)); {
	case !known || len(patch.hints) == 0 || !config.node.Is("object") || config.node.Broken:
		return nil
	case member == nil && patch.whole:
		return e.addAnnotations(config.node, patch.hints)
	case member == nil || member.Parent != config.node:
		return nil
	case annotations.Is("object"):
		return e.setHints(annotations, patch)
	case !patch.whole && annotations.Is("identifier", "shorthand_property_identifier", "member_expression", "call_expression"):
		return e.overrideHints(member, patch.hints)
	}
	return nil
}

// The order of the parts that are inserted at one offset.
const (
	orderComma = iota
	orderOpening
	orderMember
	orderClosing
)

func ordered(change match.Change, order int, separator string) match.Change {
	change.Order, change.Separator = order, separator
	return change
}

// addAnnotations gives config a last member, `annotations: { … }`.
func (e *evaluator) addAnnotations(config *syntax.Node, hints []hint) []match.Change {
	style := e.moduleOf(config).style
	end := endOf(config, style)
	opening := end.lead + end.key("annotations") + ": {" + style.padding
	changes := end.preparation
	changes = append(changes, ordered(insertion(config, end.offset, "annotations: {", opening), orderOpening, ""))
	for _, h := range hints {
		changes = append(changes, ordered(insertion(config, end.offset, h.name, end.key(h.name)+": "+h.value), orderMember, ", "))
	}
	return append(changes, ordered(insertion(config, end.offset, "annotations: }", style.padding+"}"+end.tail), orderClosing, ""))
}

// setHints edits an object that is written in place.
func (e *evaluator) setHints(object *syntax.Node, patch annotationsPatch) []match.Change {
	written := map[string]*syntax.Node{}
	for _, member := range object.Children {
		name, _ := e.keyName(member)
		if patch.whole && !patch.sets(name) {
			return nil
		}
		written[name] = member
	}
	var changes []match.Change
	end := endOf(object, e.moduleOf(object).style)
	for _, h := range patch.hints {
		member := written[h.name]
		if member == nil {
			changes = append(changes, end.add(h.name, h.value)...)
			continue
		}
		// A computed value is the author's logic, and a later spread would undo the edit.
		inForce, _ := e.member(value{node: object}, h.name)
		old := unwrap(valueOf(member))
		if inForce != member || !old.Is("true", "false", "null", "undefined", "string", "number") {
			return nil
		}
		changes = append(changes, replacement(object, old, h.value))
	}
	return changes
}

// overrideHints turns `annotations: shared` into `annotations: { ...shared, hint: value }`, which
// leaves the other users of the constant alone.
func (e *evaluator) overrideHints(member *syntax.Node, hints []hint) []match.Change {
	padding, shared := e.moduleOf(member).style.padding, valueOf(member)
	opening := insertion(member, shared.Start, "{ ...", "{"+padding+"...")
	if shared == member {
		opening.Text = "annotations: " + opening.Text
	}
	changes := []match.Change{opening}
	for _, h := range hints {
		changes = append(changes, ordered(insertion(member, shared.End, h.name, ", "+h.name+": "+h.value), orderMember, ""))
	}
	return append(changes, ordered(insertion(member, shared.End, "}", padding+"}"), orderClosing, ""))
}
