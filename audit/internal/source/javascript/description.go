package javascript

import (
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

func (c choice) Description(keys []string) match.Pattern {
	if !c.sure() {
		return ""
	}
	if len(keys) > 1 {
		if r, ok := c.schemaAt(keys); ok && r.property.found() && len(r.below) == 0 {
			return r.descriptionOf(r.schema)
		}
		return ""
	}
	for _, d := range c.steps {
		e := c.index.evaluator(d.context)
		if m, _ := e.field(d, keyDescription); m.found() && !e.valueOf(m).absent && e.sure() {
			text, _ := e.textOf(e.valueOf(m))
			return text
		}
	}
	return ""
}

// descriptionOf follows a schema inwards, for as long as it is about the same value, to the description that it is given.
func (e *evaluator) descriptionOf(schema value) match.Pattern {
	for schema.node.Is("call_expression") && !schema.shape && !e.exhausted() {
		s := e.stepOf(schema)
		if s.is("describe", "description") {
			return e.text(s.sub(s.argument(-1)))
		}
		// The last argument may hold options, as in `.meta({…})` and `Type.String({…})`, or be a step of a pipe.
		last := e.eval(s.sub(s.argument(-1)))
		if text := e.optionalDescription(last); text != "" && (s.constructs || s.is("meta", "openapi", "annotations")) {
			return text
		}
		switch {
		case s.is("pipe") && e.stepOf(last).is("description"):
			schema = last
		case s.is("array", "or", "and", "extend", "merge", "pick", "omit", "partial", "unwrap"),
			s.constructs && !s.is("optional", "nullable", "nullish", "pipe"):
			return ""
		default:
			schema = e.eval(s.operand())
		}
	}
	return e.optionalDescription(schema)
}

// optionalDescription is the text of an object's member `description`. A property of that name is a schema, and no text.
func (e *evaluator) optionalDescription(object value) match.Pattern {
	if !object.node.Is("object") {
		return ""
	}
	if text, _ := e.textOf(e.property(object, keyDescription)); text.Visible() > 0 {
		return text
	}
	return ""
}
