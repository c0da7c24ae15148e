package python

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// frame is one call of a function, or one turn of a loop.
type frame struct {
	// owner is the function or the loop.
	owner *syntax.Node
	outer *frame
	// given holds a call's arguments, by the names of the parameters.
	given record
	self  *value
	// item is what a loop takes in this turn.
	item value
}

func (f *frame) of(owner *syntax.Node) *frame {
	for f != nil && f.owner != owner {
		f = f.outer
	}
	return f
}

// passThrough gives, for functions that return an argument as good as unchanged, its position.
var passThrough = map[string]int{
	"copy.copy": 0, "copy.deepcopy": 0, "typing.cast": 1, "list": 0, "tuple": 0, "sorted": 0, "str": 0,
	"types.MappingProxyType": 0, "pydantic.AnyUrl": 0, "pydantic.networks.AnyUrl": 0, "pydantic.FileUrl": 0,
	"textwrap.dedent": 0, "inspect.cleandoc": 0,
}

// call gives the result of a call, or the call itself if it cannot be followed.
func (e *evaluator) call(v value) value {
	callee := e.eval(v.field("function"))
	var result value
	switch position, passes := passThrough[callee.external]; {
	case callee.is("function_definition", "lambda"):
		result = e.result(e.invoke(callee, e.arguments(v)))
	case passes:
		result = e.eval(e.arguments(v).argument(position))
	case callee.external == "getattr":
		given := e.arguments(v)
		result = e.attribute(e.eval(given.argument(0)), string(e.text(given.argument(1))))
	case callee.external == "inspect.getdoc":
		result = e.attribute(e.eval(e.arguments(v).argument(0)), "__doc__")
	case !callee.known():
		result = e.dictionaryMethod(v)
	}
	if result.known() {
		return result
	}
	v.class = &callee
	return v
}

func (e *evaluator) dictionaryMethod(call value) value {
	method := lastName(call.node)
	if method != "copy" && method != "get" && method != "pop" {
		return value{}
	}
	owner := e.eval(receiver(call))
	r, ok := e.dictionary(owner)
	if !ok {
		return value{}
	}
	if method == "copy" {
		return owner
	}
	given := e.arguments(call)
	key := e.text(given.argument(0))
	if found := r.get(string(key)); found != nil {
		return e.eval(found.value)
	}
	if r.open || !key.Whole() {
		return value{}
	}
	return e.eval(given.argument(1))
}

// receiver is a in a.b(c).
func receiver(call value) value { return call.field("function").field("object") }

// invoke is the function with its parameters bound.
func (e *evaluator) invoke(function value, given record) value {
	self := function.self
	if classOf(function.node) == nil {
		self = nil
	}
	names := parameterNames(function.node)
	if self != nil && len(names) > 0 {
		names = names[1:]
	}
	return value{node: function.node, frame: &frame{owner: function.node, outer: function.frame, given: given.named(names...), self: self}}
}

// parameterNames lists the parameters that can be given by position.
func parameterNames(function *syntax.Node) []string {
	var names []string
	for _, parameter := range function.Field("parameters").Parts() {
		if parameter.Is("keyword_separator") || isSplat(parameter, "list_splat_pattern", "dictionary_splat_pattern") {
			break
		}
		if name := parameterName(parameter); name != nil {
			names = append(names, name.Text())
		}
	}
	return names
}

// result is what an invoked function returns. Of several returns the last counts, since the
// earlier ones tend to handle special cases.
func (e *evaluator) result(invoked value) value {
	if invoked.is("lambda") {
		return e.eval(invoked.field("body"))
	}
	var possible []*syntax.Node
	for _, statement := range e.scope(invoked.node).returns {
		runs := e.runs(invoked.at(statement), nil)
		if runs != no && e.spend() && !statement.Child(0).Is("none") {
			possible = append(possible, statement.Child(0))
		}
		if runs == yes {
			break
		}
	}
	for _, returned := range slices.Backward(possible) {
		if v := e.eval(invoked.at(returned)); v.known() {
			v.doubtful = v.doubtful || len(possible) > 1
			return v
		}
	}
	return value{}
}

// parameter gives the value of a parameter: its argument, its default, or some instance of its type.
func (e *evaluator) parameter(b binding, use value) value {
	function, declared := b.by.Parent, b.name
	for declared.Parent != b.by {
		declared = declared.Parent
	}
	call := use.frame.of(function)
	if class := classOf(function); class != nil && declared == b.by.Child(0) {
		if call != nil && call.self != nil {
			return *call.self
		}
		return instanceOf(e.eval(use.at(class)))
	}
	if call != nil {
		if v, ok := call.argumentFor(declared); ok {
			return e.eval(v)
		}
	}
	if fallback := declared.Field("value"); fallback != nil {
		v := e.eval(use.at(fallback))
		v.doubtful = v.doubtful || call == nil || call.given.open
		return v
	}
	return instanceOf(e.eval(use.at(declared.Field("type"))))
}

func (f *frame) argumentFor(parameter *syntax.Node) (value, bool) {
	switch {
	case isSplat(parameter, "list_splat_pattern"):
		return value{tuple: append([]value{}, f.given.positional...), settled: true}, true
	case isSplat(parameter, "dictionary_splat_pattern"):
		named := lists.Set(parameter.Parent.Children, func(p *syntax.Node) string { return parameterName(p).Text() })
		rest := lists.Filter(f.given.entries, func(given entry) bool { return !named[given.key] })
		return value{keywords: &record{entries: rest, open: f.given.open, site: f.given.site}, settled: true}, true
	}
	if given := f.given.get(parameterName(parameter).Text()); given != nil {
		return given.value, true
	}
	return value{}, false
}

// unwrapped is the function that a wrapper made with functools.wraps passes for.
func (e *evaluator) unwrapped(function value) value {
	wraps := decorator(function.node, "wraps")
	if !wraps.Is("call") || !e.enter() {
		return function
	}
	defer e.leave()
	if inner := e.function(e.arguments(function.at(wraps)).argument(0)); inner.known() {
		return inner
	}
	return function
}

// function finds the function behind an expression, also through calls that wrap it.
func (e *evaluator) function(v value) value {
	if !e.enter() {
		return value{}
	}
	defer e.leave()
	found := e.eval(v)
	if found.is("function_definition") {
		found = e.unwrapped(found)
		// A closure that takes only *args and **kwargs stands in for the function that it was made from.
		if !v.node.Is("call") || len(parameterNames(found.node)) > 0 {
			return found
		}
	} else {
		if !v.node.Is("call") {
			v = found
		}
		found = value{}
	}
	if v.node.Is("call") {
		if inner := e.function(e.arguments(v).argument(0)); inner.known() {
			return inner
		}
	}
	return found
}

// items lists the elements of a list, or whatever else a loop over v takes.
func (e *evaluator) items(v value) []value {
	if !e.enter() {
		return nil
	}
	defer e.leave()
	var items []value
	switch v = e.eval(v); {
	case v.tuple != nil:
		return v.tuple
	case v.is("list", "tuple", "set", "expression_list"):
		for _, child := range v.node.Children {
			if child.Is("list_splat") {
				items = append(items, e.items(v.at(child.Child(0)))...)
			} else if e.spend() {
				items = append(items, v.at(child))
			}
		}
	case v.is("binary_operator", "augmented_assignment"):
		return slices.Concat(e.items(v.field("left")), e.items(v.field("right")))
	case v.is("list_comprehension", "generator_expression"):
		return lists.Map(e.turns(v), func(turn value) value { return turn.field("body") })
	case v.is("class_definition"):
		for _, statement := range v.node.Field("body").Parts() {
			if member := statement.Child(0); member.Is("assignment") {
				items = append(items, e.attribute(v, member.Field("left").Text()))
			}
		}
	case v.is("call") && slices.Contains([]string{"items", "keys", "values"}, lastName(v.node)):
		return e.view(receiver(v), lastName(v.node))
	default:
		return e.view(v, "keys")
	}
	return items
}

// view lists the keys, values or items of a dictionary.
func (e *evaluator) view(v value, part string) []value {
	r, _ := e.dictionary(v)
	return lists.Map(r.entries, func(given entry) value {
		switch part {
		case "keys":
			return given.keyValue
		case "values":
			return given.value
		}
		return value{tuple: []value{given.keyValue, given.value}, settled: true}
	})
}

// turns gives a loop or comprehension once for each item that it is known to take.
func (e *evaluator) turns(loop value) []value {
	head := loop.node
	if !head.Is("for_statement") {
		head = loop.node.Child(1)
	}
	return lists.Map(e.items(loop.at(head.Field("right"))), func(item value) value {
		return value{node: loop.node, frame: &frame{owner: head, outer: loop.frame, item: item}}
	})
}
