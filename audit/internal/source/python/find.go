package python

import (
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

const duplicateNameRule = "tools/duplicate-name"

// Find places a finding among the files that were added last.
func (x *Index) Find(f audit.Finding) match.Match {
	if len(x.batch) == 0 {
		return match.Match{}
	}
	if f.Kind == audit.KindServer {
		return x.findServer(f)
	}
	if f.Name == "" {
		return match.Match{}
	}
	c := x.choose(f.Kind, f.Name)
	if c.declaration == nil {
		return match.Match{}
	}
	if f.Rule == duplicateNameRule && c.last != nil {
		// The order in which several files run is not known.
		return at(c.last.at, c.at.File == c.last.at.File)
	}
	e := x.evaluator()
	keys := jsontree.Keys(f.Pointer)
	s := e.follow(c, keys)
	m := at(c.at, false)
	if s.at != nil {
		m = at(s.at, c.sure && e.exact(s))
	}
	if c.sure {
		m.Comment = e.comment(c, s, keys)
		if f.Fix != nil {
			m.Changes = x.editor().item(c, f.Fix.Patch)
		}
	}
	return m
}

func at(n *syntax.Node, exact bool) match.Match {
	if exact {
		return match.Match{Span: n.Span(), Precision: audit.PrecisionExact}
	}
	return match.Match{Span: n.Span(), Precision: audit.PrecisionItem}
}

// follow follows a pointer from the top of an item. The spot has no place if the item lacks the first key.
func (e *evaluator) follow(c choice, keys []string) spot {
	if len(keys) == 0 {
		return spot{}
	}
	names := keys[:1]
	switch keys[0] {
	case "uri", "uriTemplate":
		return spot{at: c.at}
	case "name":
		if c.kind != audit.KindResource {
			return spot{at: c.at}
		}
	case "inputSchema":
		return e.descend(c.schema, keys[1:])
	case "arguments":
		if len(keys) == 1 {
			return spot{at: c.schema.at}
		}
		return e.descend(c.schema, append([]string{"properties", argumentName(c.listed, keys[1])}, keys[2:]...))
	case "description":
		names = descriptionKeys
	}
	if given := c.options.find(names...); given != nil && !e.eval(given.value).is("none") {
		return e.descend(e.spotOf(given), keys[1:])
	}
	switch returns := c.handler.field("return_type"); {
	case keys[0] == "description" && !c.options.open:
		// Only an SDK is known to list the docstring.
		doubtful := c.evidence != registered && !sameText(e.description(c.declaration), c.listed.Get("description").Text())
		return spot{at: docstring(c.handler.node), doubtful: doubtful}
	case keys[0] == "outputSchema" && returns.node != nil:
		return e.descend(spot{at: returns.node, types: e.alternatives(returns)}, keys[1:])
	}
	return spot{}
}

// argumentName turns the index of a prompt's argument into its name.
func argumentName(prompt *jsontree.Value, key string) string {
	if _, err := strconv.Atoi(key); err == nil {
		return prompt.Get("arguments").Step(key).Get("name").Text()
	}
	return key
}

func (x *Index) findServer(f audit.Finding) match.Match {
	if line := x.listing.Noise(f); line != "" {
		if m := x.findNoise(line, f.Fix != nil); m.Found() {
			return m
		}
	}
	aboutInstructions := f.Pointer == "/instructions"
	c, sure := x.server(aboutInstructions)
	if c == nil {
		return match.Match{}
	}
	m := at(c.call.Field("function"), false)
	if given := c.options.get("instructions"); given != nil && aboutInstructions {
		m = at(given.at, sure)
	}
	if sure && aboutInstructions && f.Fix != nil && len(f.Fix.Patch) == 1 {
		if op := f.Fix.Patch[0]; op.Op == "add" && op.Path == f.Pointer {
			m.Changes = x.editor().setText(c.options, "instructions", jsontree.Lenient(op.Value), "")
		}
	}
	return m
}
