package python

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// field is a parameter of a function or an attribute of a model: something that becomes a property.
type field struct {
	// name is the listed name, which an alias may set.
	name string
	at   *syntax.Node
	// declared is the whole parameter or assignment, and owner its function or class.
	declared   *syntax.Node
	owner      value
	annotation value
	initial    value
}

var (
	// qualifiers say something of a type and leave its schema alone.
	qualifiers   = []string{"Annotated", "Optional", "Required", "NotRequired", "ReadOnly", "Final", "SkipValidation"}
	injectors    = []string{"Depends", "CurrentContext", "CurrentFastMCP", "Progress"}
	aliasOptions = []string{"validation_alias", "alias"}
)

// fields lists the fields of a function or class. Those of a base class come first.
func (e *evaluator) fields(owner value) []field {
	if owner.is("function_definition") {
		return e.parameters(owner)
	}
	if owner.is("call") {
		return e.madeFields(owner)
	}
	var fields []field
	for _, class := range slices.Backward(e.ownAncestry(owner)) {
		for _, statement := range class.node.Field("body").Parts() {
			n := statement.Child(0)
			if !n.Is("assignment") || n.Field("type") == nil || !n.Field("left").Is("identifier") || !e.spend() {
				continue
			}
			f := e.newField(class, n, n.Field("left"), n.Field("right"))
			if head, _ := e.generic(f.annotation); head == "ClassVar" || strings.HasPrefix(f.at.Text(), "_") && !e.inherits(owner, "TypedDict") {
				continue
			}
			if i := slices.IndexFunc(fields, func(inherited field) bool { return inherited.at.Text() == f.at.Text() }); i >= 0 {
				fields[i] = f
			} else {
				fields = append(fields, f)
			}
		}
	}
	return fields
}

func (e *evaluator) parameters(function value) []field {
	var fields []field
	for i, n := range function.node.Field("parameters").Parts() {
		name := parameterName(n)
		if name == nil || i == 0 && classOf(function.node) != nil || isSplat(n, "list_splat_pattern", "dictionary_splat_pattern") {
			continue
		}
		if f := e.newField(function, n, name, n.Field("value")); !e.isInjected(f) {
			fields = append(fields, f)
		}
	}
	return fields
}

// madeFields reads create_model("Name", a=(int, 1)) and TypedDict("Name", {"a": int}).
func (e *evaluator) madeFields(call value) []field {
	given := e.arguments(call)
	var fields []field
	switch lastPart(call.madeBy()) {
	case "TypedDict":
		given, _ = e.dictionary(given.argument(1))
	case "create_model":
		if base := e.eval(given.valueOf("__base__")); base.is("class_definition") {
			fields = e.fields(base)
		}
	default:
		return nil
	}
	for _, made := range given.entries {
		f := field{name: made.key, at: made.at, owner: call, annotation: made.value}
		if pair := e.items(made.value); e.eval(made.value).is("tuple") && len(pair) == 2 {
			f.annotation, f.initial = pair[0], pair[1]
		}
		if !strings.HasPrefix(f.name, "__") {
			fields = append(fields, f)
		}
	}
	return fields
}

func (e *evaluator) newField(owner value, declared, name, initial *syntax.Node) field {
	f := field{name: name.Text(), at: name, declared: declared, owner: owner, annotation: owner.at(declared.Field("type")), initial: owner.at(initial)}
	if alias := e.option(f, aliasOptions...); alias != nil {
		if text := e.text(alias.value); text.Whole() {
			f.name = string(text)
		}
	}
	return f
}

// isInjected reports whether the SDK fills a parameter itself, and so does not list it.
func (e *evaluator) isInjected(f field) bool {
	if f.initial.is("call") && slices.Contains(injectors, lastName(f.initial.node)) {
		return true
	}
	return slices.ContainsFunc(e.alternatives(f.annotation), func(t value) bool {
		if _, arguments := e.generic(t); arguments != nil {
			t = e.eval(t.at(t.node.Child(0)))
		}
		return e.inherits(t, "Context")
	})
}

// fieldCalls lists the calls of Field that apply to a field, the one that wins first.
func (e *evaluator) fieldCalls(f field) []value {
	attached := lists.Map(append([]value{f.initial}, e.metadata(f.annotation)...), e.eval)
	return lists.Filter(attached, func(v value) bool { return v.is("call") && lastPart(v.madeBy()) == "Field" })
}

// option finds a keyword of a field's Field.
func (e *evaluator) option(f field, keys ...string) *entry {
	for _, call := range e.fieldCalls(f) {
		if found := e.arguments(call).named("default").find(keys...); found != nil {
			return found
		}
	}
	return nil
}

// metadata lists what Annotated attaches to a type, the outermost and last first.
func (e *evaluator) metadata(annotation value) []value {
	head, arguments := e.generic(annotation)
	if len(arguments) == 0 || !slices.Contains(qualifiers, head) || !e.enter() {
		return nil
	}
	defer e.leave()
	attached := slices.Clone(arguments[1:])
	slices.Reverse(attached)
	return append(attached, e.metadata(arguments[0])...)
}

// generic splits list[int] into "list" and its arguments. A | B is a Union.
func (e *evaluator) generic(t value) (head string, arguments []value) {
	var written []*syntax.Node
	switch t = e.eval(t); {
	case t.is("union_type", "binary_operator"):
		return "Union", []value{t.at(t.node.Child(0)), t.at(t.node.Child(-1))}
	case t.is("generic_type"):
		written = t.node.Child(1).Parts()
	case t.is("subscript"):
		written = filling(t.node, "subscript")
	default:
		return "", nil
	}
	return lastPart(e.eval(t.at(t.node.Child(0))).external), lists.Map(written, t.at)
}

// alternatives lists the types that a type allows, None aside.
func (e *evaluator) alternatives(t value) []value {
	if !e.enter() {
		return nil
	}
	defer e.leave()
	t = e.eval(t)
	switch head, arguments := e.generic(t); {
	case t.is("none") || !t.known():
		return nil
	case t.is("string"):
		return e.forwardReference(t)
	case head == "Union":
		return slices.Concat(lists.Map(arguments, e.alternatives)...)
	case len(arguments) > 0 && slices.Contains(qualifiers, head):
		return e.alternatives(arguments[0])
	case head == "" && len(arguments) > 0:
		return []value{e.eval(t.at(t.node.Child(0)))} // A generic model of the repository's own.
	}
	return []value{t}
}

// forwardReference follows a type that is written as a string, if it is a name or a union of names.
func (e *evaluator) forwardReference(quoted value) []value {
	var types []value
	for name := range strings.SplitSeq(string(e.text(quoted)), "|") {
		for owner := scopeOf(quoted.node); owner != nil; owner = scopeOf(owner) {
			if v, ok := e.variable(owner, strings.TrimSpace(name), quoted, false); ok {
				types = append(types, e.alternatives(v)...)
				break
			}
		}
	}
	return types
}

// elements lists the types of what the containers among types hold.
func (e *evaluator) elements(types []value) []value {
	var held []value
	for _, t := range types {
		head, arguments := e.generic(t)
		if head == "Literal" {
			continue
		}
		if head = strings.ToLower(head); len(arguments) == 2 && (strings.HasSuffix(head, "dict") || strings.HasSuffix(head, "mapping")) {
			arguments = arguments[1:]
		}
		for _, argument := range arguments {
			held = append(held, e.alternatives(argument)...)
		}
	}
	return held
}

// reachable lists the classes that types use, at any depth.
func (e *evaluator) reachable(types []value) []value {
	var classes []value
	seen := map[*syntax.Node]bool{}
	for queue := slices.Clone(types); len(queue) > 0 && e.spend(); queue = queue[1:] {
		t := queue[0]
		if t.external != "" || seen[t.node] {
			continue
		}
		seen[t.node] = true
		if t.is("class_definition") {
			classes = append(classes, t)
		}
		queue = append(queue, e.elements([]value{t})...)
		for _, f := range e.fields(t) {
			queue = append(queue, e.alternatives(f.annotation)...)
		}
	}
	return classes
}
