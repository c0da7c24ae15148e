package python

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// Item finds the declaration of a listed item.
func (x *Index) Item(key locator.Key) locator.Item {
	if len(x.batch) == 0 || key.Name == "" {
		return nil
	}
	if c := x.choose(key.Kind, key.Name); c.declaration != nil {
		return c
	}
	return nil
}

func (c choice) Duplicate() match.Match {
	if c.last == nil {
		return match.Match{}
	}
	// The order in which several files run is not known.
	return match.At(c.last.nameAt().Span(), c.nameAt().File == c.last.nameAt().File)
}

func (c choice) Place(keys []string) match.Match {
	e := c.index.evaluator()
	s := e.follow(c, keys)
	m := match.At(c.nameAt().Span(), false)
	if s.at != nil {
		m = match.At(s.at.Span(), c.sure && e.exact(s))
	}
	if c.sure {
		m.Comment = e.comment(c, s, keys)
	}
	return m
}

// follow follows a pointer from the top of an item. The cursor has no place if the item lacks the first key.
func (e *evaluator) follow(c choice, keys []string) cursor {
	if len(keys) == 0 {
		return cursor{}
	}
	names := keys[:1]
	switch keys[0] {
	case "uri", "uriTemplate":
		return cursor{at: c.nameAt()}
	case "name":
		if c.kind != audit.KindResource {
			return cursor{at: c.nameAt()}
		}
	case "inputSchema":
		return e.descend(c.schema, keys[1:])
	case "arguments":
		if len(keys) == 1 {
			return cursor{at: c.schema.at}
		}
		return e.descend(c.schema, append([]string{"properties"}, keys[1:]...))
	case "description":
		names = descriptionKeys
	}
	if given := c.options.find(names...); given != nil && !e.eval(given.value).is("none") {
		return e.descend(e.cursorOf(given), keys[1:])
	}
	switch returns := c.handler.field("return_type"); {
	case keys[0] == "description" && !c.options.open:
		// Only an SDK is known to list the docstring.
		doubtful := c.evidence != registered && !sameText(e.description(c.declaration), c.listed.Get("description").Text())
		return cursor{at: docstring(c.handler.node), doubtful: doubtful}
	case keys[0] == "outputSchema" && returns.node != nil:
		return e.descend(cursor{at: returns.node, types: e.alternatives(returns)}, keys[1:])
	}
	return cursor{}
}

// cursor is how far a JSON Pointer has been followed into the source.
type cursor struct {
	// at is the deepest key reached.
	at *syntax.Node
	// written is JSON that is spelled out, and types are the types that a schema is made from.
	written value
	types   []value
	field   *field
	// isProperties is set if written holds properties with no schema around them, and arguments if it lists a prompt's.
	isProperties, arguments bool
	doubtful                bool
	// missing holds the keys that could not be followed.
	missing []string
}

// fieldOptions gives the options of Field that set a keyword, where their names differ.
var fieldOptions = map[string]string{
	"minimum": "ge", "maximum": "le", "exclusiveMinimum": "gt", "exclusiveMaximum": "lt", "minItems": "min_length", "maxItems": "max_length",
}

func (e *evaluator) cursorOf(given *entry) cursor {
	v := e.eval(given.value)
	s := cursor{at: given.at, written: given.value, types: e.modelOf(v), doubtful: v.doubtful}
	// What a wrapper only passes on is written by its caller.
	if given.value.frame != nil && given.value.is("identifier", "attribute", "subscript") && v.external == "" && v.node != nil && !v.is("class_definition") {
		s.at, s.doubtful = keyOf(v.node), s.doubtful || v.is("none")
	}
	return s
}

// modelOf gives the types in Model, Model.model_json_schema() and TypeAdapter(T).json_schema().
func (e *evaluator) modelOf(v value) []value {
	switch {
	case v.is("class_definition"):
		return []value{v}
	case !v.is("call") || !slices.Contains([]string{"model_json_schema", "schema", "json_schema"}, lastName(v.node)):
		return nil
	}
	model := e.eval(receiver(v))
	if lastPart(model.madeBy()) == "TypeAdapter" {
		model = e.arguments(model).argument(0)
	} else if model.isInstance() {
		model = *model.class
	}
	return e.alternatives(model)
}

func (e *evaluator) propertyNames(s cursor) []string {
	declared := lists.Map(slices.Concat(lists.Map(s.types, e.fields)...), func(f field) string { return f.name })
	written := lists.Map(e.writtenProperties(s).entries, func(property entry) string { return property.key })
	return lists.Distinct(append(declared, written...))
}

func (e *evaluator) writtenProperties(s cursor) record {
	r, _ := e.dictionary(s.written)
	switch {
	case s.arguments:
		for _, argument := range e.items(s.written) {
			parts, _ := e.record(argument)
			if name := parts.find("name"); name != nil {
				r.entries = append(r.entries, entry{key: string(e.text(name.value)), at: e.cursorOf(name).at, value: argument})
			}
		}
	case !s.isProperties:
		r, _ = e.dictionary(r.valueOf("properties"))
	}
	return r
}

// descend follows keys from root as far as the source goes.
func (e *evaluator) descend(root cursor, keys []string) cursor {
	reached, missing := locator.Descend(root, keys, func(s cursor, keys []string) (cursor, int) {
		next, used := e.step(root, s, keys)
		next.at, next.doubtful = cmp.Or(next.at, s.at), next.doubtful || s.doubtful
		return next, used
	})
	reached.missing = missing
	return reached
}

// step follows one or two keys, and says how many.
func (e *evaluator) step(root, s cursor, keys []string) (cursor, int) {
	if len(s.types) > 0 || s.field != nil {
		return e.stepInTypes(root, s, keys)
	}
	if keys[0] == "properties" && len(keys) > 1 {
		if property := e.writtenProperties(s).get(keys[1]); property != nil {
			next := e.cursorOf(property)
			next.at = property.at
			return next, 2
		}
		return s, 0
	}
	if i, err := strconv.Atoi(keys[0]); err == nil && i >= 0 && e.eval(s.written).is("list") {
		if items := e.items(s.written); i < len(items) {
			return e.cursorOf(&entry{at: items[i].node, value: items[i]}), 1
		}
	}
	if r, _ := e.record(s.written); !s.isProperties && r.find(keys[0]) != nil {
		return e.cursorOf(r.find(keys[0])), 1
	}
	return s, 0
}

func (e *evaluator) stepInTypes(root, s cursor, keys []string) (cursor, int) {
	next := cursor{}
	switch key := keys[0]; {
	case key == "properties" && len(keys) > 1:
		for _, t := range s.types {
			for _, f := range e.fields(t) {
				if f.name == keys[1] || f.declared != nil && match.Fold(f.name) == match.Fold(keys[1]) && t.is("class_definition") {
					if next.field != nil {
						next.doubtful = next.doubtful || next.at != f.at
						continue
					}
					next = cursor{at: f.at, field: &f, types: e.alternatives(f.annotation), doubtful: t.doubtful}
				}
			}
		}
		if next.field != nil {
			return next, 2
		}
	case locator.IsDefinitions(key) && len(keys) > 1:
		name, _, _ := strings.Cut(keys[1], "-")
		next.types = slices.DeleteFunc(e.reachable(root.types), func(class value) bool {
			own := class.node.Field("name").Text()
			return name != own && !strings.HasSuffix(name, "__"+own)
		})
		if len(next.types) > 0 {
			next.at, next.doubtful = next.types[0].node.Field("name"), len(next.types) > 1
			return next, 2
		}
	case locator.IsBranches(key) && len(keys) > 1:
		// The order of the branches is pydantic's, so a branch that is no model is not told from its siblings.
		next.types = s.types
		if i, err := strconv.Atoi(keys[1]); err == nil && i >= 0 && i < len(s.types) &&
			!slices.ContainsFunc(s.types, func(t value) bool { return !t.is("class_definition") }) {
			next.types = s.types[i : i+1]
		}
		return next, 2
	case key == "items" || key == "additionalProperties" && len(keys) > 1:
		next.types = e.elements(s.types)
		return next, 1
	case s.field != nil:
		if option := e.option(*s.field, cmp.Or(fieldOptions[key], key)); option != nil {
			return cursor{at: option.at}, len(keys)
		}
	}
	return s, 0
}

// exact reports whether s is the key that the pointer names, or the one that should hold it.
func (e *evaluator) exact(s cursor) bool {
	if s.doubtful || len(s.missing) == 0 {
		return !s.doubtful
	}
	r, _ := e.dictionary(s.written)
	return !r.open && !slices.ContainsFunc(s.missing[:len(s.missing)-1], locator.HoldsNames)
}
