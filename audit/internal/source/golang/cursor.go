package golang

import (
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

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

func (c cursor) certainty() int {
	switch {
	case c.value == nil:
		return 0
	case !c.sure:
		return 1
	}
	return 2
}

// enter moves to an entry, or to one that it overwrote if that is what the server listed.
func (c cursor) enter(e *entry, listed *jsontree.Value) cursor {
	e, alone := best(e.versions(), func(version *entry) int { return agreement(version.value, listed) })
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

var (
	branchKeywords     = []string{"anyOf", "oneOf", "allOf"}
	definitionKeywords = []string{"$defs", "definitions"}
)

// namesMembers reports whether the keys below a keyword are names that the author chose.
func namesMembers(keyword string) bool {
	return keyword == "properties" || slices.Contains(definitionKeywords, keyword)
}

func (c cursor) descend(keys []string) cursor {
	for len(keys) > 0 {
		next, used := c.step(keys)
		if used == 0 {
			c.rest = keys
			break
		}
		c, keys = next, keys[used:]
	}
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
	case e != nil && namesMembers(key) && len(keys) > 1:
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
	case c.value.obj == nil || c.value.obj.mirror == nil || len(keys) < 2:
	case slices.Contains(branchKeywords, key):
		// A library wraps a type in a branch to make it nullable.
		c.listed = listed.Step(keys[1])
		return c, 2
	case slices.Contains(definitionKeywords, key):
		if defined := definition(c.value, keys[1]); defined != nil {
			return c.enterNamed(&entry{key: defined.at, value: defined}, listed.Get(keys[1])), 2
		}
	}
	return c, 0
}

// argument moves from a prompt to one of its arguments, and on.
func (c cursor) argument(keys []string) cursor {
	name, listed := argumentOf(c.listed.Get("arguments"), keys[0])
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
	var names []string
	for i := 0; i+1 < len(c.rest); i++ {
		if namesMembers(c.rest[i]) {
			i++
			names = append(names, c.rest[i])
		}
	}
	return names
}
