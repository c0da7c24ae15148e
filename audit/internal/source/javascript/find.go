package javascript

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// Item finds the declaration of a listed item.
func (x *Index) Item(key locator.Key) locator.Item {
	if c := x.choose(x.latest(), key); c.found() {
		return c
	}
	return nil
}

// Duplicate places the last of the declarations that are written as the chosen one is.
func (c choice) Duplicate() match.Match {
	x, chosen := c.index, c.rivals[0]
	all := lists.Filter(x.latest().byName[match.Pattern(c.name)], func(d *declaration) bool {
		return d.kind == chosen.kind && d.bySDK() == chosen.bySDK() && d.forwarded == chosen.forwarded && x.preference(d) == x.preference(chosen)
	})
	if len(all) == 0 {
		all = c.rivals
	}
	// The order in which several files run is not known.
	first, last := all[0], all[len(all)-1]
	return match.At(last.at.Span(), len(all) > 1 && first.at.File == last.at.File)
}

func (c choice) Place(keys []string) match.Match {
	m := c.index.place(c, keys)
	if !c.sure() {
		// One name is declared for several modes, say, and nothing tells which of them ran.
		m.Precision = audit.PrecisionItem
	}
	return m
}

func (x *Index) place(c choice, keys []string) match.Match {
	home := c.steps[0]
	m := match.At(home.at.Span(), false)
	switch key, below := fieldKeys(keys); {
	case key == "":
	case key == "name" && home.kind != audit.KindResource && home.kind != audit.KindTemplate, key == "uri", key == "uriTemplate":
		return match.At(home.at.Span(), true)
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
func fieldKeys(keys []string) (key string, below []string) {
	switch {
	case len(keys) == 0:
		return "", nil
	case keys[0] != "arguments":
		return keys[0], keys[1:]
	case len(keys) == 1:
		return keyInputSchema, nil
	}
	return keyInputSchema, append([]string{"properties"}, keys[1:]...)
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
	if !d.site.Contains(m.node) || !d.forwarded {
		return match.At(keyOf(m.node).Span(), exact && e.sure())
	}
	switch v := e.valueOf(m); {
	case v.via != nil:
		return match.At(v.via.Span(), exact && e.sure())
	case v.absent:
		return match.Match{}
	}
	return match.At(d.at.Span(), false)
}
