package javascript

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// cursor is how far a pointer could be followed into the schema of one declaration.
type cursor struct {
	*evaluator
	step *declaration
	// root holds the whole schema, and property is the deepest one that was reached, if any.
	root, property member
	// keyword is the deepest key below that property, in literal JSON Schema.
	keyword member
	// depth counts the properties on the way.
	depth int
	// below holds the keys after the property.
	below []string
	// schema is what all the keys lead to. It is unknown if they could not be followed.
	schema value
}

// arrived reports whether the pointer names no property beyond the one that was reached.
func (r cursor) arrived() bool {
	_, last := locator.NamesIn(r.below)
	return r.root.found() && last < 0
}

func (r cursor) exact() bool { return r.arrived() && r.sure() }

// follow takes a pointer's keys into the schema of whichever step gets furthest.
func (x *Index) follow(c choice, key string, keys []string) cursor {
	var all []cursor
	for _, d := range c.steps {
		e := x.evaluator(d.context)
		// Help texts and the arguments of a call have the same keys as the schema.
		e.contested = d.kind == "" && !x.summaryOf(d).hasSchema
		all = append(all, e.follow(d, key, keys, c.listedSchema(key)))
	}
	all = locator.Best(all, func(r cursor) int { return 4*locator.Count(r.root.found()) - 2*len(r.below) + locator.Count(r.sure()) })
	if all[0].property.found() {
		// What the SDK was handed outranks what an object merely holds.
		all = locator.Prefer(all, func(r cursor) bool { return r.step.bySDK() })
	}
	return all[0]
}

func (e *evaluator) follow(d *declaration, key string, keys []string, listed *jsontree.Value) cursor {
	r := cursor{evaluator: e, step: d, below: keys}
	r.root, r.schema = e.schemaOf(d, key)
	r.schema = e.listedBranch(r.schema, locator.Parameters(listed))
	var siblings map[string]bool
	_, last := locator.NamesIn(keys)
	if last > 0 {
		siblings = locator.Parameters(stepInto(listed, keys[:last-1]))
	}
	tail := len(keys) - last
	if inner, _ := e.core(r.schema); !e.isJSONSchema(inner) {
		keys = throughReferences(keys, listed)
	}
	for len(keys) > 0 && r.schema.known() {
		if keys[0] != "properties" || len(keys) < 2 {
			if inner, _ := e.core(r.schema); e.isJSONSchema(inner) {
				r.keyword = cmp.Or(e.keywordIn(inner, keys), r.keyword)
			}
			r.schema, keys = e.subschema(r.schema, keys)
			continue
		}
		properties := e.propertiesOf(r.schema)
		m, _ := e.pick(properties, keys[1])
		if !m.found() {
			r.schema = value{}
			break
		}
		if len(keys) == tail+1 {
			e.compare(properties, siblings)
		}
		keys = keys[2:]
		r.depth++
		r.property, r.keyword, r.below, r.schema = m, member{}, keys, e.valueOf(m)
	}
	if last == 1 && len(r.below) > 1 && r.keyword.found() && locator.IsDefinitions(r.below[0]) {
		// The pointer names a definition, which was found.
		r.below = r.below[2:]
	}
	return r
}

// listedBranch settles `hosted ? a : b` for the branch that alone has the listed properties.
func (e *evaluator) listedBranch(schema value, listed map[string]bool) value {
	if !schema.node.Is("ternary_expression") {
		return schema
	}
	var fitting []value
	for _, n := range branchesOf(schema.node) {
		branch := e.eval(schema.sub(n))
		if written, _ := e.propertiesOf(branch).list(); overlapOf(written, listed).Same() {
			fitting = append(fitting, branch)
		}
	}
	if len(fitting) != 1 {
		return schema
	}
	return fitting[0]
}

// keywordIn is the member of a literal schema that keys start with, or the definition they name.
func (e *evaluator) keywordIn(schema value, keys []string) member {
	m, _ := e.member(schema, keys[0])
	if locator.IsDefinitions(keys[0]) && len(keys) > 1 {
		m, _ = e.member(e.valueOf(m), keys[1])
	}
	return m
}

// compare lets the listed properties confirm a guess, or cast doubt on a schema that is unlike them.
func (e *evaluator) compare(properties sequence, listed map[string]bool) {
	written, _ := properties.list()
	switch o := overlapOf(written, listed); {
	case o.Same():
		e.doubt = false
	case 2*o.Shared < min(o.Written, o.Listed):
		e.doubt = true
	}
}

func stepInto(v *jsontree.Value, keys []string) *jsontree.Value {
	return v.At(jsontree.Pointer(keys...))
}

// throughReferences rewrites keys that start in a definition to start at a use of it, since
// builders have no definitions: their converters make them.
func throughReferences(keys []string, listed *jsontree.Value) []string {
	for range maxNesting {
		if len(keys) < 2 || !locator.IsDefinitions(keys[0]) {
			break
		}
		use, ok := findReference(listed, "#"+jsontree.Pointer(keys[:2]...), stepInto(listed, keys[:2]))
		if !ok {
			break
		}
		keys = slices.Concat(use, keys[2:])
	}
	return keys
}

// findReference gives the keys of a schema in v that refers to the definition from outside it.
func findReference(v *jsontree.Value, reference string, definition *jsontree.Value) ([]string, bool) {
	if v == definition || v.Get("$ref").Text() == reference {
		return nil, v != definition
	}
	children := slices.Clone(v.Members())
	for i, item := range v.Items() {
		children = append(children, jsontree.Member{Key: strconv.Itoa(i), Value: item})
	}
	for _, child := range children {
		if keys, ok := findReference(child.Value, reference, definition); ok {
			return append([]string{child.Key}, keys...), true
		}
	}
	return nil, false
}

func (x *Index) placeInSchema(c choice, key string, keys []string) match.Match {
	r := x.follow(c, key, keys)
	if !r.arrived() && r.wanted != nil {
		// The schema is handed to the function that declares the tool.
		if frames, _ := x.framesOf(r.wanted, r.step.context, 0); len(frames) > 0 {
			e := x.evaluator(&frames[0])
			e.contested = len(frames) > 1
			r = e.follow(r.step, key, keys, c.listedSchema(key))
		}
	}
	if !r.arrived() {
		if m := x.similarSchema(c, key, keys); m.Found() {
			return m
		}
	}
	switch {
	case r.keyword.found() && r.arrived():
		return match.At(keyOf(r.keyword.node).Span(), r.exact())
	case r.property.found():
		m := match.At(keyOf(r.property.node).Span(), r.exact())
		if r.arrived() {
			m.Comment = x.parameterComment(c, r)
		}
		return m
	case r.root.found():
		return r.placeOn(r.step, r.root, r.arrived())
	}
	return match.Match{}
}

// similarSchema is for a schema that cannot be followed from its tool. It searches the tool's file,
// and what that imports, for the object that is most like the listed one.
func (x *Index) similarSchema(c choice, key string, keys []string) match.Match {
	_, last := locator.NamesIn(keys)
	if last < 0 {
		return match.Match{}
	}
	name, home := keys[last], c.steps[0].at
	listed := locator.Parameters(stepInto(c.listedSchema(key), keys[:last-1]))
	var found []*syntax.Node
	for _, file := range x.neighbours(home.File) {
		if !listed[name] || !strings.Contains(file.Text, name) {
			continue
		}
		if m := x.load(file.Path); m != nil {
			found = append(found, m.pairs()[name]...)
		}
	}
	found = slices.DeleteFunc(found, func(pair *syntax.Node) bool {
		e := x.evaluator(nil)
		return !e.isSchema(e.eval(term{node: valueOf(pair)}))
	})
	found = locator.Best(found, func(pair *syntax.Node) int {
		written, _ := x.evaluator(nil).allMembers(value{term: term{node: pair.Parent}})
		o := overlapOf(written, listed)
		return 100 * o.Shared / o.Union()
	})
	found = locator.Prefer(found, func(pair *syntax.Node) bool { return pair.File == home.File })
	found = locator.Best(found, func(pair *syntax.Node) int { return -max(pair.Start-home.Start, home.Start-pair.Start) })
	if len(found) == 0 {
		return match.Match{}
	}
	return match.At(keyOf(found[0]).Span(), false)
}

// neighbours lists a file and the nearest of those that it imports, directly or not.
func (x *Index) neighbours(file *workspace.File) []*workspace.File {
	const most = 40
	return x.near.Get(file, func() []*workspace.File {
		near := []*workspace.File{file}
		for i := 0; i < len(near) && len(near) < most; i++ {
			for _, name := range x.importsOf(near[i]) {
				if imported, err := x.Files.Read(name); err == nil && len(near) < most && !slices.Contains(near, imported) {
					near = append(near, imported)
				}
			}
		}
		return near
	})
}
