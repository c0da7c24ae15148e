package golang

import (
	"go/ast"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
)

// maxSearched bounds the values that are visited in search of a type or a parameter.
const maxSearched = 500

// schemaOf finds a tool's inputSchema or outputSchema: the one that it holds, or else that of a
// struct type which goes with it.
func (m *machine) schemaOf(v *view, side string) cursor {
	keys, listed := schemaKeys, v.listed.Get(side)
	if side != "inputSchema" {
		keys = []string{side, "output"}
	}
	held := cursor{at: v.nameAt(), home: v.name.written(), sure: true, listed: listed}
	if e := v.item.entry(keys...); e != nil {
		held = held.enter(e, listed)
	}
	if held.value.entry("properties", "anyOf", "oneOf", "allOf", "$ref") != nil && len(held.value.get("properties").keys()) > 0 {
		held.sure = held.sure && (v.rank == rankSDK || listed == nil || overlap(held.value, listed).Shared > 0)
		return held
	}
	if v.listed != nil && listed.Get("properties").Count() == 0 {
		return held
	}
	found := m.typesAround(v.item, side)
	for i, t := range found {
		found[i].schema = m.reflectSchema(t.typeRef, v.tagGrammar())
	}
	best, alone := locator.First(found, func(t nearbyType) int { return similarity(t.schema, listed)*maxSearched - t.distance })
	o := overlap(best.schema, listed)
	if len(found) == 0 || 2*o.Shared < o.Listed {
		return held
	}
	held.value, held.entry = best.schema, nil
	held.sure = alone && (o.Covers() || listed == nil && v.derivesSchemas && len(found) == 1)
	return held
}

func (d *declaration) tagGrammar() tagGrammar {
	if d.derivesSchemas && d.item.entry("inputSchema") == nil {
		return tagsPlain
	}
	return tagsUnknown
}

// nearbyType is a struct type, and the number of steps that lead to it from a tool.
type nearbyType struct {
	typeRef
	distance int
	schema   *value
}

// typesAround lists the struct types that the values around a tool have, take or return.
func (m *machine) typesAround(tool *value, side string) []nearbyType {
	var found []nearbyType
	note := func(t typeRef, distance int) {
		r := m.resolve(t)
		// A request may wrap the arguments, as in *mcp.CallToolParamsFor[Args].
		for _, t := range append([]typeRef{t}, r.args...) {
			r := m.resolve(t)
			if hasProperties(r) && !slices.ContainsFunc(found, func(n nearbyType) bool { return m.resolve(n.typeRef).expr == r.expr }) {
				found = append(found, nearbyType{typeRef: t, distance: distance})
			}
		}
	}
	around(tool, func(v *value, distance int) []*value {
		if v != tool && (v.kind == kindList || v.obj != nil && v.obj.declaration != nil) {
			return nil
		}
		for _, t := range v.typeArgs {
			note(t, distance)
		}
		signature := m.signatureOf(v)
		if declared, ok := signature.expr.(*ast.FuncType); ok {
			list := declared.Params
			if side != "inputSchema" {
				list = declared.Results
			}
			for _, p := range parameters(list) {
				note(signature.with(p.typ), distance)
			}
		} else if v != tool {
			note(v.typ, distance)
		}
		if v == tool || v.obj != nil && !signature.isStruct() {
			return v.parts()
		}
		return slices.Concat(v.items, v.inputs)
	})
	return found
}

// hasProperties tells a struct that holds data from one that holds a server's private state.
func hasProperties(r resolved) bool {
	return slices.ContainsFunc(r.fields(), func(f field) bool { return f.embedded() || ast.IsExported(f.name) })
}

// parts lists all that a value holds or goes with.
func (v *value) parts() []*value {
	var parts []*value
	if v.obj != nil && v.obj.reflection == nil {
		for _, key := range v.keys() {
			parts = append(parts, v.get(key))
		}
	}
	return slices.Concat(parts, v.items, v.inputs)
}

// around visits values nearest first. visit gives those to go on to.
func around(start *value, visit func(v *value, distance int) []*value) {
	distances := map[*value]int{start: 0}
	for queue := []*value{start}; len(queue) > 0; queue = queue[1:] {
		for _, next := range visit(queue[0], distances[queue[0]]) {
			if _, seen := distances[next]; !seen && len(distances) < maxSearched {
				distances[next], queue = distances[queue[0]]+1, append(queue, next)
			}
		}
	}
}

// search finds what looks like the declaration of a parameter in a form that is not a JSON Schema:
// a key of a map, a struct with that name, or a call that starts with it.
func search(start *value, name string) (at site, found *value) {
	around(start, func(v *value, _ int) []*value {
		if found != nil || v != start && v.obj != nil && v.obj.declaration != nil && v.obj.declaration.rank > rankLoose {
			return nil
		}
		label := v.get("name", "key")
		if v.kind == kindCall && len(v.items) > 0 {
			label = v.items[0]
		}
		if e := v.entry(name); e != nil && e.key.exists() && v != start && e.value.kind != kindText && !is[*ast.Ident](e.key.node) {
			at, found = e.key, e.value
		} else if label != nil && label.kind == kindText && label.text == name && v != start {
			at, found = label.written(), v
		}
		return v.parts()
	})
	return at, found
}
