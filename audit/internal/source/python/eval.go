package python

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// The sources are hostile, so each question has a budget. Past it, every value is unknown.
const (
	maxDepth = 80
	maxSteps = 50_000
)

// value is an expression together with what its names stand for. The evaluator reduces it to a
// literal, a definition, a module, an instance or a call that it cannot follow. The zero value is unknown.
type value struct {
	node  *syntax.Node
	frame *frame
	// settled is set once the value has been evaluated.
	settled bool
	// doubtful is set when the code may as well take another value.
	doubtful bool

	// external is the dotted name of something from outside the repository.
	external string
	// class is what an instance, or the result of a call that was not followed, was made by.
	class *value
	// self is the owner of a method.
	self *value
	// label is the name of the class attribute that held the value, as an enum's member has one.
	label *syntax.Node
	// use is the reference to the constant, enum or table that a text came from.
	use *syntax.Node
	// spelled is set when node is an identifier that stands for its own text.
	spelled bool
	// keywords and tuple hold what has no literal in the source, such as **kwargs and *args.
	keywords *record
	tuple    []value
	// updates are later changes to a dictionary.
	updates []dictUpdate
}

// at is another expression under the same names.
func (v value) at(n *syntax.Node) value { return value{node: n, frame: v.frame} }

func (v value) field(role string) value { return v.at(v.node.Field(role)) }

func (v value) is(kinds ...string) bool { return v.external == "" && v.node.Is(kinds...) }

func (v value) known() bool {
	return v.node != nil || v.external != "" || v.class != nil || v.keywords != nil || v.tuple != nil
}

// madeBy is the dotted name of the outside class or function that made v.
func (v value) madeBy() string {
	if v.class == nil {
		return ""
	}
	return v.class.external
}

func (v value) isInstance() bool { return v.class != nil && v.class.is("class_definition") }

// evaluator follows values through names, imports, calls and parameters, without running anything.
type evaluator struct {
	*loader
	depth, steps int
}

func (e *evaluator) spend() bool {
	e.steps++
	return e.steps <= maxSteps
}

// enter reports whether the budget allows one more level. If so, leave must follow.
func (e *evaluator) enter() bool {
	if !e.spend() || e.depth >= maxDepth {
		return false
	}
	e.depth++
	return true
}

func (e *evaluator) leave() { e.depth-- }

func (e *evaluator) eval(v value) value {
	if v.settled || v.node == nil {
		return v
	}
	if !e.enter() {
		return value{}
	}
	defer e.leave()
	result := e.reduce(v.at(v.node))
	result.settled, result.doubtful = true, result.doubtful || v.doubtful
	// A reference that needs a call or a loop for its value is shared by all that pass through there.
	if v.node.Is("identifier", "attribute", "subscript") && result.frame == nil && (result.is("string", "binary_operator") || result.madeBy() == "enum.auto") &&
		(v.frame == nil || e.eval(value{node: v.node}).node == result.node) {
		result.use = v.node
	}
	if len(v.updates) > 0 {
		result.updates = slices.Concat(result.updates, v.updates)
	}
	return result
}

func (e *evaluator) reduce(v value) value {
	switch n := v.node; n.Kind {
	case "parenthesized_expression", "type", "await":
		return e.eval(v.at(n.Child(0)))
	case "identifier":
		return e.lookup(n.Text(), v)
	case "attribute":
		return e.attribute(e.eval(v.field("object")), n.Field("attribute").Text())
	case "subscript":
		return e.subscript(v)
	case "call":
		return e.call(v)
	case "conditional_expression":
		return e.either(e.truth(v.at(n.Child(1))), v.at(n.Child(0)), v.at(n.Child(2)))
	case "boolean_operator":
		if n.Field("operator").Text() == "or" {
			return e.either(e.truth(v.field("left")), v.field("left"), v.field("right"))
		}
	}
	return v
}

// either picks a branch. If the condition is not known, that is the first one that says anything.
func (e *evaluator) either(condition answer, then, otherwise value) value {
	if condition == no {
		return e.eval(otherwise)
	}
	v := e.eval(then)
	if condition == maybe {
		if !v.known() || v.is("none") {
			v = e.eval(otherwise)
		}
		v.doubtful = true
	}
	return v
}

func (e *evaluator) attribute(owner value, name string) value {
	if !e.enter() {
		return value{}
	}
	defer e.leave()
	switch {
	case owner.external != "" && owner.node != nil:
		return e.imported(owner.node, submodule(owner.external, name))
	case owner.external != "":
		return value{external: submodule(owner.external, name), settled: true}
	case owner.is("module"):
		return e.moduleAttribute(owner, name)
	case owner.isInstance():
		return e.instanceAttribute(owner, name)
	case owner.is("function_definition", "class_definition") && name == "__name__":
		return spelling(e.unwrapped(owner).node.Field("name"))
	case owner.is("function_definition", "class_definition") && name == "__doc__":
		return e.eval(owner.at(docstring(e.unwrapped(owner).node)))
	case owner.is("class_definition"):
		return e.classAttribute(owner, owner, name)
	case owner.label != nil && name == "name":
		return spelling(owner.label)
	case owner.label != nil && name == "value":
		return owner
	case owner.is("call"):
		return e.eval(e.arguments(owner).under(name))
	}
	return value{}
}

func spelling(identifier *syntax.Node) value {
	return value{node: identifier, spelled: true, settled: true}
}

// subscript reads from a dictionary or list. Any other subscript is a type, and stays as it is.
func (e *evaluator) subscript(v value) value {
	owner := e.eval(v.field("value"))
	if owner.is("list", "tuple") || owner.tuple != nil {
		items := e.items(owner)
		if i, err := strconv.Atoi(v.node.Field("subscript").Text()); err == nil && i >= 0 && i < len(items) {
			return e.eval(items[i])
		}
	} else if r, ok := e.dictionary(owner); ok {
		return e.eval(r.under(string(e.text(v.field("subscript")))))
	}
	return v
}

// answer is what is known of a condition. Its negative answers the opposite, and the lesser of two answers both.
type answer int

const (
	no answer = iota - 1
	maybe
	yes
)

func answerOf(holds bool) answer {
	if holds {
		return yes
	}
	return no
}

// truth decides the conditions that wrappers use to tell whether an argument was given.
func (e *evaluator) truth(condition value) answer {
	if !e.enter() {
		return maybe
	}
	defer e.leave()
	// Outside a call, a variable that looks constant is usually a setting.
	if condition.frame == nil && !condition.settled {
		return maybe
	}
	switch v := e.eval(condition); {
	case v.doubtful:
	case v.is("not_operator"):
		return -e.truth(v.field("argument"))
	case v.is("comparison_operator") && v.node.Child(-1).Is("none"):
		if left := e.eval(v.at(v.node.Child(0))); left.known() && !left.doubtful && !left.is("call") {
			negated := strings.ContainsAny(v.node.Field("operators").Text(), "n!")
			return answerOf(left.is("none") != negated)
		}
	case v.is("none", "false"):
		return no
	case v.is("string"):
		return answerOf(e.text(v) != "")
	case v.is("dictionary", "list", "tuple") && len(v.updates) == 0:
		return answerOf(len(v.node.Children) > 0)
	case v.is("true", "function_definition", "class_definition") || v.spelled:
		return yes
	}
	return maybe
}

// runs says whether a statement has run by the time that use is reached.
func (e *evaluator) runs(statement value, use *syntax.Node) answer {
	result, owner := yes, scopeOf(statement.node)
	for n := statement.node; result != no && n != owner && n.Parent != nil && (n == use || !n.Contains(use)); n = n.Parent {
		switch {
		case n.Is("elif_clause", "except_clause", "case_clause"):
			result = maybe
		case n.Role == "consequence" && n.Parent.Is("if_statement"):
			result = min(result, e.truth(statement.at(n.Parent.Field("condition"))))
		case n.Is("else_clause") && n.Parent.Is("if_statement"):
			result = min(result, -e.truth(statement.at(n.Parent.Field("condition"))))
		}
	}
	return result
}
