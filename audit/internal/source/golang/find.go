package golang

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// listedItem is the views of one item, best first.
type listedItem struct {
	index *Index
	views []*view
}

// Item finds the declaration of a listed item.
func (x *Index) Item(key locator.Key) locator.Item {
	if views := x.views(key.Kind, key.Name); len(views) > 0 {
		return listedItem{x, views}
	}
	return nil
}

// Duplicate gives no place, since both SDKs replace a tool whose name is added again.
func (listedItem) Duplicate() match.Match { return match.Match{} }

func (item listedItem) Place(keys []string) match.Match {
	x, views := item.index, item.views
	first := views[0]
	if len(keys) == 1 && keys[0] == first.kind.NameKey() {
		return match.At(first.nameAt().span(), first.sure)
	}
	var reached []cursor
	for _, v := range views {
		reached = append(reached, x.machine.follow(v, keys))
	}
	c, _ := locator.First(reached, func(c cursor) int { return -len(c.missing()) })
	if missing := c.missing(); len(missing) > 0 {
		return match.At(x.machine.guess(views, c, missing).span(), false)
	}
	if aboutItem := c.home == first.name.written(); aboutItem {
		// A key that a wrapper fills for all its tools says nothing about this one.
		if !c.at.near(c.home) && first.rank == rankSDK && !first.item.at.near(c.home) {
			c.at, c.written = first.nameAt(), false
		}
		m := match.At(c.at.span(), c.sure && c.written && (len(c.rest) == 0 || c.value != nil && c.value.obj != nil))
		if len(keys) == 0 || keys[0] == "description" {
			m.Comment = handlerComment(views)
		}
		return m
	}
	m := match.At(c.at.span(), c.sure)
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
	if orphanParameters := m.orphanParameters[name]; len(orphanParameters) == 1 && reached.value.entry("properties") != nil {
		return orphanParameters[0]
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

// cursor is how far a JSON Pointer has been followed, both in the source and in the listing.
type cursor struct {
	value  *value
	entry  *entry
	listed *jsontree.Value
	// at is the last key on the way that the author wrote, and written is set once there is one.
	at      site
	written bool
	// home is where the tool or the parameter on the way is named.
	home site
	sure bool
	// rest holds the keys that were not found.
	rest []string
}

// certainty is 0 if the cursor has reached no value, 1 if it has, and 2 if that is sure too.
func (c cursor) certainty() int { return locator.Count(c.value != nil) * (1 + locator.Count(c.sure)) }

// enter moves to an entry, or to one that it overwrote if that is what the server listed.
func (c cursor) enter(e *entry, listed *jsontree.Value) cursor {
	e, alone := locator.First(e.versions(), func(version *entry) int { return similarity(version.value, listed) })
	content, settled := concrete(e.value, listed)
	c.value, c.entry, c.listed = content, e, listed
	// A key is where it is, whichever text it gets.
	c.sure = c.sure && alone && (settled || content.obj == nil)
	if !e.key.exists() {
		return c
	}
	c.at, c.written = e.key, true
	// A wrapper's key serves many tools. What was passed to it is this tool's.
	if !c.home.near(e.key) && c.home.near(e.value.written()) {
		c.at = e.value.written()
	}
	return c
}

// enterNamed moves to a parameter or an argument.
func (c cursor) enterNamed(e *entry, listed *jsontree.Value) cursor {
	c = c.enter(e, listed)
	if c.entry.key.exists() {
		c.at, c.home = c.entry.key, c.entry.key
	}
	return c
}

// follow goes as far along the keys of a pointer as the source does.
func (m *machine) follow(v *view, keys []string) cursor {
	c := cursor{value: v.item, listed: v.listed, at: v.nameAt(), home: v.name.written(), sure: true}
	switch {
	case len(keys) == 0:
	case keys[0] == "inputSchema":
		c = v.input.descend(keys[1:])
	case keys[0] == "outputSchema":
		c = m.schemaOf(v, keys[0]).descend(keys[1:])
	case keys[0] == "arguments" && v.kind == audit.KindPrompt && len(keys) > 1:
		c = c.argument(keys[1:])
	case keys[0] == "description" && v.item.entry(descriptionKeys...) != nil:
		c = c.enter(v.item.entry(descriptionKeys...), v.listed.Get("description"))
	default:
		c = c.descend(keys)
	}
	c.sure = c.sure && v.sure
	return c
}

func (c cursor) descend(keys []string) cursor {
	c, rest := locator.Descend(c, keys, cursor.step)
	c.rest = rest
	return c
}

// step follows the first key, or the first two, and tells how many.
func (c cursor) step(keys []string) (next cursor, used int) {
	if c.value == nil {
		return c, 0
	}
	key := keys[0]
	e, listed := c.value.entry(key), c.listed.Step(key)
	switch {
	case e != nil && locator.HoldsNames(key) && len(keys) > 1:
		members := c.enter(e, listed)
		if member := members.value.entry(keys[1]); member != nil {
			return members.enterNamed(member, listed.Get(keys[1])), 2
		}
	case e != nil:
		return c.enter(e, listed), 1
	case c.value.kind == kindList:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(c.value.items) {
			return c.enter(&entry{key: c.value.items[i].written(), value: c.value.items[i]}, listed), 1
		}
	case c.value.obj == nil || c.value.obj.reflection == nil || len(keys) < 2:
	case locator.IsBranches(key):
		// A library wraps a type in a branch to make it nullable.
		c.listed = listed.Step(keys[1])
		return c, 2
	case locator.IsDefinitions(key):
		if defined := definition(c.value, keys[1]); defined != nil {
			return c.enterNamed(&entry{key: defined.at, value: defined}, listed.Get(keys[1])), 2
		}
	}
	return c, 0
}

// argument moves from a prompt to one of its arguments, and on.
func (c cursor) argument(keys []string) cursor {
	name, arguments := keys[0], c.listed.Get("arguments").Items()
	var listed *jsontree.Value
	if i := slices.IndexFunc(arguments, func(argument *jsontree.Value) bool { return argument.Get("name").Text() == name }); i >= 0 {
		listed = arguments[i]
	}
	if e := c.value.entry("arguments", "args"); e != nil {
		c = c.enter(e, nil)
		if named := c.value.entry(name); named != nil {
			return c.enterNamed(named, listed).descend(keys[1:])
		}
		for _, argument := range c.value.items {
			if label := argument.get("name"); label != nil && label.text == name {
				return c.enterNamed(&entry{key: label.written(), value: argument}, listed).descend(keys[1:])
			}
		}
	}
	c.rest = []string{"properties", name}
	return c
}

// missing lists the parameters and definitions that the pointer names and the source did not have.
func (c cursor) missing() []string {
	names, _ := locator.NamesIn(c.rest)
	return names
}
