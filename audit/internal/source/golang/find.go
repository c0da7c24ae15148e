package golang

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// Find places a finding among the files that were added last.
func (x *Index) Find(f audit.Finding) match.Match {
	if f.Kind == audit.KindServer {
		return x.findServer(f)
	}
	views, keys := x.views(f.Kind, f.Name), jsontree.Keys(f.Pointer)
	if len(views) == 0 {
		return match.Match{}
	}
	m := x.place(views, keys)
	if f.Fix != nil {
		m.Changes = x.changes(views, f.Fix.Patch)
	}
	return m
}

func placed(at site, exact bool) match.Match {
	if exact {
		return match.Match{Span: at.span(), Precision: audit.PrecisionExact}
	}
	return match.Match{Span: at.span(), Precision: audit.PrecisionItem}
}

func (x *Index) place(views []*view, keys []string) match.Match {
	first := views[0]
	if len(keys) == 1 && keys[0] == first.kind.NameKey() {
		return placed(first.nameAt(), first.sure)
	}
	var reached []cursor
	for _, v := range views {
		reached = append(reached, x.machine.follow(v, keys))
	}
	c, _ := best(reached, func(c cursor) int { return -len(c.missing()) })
	if missing := c.missing(); len(missing) > 0 {
		return placed(x.machine.guess(views, c, missing), false)
	}
	if aboutItem := c.home == first.name.written(); aboutItem {
		// A key that a wrapper fills for all its tools says nothing about this one.
		if !c.at.near(c.home) && first.rank == rankSDK && !first.item.at.near(c.home) {
			c.at, c.written = first.nameAt(), false
		}
		m := placed(c.at, c.sure && c.written && (len(c.rest) == 0 || c.value != nil && c.value.obj != nil))
		if len(keys) == 0 || keys[0] == "description" {
			m.Comment = handlerComment(views)
		}
		return m
	}
	m := placed(c.at, c.sure)
	m.Comment = parameterComment(c)
	return m
}

// guess gives the likeliest line of a parameter that was not reached through a schema.
func (m *machine) guess(views []*view, reached cursor, missing []string) site {
	starts := []*value{reached.value}
	if reached.home == views[0].name.written() {
		for _, v := range views {
			starts = append(starts, v.item)
		}
	}
	for _, start := range slices.DeleteFunc(starts, func(v *value) bool { return v == nil }) {
		var deepest site
		for _, name := range missing {
			at, found := search(start, name)
			if found == nil {
				break
			}
			deepest, start = at, found
		}
		if deepest.exists() {
			return deepest
		}
	}
	name, from := missing[len(missing)-1], reached.home
	if reached.value != nil && reached.value.kind == kindText {
		from = reached.value.at // A JSON text that is put together from parts.
	}
	if strays := m.strays[name]; len(strays) == 1 && reached.value.entry("properties") != nil {
		return strays[0]
	}
	if at := quotedAfter(from, name); at.exists() {
		return at
	}
	return reached.at
}

// quotedAfter finds where a name is next quoted within the same top-level declaration.
func quotedAfter(start site, name string) site {
	quoted := strconv.Quote(name)
	if i := strings.Index(start.file.Text[start.start()+1:start.owner().end()], quoted); i >= 0 {
		return start.with(extent{start.start() + 1 + i, start.start() + 1 + i + len(quoted)})
	}
	return site{}
}
