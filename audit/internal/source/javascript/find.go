package javascript

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

const duplicateNameRule = "tools/duplicate-name"

// Find places a finding among the files that were added last.
func (x *Index) Find(f audit.Finding) match.Match {
	found := x.declarations(f.Kind, f.Name)
	if len(found) == 0 {
		return match.Match{}
	}
	first, last := found[0], found[len(found)-1]
	switch {
	case f.Kind == audit.KindServer:
		return at(first.at, false)
	case f.Rule == duplicateNameRule:
		// The order in which several files run is not known.
		return at(last.at, len(found) > 1 && first.at.File == last.at.File)
	case len(found) > 1:
		// One name is registered for several modes, and nothing says which of them ran.
		return at(first.at, false)
	}
	m := x.evaluator().place(first, jsontree.Keys(f.Pointer))
	if f.Kind == audit.KindTool && f.Fix != nil {
		m.Changes = x.evaluator().changes(first, f.Fix.Patch)
	}
	return m
}

func at(n *syntax.Node, exact bool) match.Match {
	if exact {
		return match.Match{Span: n.Span(), Precision: audit.PrecisionExact}
	}
	return match.Match{Span: n.Span(), Precision: audit.PrecisionItem}
}

func (e *evaluator) place(d declaration, keys []string) match.Match {
	name := e.nameNode(d)
	switch {
	case d.kind == audit.KindPrompt && len(keys) > 1 && keys[0] == "arguments":
		schema, _ := e.member(e.eval(d.config), "argsSchema")
		if argument, _ := e.member(e.eval(valueOf(schema)), keys[1]); argument != nil {
			return at(keyOf(argument), true)
		}
	case d.kind != audit.KindTool || len(keys) == 0:
	case keys[0] == "name":
		return at(name, true)
	default:
		if member, _ := e.member(e.eval(d.config), keys[0]); member != nil {
			if keys[0] == "inputSchema" || keys[0] == "outputSchema" {
				return e.placeInSchema(member, keys[1:])
			}
			return e.placeInObject(member, keys[1:])
		}
	}
	return at(name, false)
}

// nameNode is the name's literal, unless that lies in another file than the rest of the item.
func (e *evaluator) nameNode(d declaration) *syntax.Node {
	if n := e.eval(d.at).node; n != nil && n.File == d.at.File {
		return n
	}
	return d.at
}

func (e *evaluator) placeInSchema(schema *syntax.Node, keys []string) match.Match {
	property, below := e.parameter(e.eval(valueOf(schema)), keys)
	if property == nil {
		property = schema
	}
	return at(keyOf(property), !namesDeclaration(below))
}

// namesDeclaration reports whether keys lead to a further property or definition, rather than to
// a keyword of the schema that they start from.
func namesDeclaration(keys []string) bool {
	return len(keys) > 1 && slices.ContainsFunc(keys[:len(keys)-1], func(key string) bool {
		return key == "properties" || key == "$defs" || key == "definitions"
	})
}

// placeInObject is exact on the key that keys name, or on the object that is known to lack it.
func (e *evaluator) placeInObject(member *syntax.Node, keys []string) match.Match {
	for _, key := range keys {
		inner, known := e.member(e.eval(valueOf(member)), key)
		if inner == nil {
			return at(keyOf(member), known)
		}
		member = inner
	}
	return at(keyOf(member), true)
}
