package python

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
)

// maxAncestry bounds the classes that one class is taken to inherit from.
const maxAncestry = 32

// instanceOf is some instance of a class, made with arguments that are not known.
func instanceOf(class value) value {
	if class.external == "" && !class.is("class_definition") {
		return value{}
	}
	return value{class: &class, settled: true}
}

// ancestry lists a class and its bases, those from outside the repository included, nearest first.
func (e *evaluator) ancestry(class value) []value {
	var classes []value
	visits := 0
	var visit func(value)
	visit = func(c value) {
		if c.is("subscript") {
			c = e.eval(c.field("value"))
		}
		if visits++; visits > maxAncestry || c.external == "" && !c.is("class_definition") {
			return
		}
		// A base that two classes share comes after both.
		classes = append(slices.DeleteFunc(classes, func(seen value) bool { return seen.node == c.node && seen.external == c.external }), c)
		if c.external == "" {
			for _, base := range c.node.Field("superclasses").Parts() {
				visit(e.eval(c.at(base)))
			}
		}
	}
	visit(class)
	return classes
}

// ownAncestry is the part of an ancestry that is written in the repository.
func (e *evaluator) ownAncestry(class value) []value {
	return slices.DeleteFunc(e.ancestry(class), func(c value) bool { return c.external != "" })
}

// inherits reports whether a class has an outside base with one of the names.
func (e *evaluator) inherits(class value, names ...string) bool {
	return slices.ContainsFunc(e.ancestry(class), func(c value) bool { return slices.Contains(names, lastPart(c.external)) })
}

// classAttribute reads from the bodies of a class and its bases, on behalf of self.
func (e *evaluator) classAttribute(class, self value, name string) value {
	for _, c := range e.ownAncestry(class) {
		bindings := e.scope(c.node).bindings[name]
		if len(bindings) == 0 {
			continue
		}
		b := bindings[0]
		v := e.bound(b, c)
		if !b.by.Is("function_definition") {
			v.label = b.name
		} else if v.self = &self; decorator(b.by, "property", "cached_property", "classproperty") != nil {
			return e.result(e.invoke(v, record{}))
		}
		return v
	}
	return value{}
}

func (e *evaluator) instanceAttribute(instance value, name string) value {
	if name == "__class__" {
		return *instance.class
	}
	constructors := e.constructors(instance)
	for _, constructor := range constructors {
		if v, ok := e.variable(constructor.node, "self."+name, constructor, false); ok {
			return v
		}
	}
	if len(constructors) == 0 && instance.is("call") {
		if given := e.namedArguments(instance).get(name); given != nil {
			return e.eval(given.value)
		}
	}
	if name == "__name__" || name == "__doc__" {
		return e.attribute(*instance.class, name)
	}
	return e.classAttribute(*instance.class, instance, name)
}

// constructors lists the calls of __init__ that make an instance, the outermost first.
func (e *evaluator) constructors(instance value) []value {
	given := record{open: true}
	if instance.is("call") {
		given = e.arguments(instance)
	}
	var calls []value
	for _, class := range e.ownAncestry(*instance.class) {
		bindings := e.scope(class.node).bindings["__init__"]
		if len(bindings) == 0 || !bindings[0].by.Is("function_definition") {
			continue
		}
		method := class.at(bindings[0].by)
		method.self = &instance
		invoked := e.invoke(method, given)
		calls = append(calls, invoked)
		next := e.scope(method.node).superInit
		if next == nil {
			break
		}
		given = e.arguments(invoked.at(next))
		// Base.__init__(self, ...) passes self by hand.
		if !next.Field("function").Field("object").Is("call") && len(given.positional) > 0 {
			given.positional = given.positional[1:]
		}
	}
	return calls
}

// namedArguments reads a call, and names its positional arguments if the callee is in the repository.
func (e *evaluator) namedArguments(call value) record {
	given, callee := e.arguments(call), e.eval(call.field("function"))
	if callee.is("function_definition") {
		return e.invoke(callee, given).frame.given
	}
	if !callee.is("class_definition") {
		return given
	}
	if constructor := e.classAttribute(callee, instanceOf(callee), "__init__"); constructor.is("function_definition") {
		return e.invoke(constructor, given).frame.given
	}
	return given.named(lists.Map(e.fields(callee), func(f field) string { return f.at.Text() })...)
}
