package python

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// spot is how far a JSON Pointer has been followed into the source.
type spot struct {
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

func (e *evaluator) spotOf(given *entry) spot {
	v := e.eval(given.value)
	s := spot{at: given.at, written: given.value, types: e.modelOf(v), doubtful: v.doubtful}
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

func (e *evaluator) propertyNames(s spot) []string {
	var names []string
	for _, t := range s.types {
		for _, f := range e.fields(t) {
			names = append(names, f.name)
		}
	}
	for _, property := range e.writtenProperties(s).entries {
		names = append(names, property.key)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (e *evaluator) writtenProperties(s spot) record {
	r, _ := e.dictionary(s.written)
	switch {
	case s.arguments:
		for _, argument := range e.items(s.written) {
			parts, _ := e.record(argument)
			if name := parts.find("name"); name != nil {
				r.entries = append(r.entries, entry{key: string(e.text(name.value)), at: e.spotOf(name).at, value: argument})
			}
		}
	case !s.isProperties:
		r, _ = e.dictionary(r.valueOf("properties"))
	}
	return r
}

// descend follows keys from s as far as the source goes.
func (e *evaluator) descend(s spot, keys []string) spot {
	root := s
	for len(keys) > 0 {
		next, used := e.step(root, s, keys)
		if used == 0 {
			s.missing = keys
			break
		}
		next.at, next.doubtful = cmp.Or(next.at, s.at), next.doubtful || s.doubtful
		s, keys = next, keys[used:]
	}
	return s
}

// step follows one or two keys, and says how many.
func (e *evaluator) step(root, s spot, keys []string) (spot, int) {
	if len(s.types) > 0 || s.field != nil {
		return e.stepInTypes(root, s, keys)
	}
	if keys[0] == "properties" && len(keys) > 1 {
		if property := e.writtenProperties(s).get(keys[1]); property != nil {
			next := e.spotOf(property)
			next.at = property.at
			return next, 2
		}
		return s, 0
	}
	if i, err := strconv.Atoi(keys[0]); err == nil && i >= 0 && e.eval(s.written).is("list") {
		if items := e.items(s.written); i < len(items) {
			return e.spotOf(&entry{at: items[i].node, value: items[i]}), 1
		}
	}
	if r, _ := e.record(s.written); !s.isProperties && r.find(keys[0]) != nil {
		return e.spotOf(r.find(keys[0])), 1
	}
	return s, 0
}

func (e *evaluator) stepInTypes(root, s spot, keys []string) (spot, int) {
	next := spot{}
	switch key := keys[0]; {
	case key == "properties" && len(keys) > 1:
		for _, t := range s.types {
			for _, f := range e.fields(t) {
				if f.name == keys[1] || f.declared != nil && match.Fold(f.name) == match.Fold(keys[1]) && t.is("class_definition") {
					if next.field != nil {
						next.doubtful = next.doubtful || next.at != f.at
						continue
					}
					next = spot{at: f.at, field: &f, types: e.alternatives(f.annotation), doubtful: t.doubtful}
				}
			}
		}
		if next.field != nil {
			return next, 2
		}
	case (key == "$defs" || key == "definitions") && len(keys) > 1:
		name, _, _ := strings.Cut(keys[1], "-")
		next.types = slices.DeleteFunc(e.reachable(root.types), func(class value) bool {
			own := class.node.Field("name").Text()
			return name != own && !strings.HasSuffix(name, "__"+own)
		})
		if len(next.types) > 0 {
			next.at, next.doubtful = next.types[0].node.Field("name"), len(next.types) > 1
			return next, 2
		}
	case (key == "anyOf" || key == "oneOf" || key == "allOf") && len(keys) > 1:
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
			return spot{at: option.at}, len(keys)
		}
	}
	return s, 0
}

// exact reports whether s is the key that the pointer names, or the one that should hold it.
func (e *evaluator) exact(s spot) bool {
	if s.doubtful || len(s.missing) == 0 {
		return !s.doubtful
	}
	r, _ := e.dictionary(s.written)
	return !r.open && !slices.ContainsFunc(s.missing[:len(s.missing)-1], func(key string) bool {
		return key == "properties" || key == "$defs" || key == "definitions"
	})
}
