package javascript

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

var (
	// transparentMethods leave a schema's properties and items where they were declared.
	transparentMethods = []string{
		"strict", "passthrough", "strip", "loose", "catchall", "partial", "required", "optional", "default",
		"prefault", "catch", "describe", "meta", "openapi", "readonly", "brand", "refine", "superRefine", "check",
		"transform", "min", "max", "length", "nonempty",
	}
	// exitMethods return something other than a schema.
	exitMethods = []string{
		"parse", "parseAsync", "safeParse", "safeParseAsync", "spa", "toJSONSchema", "isOptional", "isNullable",
		"implement", "apply", "encode", "decode",
	}
	zodPackage = regexp.MustCompile(`^(npm:)?zod([@/]|$)`)
)

// zodCall is a call on the way from a schema to its constructor.
type zodCall struct {
	call
	// constructs is set for `z.object(…)` as opposed to `schema.extend(…)`.
	constructs bool
}

// core skips the calls around a schema that do not change its structure.
func (e *evaluator) core(schema value) zodCall {
	for schema.node.Is("call_expression") {
		c := zodCall{call: asCall(schema.node)}
		if callee := e.eval(c.callee); callee.zod {
			c.name, c.constructs = callee.export, true
		}
		switch {
		case !c.constructs && slices.Contains(transparentMethods, c.name):
			schema = e.eval(c.receiver)
		case c.constructs && (c.name == "optional" || c.name == "readonly"):
			schema = e.eval(c.argument(0))
		case c.constructs && c.name == "preprocess":
			schema = e.eval(c.argument(1))
		case c.constructs && c.name == "lazy":
			schema = e.eval(e.eval(c.argument(0)).node.Field("body"))
		default:
			return c
		}
	}
	return zodCall{}
}

// operand is the schema that a call wraps, whether it is written `z.array(x)` or `x.array()`.
func (c zodCall) operand() *syntax.Node {
	if c.constructs {
		return c.argument(0)
	}
	return c.receiver
}

// zodMember is member for a zod object.
func (e *evaluator) zodMember(schema value, key string) (member *syntax.Node, known bool) {
	switch c := e.core(schema); c.name {
	case "object", "strictObject", "looseObject":
		if c.constructs {
			return e.member(e.eval(c.argument(0)), key)
		}
	case "nullable", "nullish":
		return e.member(e.eval(c.operand()), key)
	case "extend", "safeExtend", "merge":
		if member, known = e.member(e.eval(c.argument(-1)), key); member != nil || !known {
			return member, known
		}
		return e.member(e.eval(c.operand()), key)
	case "pick", "omit":
		masked, known := e.member(e.eval(c.argument(-1)), key)
		if !known || (masked != nil) != (c.name == "pick") {
			return nil, known
		}
		return e.member(e.eval(c.operand()), key)
	}
	return nil, false
}

// subschema follows a JSON Schema keyword other than "properties". It returns the keys that are
// left, and an unknown value if it cannot follow.
func (e *evaluator) subschema(schema value, keys []string) (value, []string) {
	c := e.core(schema)
	nullable := c.name == "nullable" || c.name == "nullish"
	switch keyword := keys[0]; {
	case keyword == "items" && c.name == "array":
		return e.eval(c.operand()), keys[1:]
	case keyword == "additionalProperties" && c.name == "record":
		return e.eval(c.argument(-1)), keys[1:]
	case keyword != "anyOf" && keyword != "oneOf" || len(keys) < 2:
	case nullable && keys[1] == "0":
		return e.eval(c.operand()), keys[2:]
	case c.name == "union":
		return e.element(c.argument(0), keys[1]), keys[2:]
	case c.name == "discriminatedUnion":
		return e.element(c.argument(1), keys[1]), keys[2:]
	}
	return value{}, keys
}

func (e *evaluator) element(array *syntax.Node, index string) value {
	array = e.eval(array).node
	i, err := strconv.Atoi(index)
	if err != nil || i < 0 || !array.Is("array") ||
		slices.ContainsFunc(array.Children, func(n *syntax.Node) bool { return n.Is("spread_element") }) {
		return value{}
	}
	return e.eval(array.Child(i))
}

// parameter follows a JSON Pointer's keys into a schema. It returns the deepest property that it
// reached, if any, and the keys below that property.
func (e *evaluator) parameter(schema value, keys []string) (property *syntax.Node, below []string) {
	below = keys
	for len(keys) > 0 && schema.node != nil {
		if keys[0] != "properties" || len(keys) < 2 {
			schema, keys = e.subschema(schema, keys)
			continue
		}
		member, _ := e.member(schema, keys[1])
		// A literal is no zod schema: this is JSON Schema, and the key is one of its keywords.
		if schema = e.eval(valueOf(member)); member == nil || schema.node.Is("string", "object", "array", "true", "false") {
			break
		}
		keys = keys[2:]
		property, below = member, keys
	}
	return property, below
}

// describable reports whether n is a zod schema with a describe method, which zod/mini's lack.
func (e *evaluator) describable(n *syntax.Node) bool {
	for v := e.eval(n); v.node.Is("call_expression") && !v.shape; {
		c := asCall(v.node)
		if slices.Contains(exitMethods, c.name) {
			return false
		}
		if callee := e.eval(c.callee); callee.zod {
			return !strings.Contains(callee.pkg, "mini")
		}
		v = e.eval(c.receiver)
	}
	return false
}
