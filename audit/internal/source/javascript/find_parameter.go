package javascript

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// reach is how far a pointer could be followed into the schema of one declaration.
type reach struct {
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
func (r reach) arrived() bool { return r.root.found() && lastProperty(r.below) < 0 }

func (r reach) exact() bool { return r.arrived() && r.sure() }

// lastProperty is the index of the last key that names a property or a definition, or -1.
func lastProperty(keys []string) int {
	last := -1
	for i := 1; i < len(keys); i++ {
		if keys[i-1] == "properties" || isDefinitions(keys[i-1]) {
			last = i
			i++
		}
	}
	return last
}

// follow takes a pointer's keys into the schema of whichever step gets furthest.
func (x *Index) follow(c choice, key string, keys []string) reach {
	var all []reach
	for _, d := range c.steps {
		e := x.evaluator(d.context)
		// Help texts and the arguments of a call have the same keys as the schema.
		e.contested = d.kind == "" && !x.factsOf(d).hasSchema
		all = append(all, e.follow(d, key, keys, c.listedSchema(key)))
	}
	all = keepBest(all, func(r reach) int { return 4*count(r.root.found()) - 2*len(r.below) + count(r.sure()) })
	if all[0].property.found() {
		// What the SDK was handed outranks what an object merely holds.
		all = keepBest(all, func(r reach) int { return count(r.step.bySDK()) })
	}
	return all[0]
}

func (e *evaluator) follow(d *declaration, key string, keys []string, listed *jsontree.Value) reach {
	r := reach{evaluator: e, step: d, below: keys}
	r.root, r.schema = e.schemaOf(d, key)
	r.schema = e.listedBranch(r.schema, parameterNames(listed))
	var siblings map[string]bool
	last := lastProperty(keys)
	if last > 0 {
		siblings = parameterNames(stepInto(listed, keys[:last-1]))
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
	if last == 1 && len(r.below) > 1 && r.keyword.found() && isDefinitions(r.below[0]) {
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
		if written, _ := e.propertiesOf(branch).list(); overlapOf(written, listed).same() {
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
	if isDefinitions(keys[0]) && len(keys) > 1 {
		m, _ = e.member(e.valueOf(m), keys[1])
	}
	return m
}

// compare lets the listed properties confirm a guess, or cast doubt on a schema that is unlike them.
func (e *evaluator) compare(properties sequence, listed map[string]bool) {
	written, _ := properties.list()
	switch o := overlapOf(written, listed); {
	case o.same():
		e.doubt = false
	case 2*o.shared < min(o.written, o.listed):
		e.doubt = true
	}
}

func stepInto(v *jsontree.Value, keys []string) *jsontree.Value {
	for _, key := range keys {
		v = v.Step(key)
	}
	return v
}

// throughReferences rewrites keys that start in a definition to start at a use of it, since
// builders have no definitions: their converters make them.
func throughReferences(keys []string, listed *jsontree.Value) []string {
	for range maxNesting {
		if len(keys) < 2 || !isDefinitions(keys[0]) {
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
			frames[0].parent = r.step.context
			e := x.evaluator(&frames[0])
			e.contested = len(frames) > 1
			r = e.follow(r.step, key, keys, c.listedSchema(key))
		}
	}
	if !r.arrived() {
		if m := x.lookalike(c, key, keys); m.Found() {
			return m
		}
	}
	switch {
	case r.keyword.found() && r.arrived():
		return at(keyOf(r.keyword.node), r.exact())
	case r.property.found():
		m := at(keyOf(r.property.node), r.exact())
		if r.arrived() {
			m.Comment = x.parameterComment(c, r)
		}
		return m
	case r.root.found():
		return r.placeOn(r.step, r.root, r.arrived())
	}
	return match.Match{}
}
