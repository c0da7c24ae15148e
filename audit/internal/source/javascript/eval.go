package javascript

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

const (
	// maxSteps bounds the work for one question, and so ends cycles and exponential fan-out.
	maxSteps = 4000
	// maxTextBytes bounds a string that is put together from parts.
	maxTextBytes = 4096
)

// value is what an expression is known to be. The zero value is "unknown".
type value struct {
	// node is an expression that cannot be followed further: a literal, a call, a function.
	node *syntax.Node
	// shape is set for the `.shape` of the zod object at node.
	shape bool
	// module is the namespace of a file in the workspace.
	module *module
	// pkg is the specifier of a package, and export the last name taken from it.
	pkg, export string
	// zod is set for what comes from zod, or from the `z` that another package passes on.
	zod bool
}

// evaluator follows expressions to their declarations without running anything.
type evaluator struct {
	*loader
	steps int
	// optimistic follows a variable to its first value even if it is changed later. That suits
	// asking what an expression may use, and not what it is.
	optimistic bool
}

func (e *evaluator) exhausted() bool {
	e.steps++
	return e.steps > maxSteps
}

func (e *evaluator) eval(n *syntax.Node) value {
	if n = unwrap(n); n == nil || e.exhausted() {
		return value{}
	}
	switch n.Kind {
	case "identifier", "shorthand_property_identifier":
		m := e.moduleOf(n)
		if b := m.scopes.find(n); b != nil {
			return e.bound(m, *b)
		}
		if n.Text() == "exports" {
			return value{module: m}
		}
		return value{}
	case "member_expression":
		return e.property(e.eval(n.Field("object")), n.Field("property").Text())
	case "subscript_expression":
		if key, ok := e.text(n.Field("index")); ok {
			return e.property(e.eval(n.Field("object")), key)
		}
		return value{}
	case "call_expression":
		switch c := asCall(n); c.callee.Text() {
		case "require":
			return e.imported(e.moduleOf(n), nameOf(c.argument(0)))
		case "Object.freeze", "__importStar", "__importDefault", "__toESM":
			return e.eval(c.argument(0))
		}
	}
	return value{node: n}
}

func (e *evaluator) bound(m *module, b binding) value {
	var whole value
	switch {
	case b.mutated && !e.optimistic:
		return value{}
	case b.from != "":
		whole = e.imported(m, b.from)
	default:
		whole = e.eval(b.init)
	}
	if b.key == "" {
		return whole
	}
	return e.property(whole, b.key)
}

func (e *evaluator) imported(importer *module, specifier string) value {
	if !isRelative(specifier) {
		return value{pkg: specifier, zod: zodPackage.MatchString(specifier)}
	}
	if name := e.resolve(importer.root.File.Path, specifier); name != "" {
		return value{module: e.load(name)}
	}
	return value{}
}

func (e *evaluator) property(of value, key string) value {
	switch {
	case of.pkg != "":
		return value{pkg: of.pkg, export: key, zod: of.zod || key == "z"}
	case of.module != nil:
		v := e.exported(of.module, key, map[*module]bool{})
		if key == "z" && v.pkg == "" {
			// A vendored copy of zod.
			return value{pkg: of.module.root.File.Path, export: key, zod: true}
		}
		return v
	case of.node.Is("call_expression") && !of.shape:
		if key != "shape" {
			return value{}
		}
		return value{node: of.node, shape: true}
	}
	member, _ := e.member(of, key)
	return e.eval(valueOf(member))
}

func (e *evaluator) exported(m *module, name string, seen map[*module]bool) value {
	if m == nil || seen[m] || e.exhausted() {
		return value{}
	}
	seen[m] = true
	if b, ok := m.exports.named[name]; ok {
		return e.bound(m, b)
	}
	if m.exports.object != nil {
		return e.property(e.eval(m.exports.object), name)
	}
	for _, specifier := range m.exports.forwarded {
		if v := e.exported(e.imported(m, specifier).module, name, seen); v != (value{}) {
			return v
		}
	}
	return value{}
}

// member finds the member that gives key its value in an object, an enum or a zod object. When
// there is none, known tells "absent" from "something that cannot be followed may set it".
func (e *evaluator) member(of value, key string) (member *syntax.Node, known bool) {
	switch n := of.node; {
	case e.exhausted():
		return nil, false
	case n.Is("object"):
		return e.lastMember(n.Children, key)
	case n.Is("enum_declaration") && !n.Broken:
		return e.lastMember(n.Field("body").Children, key)
	case n.Is("call_expression"):
		return e.zodMember(of, key)
	case n.Is("ternary_expression"):
		return nil, e.lacks(n.Field("consequence"), key) && e.lacks(n.Field("alternative"), key)
	case n.Is("binary_expression") && n.Field("operator").Is("&&"):
		return nil, e.lacks(n.Field("right"), key)
	}
	return nil, false
}

func (e *evaluator) lacks(n *syntax.Node, key string) bool {
	member, known := e.member(e.eval(n), key)
	return known && member == nil
}

func (e *evaluator) lastMember(members []*syntax.Node, key string) (*syntax.Node, bool) {
	for _, member := range slices.Backward(members) {
		if member.Is("spread_element") {
			if found, known := e.member(e.eval(member.Child(0)), key); found != nil || !known {
				return found, known
			}
			continue
		}
		switch name, known := e.keyName(member); {
		case !known:
			return nil, false
		case name == key:
			return member, true
		}
	}
	return nil, true
}

func (e *evaluator) keyName(member *syntax.Node) (string, bool) {
	key := keyOf(member)
	if key.Is("computed_property_name") {
		return e.text(key.Child(0))
	}
	return nameOf(key), !member.Is("ERROR")
}

// text evaluates a string that is made of literals and constants.
func (e *evaluator) text(n *syntax.Node) (string, bool) {
	n = e.eval(n).node
	var parts []*syntax.Node
	switch {
	case n.Is("string", "template_string"):
		parts = n.Children
	case n.Is("binary_expression") && n.Field("operator").Is("+"):
		parts = []*syntax.Node{n.Field("left"), n.Field("right")}
	default:
		return "", false
	}
	var text strings.Builder
	for _, part := range parts {
		piece, ok := stringPart(part)
		if part.Is("template_substitution") {
			piece, ok = e.text(part.Child(0))
		} else if !ok {
			piece, ok = e.text(part)
		}
		if !ok || text.Len()+len(piece) > maxTextBytes {
			return "", false
		}
		text.WriteString(piece)
	}
	return text.String(), true
}
