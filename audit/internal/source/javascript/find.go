package javascript

import (
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

const duplicateNameRule = "tools/duplicate-name"

// Find places a finding among the files that were added last.
func (x *Index) Find(f audit.Finding) match.Match {
	b := x.batches[len(x.batches)-1]
	if f.Kind == audit.KindServer {
		if m := x.findNoise(b, f); m.Found() {
			return m
		}
		return x.findServer(b, f)
	}
	c := x.choose(b, itemKey{f.Kind, f.Name})
	if !c.found() {
		return match.Match{}
	}
	if f.Rule == duplicateNameRule {
		// The order in which several files run is not known.
		all := x.registrations(b, f.Name, c)
		first, last := all[0], all[len(all)-1]
		return at(last.at, len(all) > 1 && first.at.File == last.at.File)
	}
	m := x.place(c, jsontree.Keys(f.Pointer))
	if !c.sure() {
		// One name is declared for several modes, say, and nothing tells which of them ran.
		m.Precision = audit.PrecisionItem
	} else if f.Fix != nil {
		m.Changes = x.changes(c, f.Fix.Patch)
	}
	return m
}

// registrations lists the declarations of a name that are written as the chosen one is.
func (x *Index) registrations(b *batch, name string, c choice) []*declaration {
	chosen := c.rivals[0]
	all := slices.DeleteFunc(slices.Clone(b.byName[pattern(name)]), func(d *declaration) bool {
		return d.kind != chosen.kind || d.bySDK() != chosen.bySDK() || d.relayed != chosen.relayed || x.preference(d) != x.preference(chosen)
	})
	if len(all) == 0 {
		return c.rivals
	}
	return all
}

func at(n *syntax.Node, exact bool) match.Match {
	if exact {
		return match.Match{Span: n.Span(), Precision: audit.PrecisionExact}
	}
	return match.Match{Span: n.Span(), Precision: audit.PrecisionItem}
}

func (x *Index) place(c choice, keys []string) match.Match {
	home := c.steps[0]
	m := at(home.at, false)
	switch key, below := c.fieldKeys(keys); {
	case key == "":
	case key == "name" && home.kind != audit.KindResource && home.kind != audit.KindTemplate, key == "uri", key == "uriTemplate":
		return at(home.at, true)
	case key == keyInputSchema || key == "outputSchema":
		if inSchema := x.placeInSchema(c, key, below); inSchema.Found() {
			return inSchema
		}
		return m
	default:
		for _, d := range c.steps {
			if inField := x.evaluator(d.context).placeInField(d, key, below); inField.Found() {
				m = inField
				break
			}
		}
	}
	if len(keys) == 0 || keys[0] == keyDescription {
		m.Comment = x.itemComment(c)
	}
	return m
}

// fieldKeys splits a pointer's keys after the first, and turns those of a prompt's argument into
// those of a parameter.
func (c choice) fieldKeys(keys []string) (key string, below []string) {
	switch {
	case len(keys) == 0:
		return "", nil
	case keys[0] != "arguments":
		return keys[0], keys[1:]
	case len(keys) == 1:
		return keyInputSchema, nil
	}
	name := keys[1]
	if _, err := strconv.Atoi(name); err == nil && c.listed.Get("arguments").Step(name) != nil {
		name = c.listed.Get("arguments").Step(name).Get("name").Text()
	}
	return keyInputSchema, append([]string{"properties", name}, keys[2:]...)
}

// placeInField is exact on the key that keys name, or on the object that is known to lack it.
func (e *evaluator) placeInField(d *declaration, key string, keys []string) match.Match {
	m, _ := e.field(d, key)
	if !m.found() {
		return match.Match{}
	}
	for _, key := range keys {
		inner, known := e.member(e.valueOf(m), key)
		if !inner.found() {
			return e.placeOn(d, m, known)
		}
		m = inner
	}
	return e.placeOn(d, m, true)
}

// placeOn points at a member. If a wrapper's member only passes something on, it points at that.
func (e *evaluator) placeOn(d *declaration, m member, exact bool) match.Match {
	if !d.site.Contains(m.node) || !d.relayed {
		return at(keyOf(m.node), exact && e.sure())
	}
	switch v := e.valueOf(m); {
	case v.via != nil:
		return at(v.via, exact && e.sure())
	case v.absent:
		return match.Match{}
	}
	return at(d.at, false)
}
