package python

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// scope is what a module, class, function or comprehension binds.
type scope struct {
	// bindings are in the order of the text. An attribute is bound under its whole text, as "self.name".
	bindings map[string][]binding
	// changes holds the statements that alter the dictionary in a variable.
	changes   map[string][]*syntax.Node
	wildcards []*syntax.Node
	returns   []*syntax.Node
	// superInit is a call of a base class's __init__.
	superInit *syntax.Node
}

// binding is one place that gives a name a value.
type binding struct {
	name *syntax.Node
	// by is the assignment, definition, import, loop or parameter list.
	by *syntax.Node
}

// scopeOf is the scope in which the names in n are looked up first.
func scopeOf(n *syntax.Node) *syntax.Node {
	for ; n != nil && n.Parent != nil; n = n.Parent {
		opens := n.Parent.Is("function_definition", "class_definition", "lambda") && n.Role == "body"
		if opens || n.Parent.Parent == nil || n.Parent.Is(comprehensions...) {
			return n.Parent
		}
	}
	return nil
}

func (l *loader) scope(n *syntax.Node) *scope {
	return l.scopes.Get(n, func() *scope {
		s := &scope{bindings: map[string][]binding{}, changes: map[string][]*syntax.Node{}}
		for _, parameter := range n.Field("parameters").Parts() {
			s.bind(parameterName(parameter), parameter.Parent)
		}
		if n.Is("function_definition", "class_definition") {
			n = n.Field("body")
		}
		walkScope(n, s.read)
		return s
	})
}

func (s *scope) read(n *syntax.Node) {
	switch n.Kind {
	case "function_definition", "class_definition":
		s.bind(n.Field("name"), n)
	case "assignment":
		if left := n.Field("left"); left.Is("subscript") {
			s.change(left, n)
		} else if n.Field("right") != nil {
			s.bind(left, n)
		}
	case "augmented_assignment", "for_statement", "for_in_clause":
		s.bind(n.Field("left"), n)
	case "type_alias_statement":
		s.bind(bare(n.Child(0)), n)
	case "as_pattern_target":
		s.bind(n.Child(0), n)
	case "import_statement", "import_from_statement":
		s.readImport(n)
	case "return_statement":
		s.returns = append(s.returns, n)
	case "call":
		switch lastName(n) {
		case "update":
			s.change(n.Field("function").Field("object"), n)
		case "__init__":
			s.superInit = n
		}
	}
}

func (s *scope) readImport(statement *syntax.Node) {
	if statement.Child(-1).Is("wildcard_import") {
		s.wildcards = append(s.wildcards, statement)
	}
	for _, imported := range filling(statement, "name") {
		s.bind(cmp.Or(imported.Field("alias"), imported.Child(0)), statement)
	}
}

func (s *scope) bind(target, by *syntax.Node) {
	if target.Is("identifier", "attribute") {
		s.bindings[target.Text()] = append(s.bindings[target.Text()], binding{target, by})
	} else if target.Is("pattern_list", "tuple_pattern", "list_pattern") {
		for _, part := range target.Children {
			s.bind(part, by)
		}
	}
}

func (s *scope) change(target, statement *syntax.Node) {
	for target.Is("subscript") {
		target = target.Field("value")
	}
	if target.Is("identifier") {
		s.changes[target.Text()] = append(s.changes[target.Text()], statement)
	}
}

// lookup gives the value of a name where use stands. A name that nothing binds is a builtin.
func (e *evaluator) lookup(name string, use value) value {
	innermost := scopeOf(use.node)
	for owner := innermost; owner != nil; owner = scopeOf(owner) {
		if owner.Is("class_definition") && owner != innermost {
			continue
		}
		// Code in a function runs after the scopes around it are complete.
		if v, ok := e.variable(owner, name, use, owner == innermost); ok {
			return v
		}
	}
	return value{external: name, settled: true}
}

// variable reads a name from one scope. If ordered, only what stands before the use counts.
func (e *evaluator) variable(owner *syntax.Node, name string, use value, ordered bool) (value, bool) {
	s := e.scope(owner)
	var guess *binding
	for _, b := range slices.Backward(s.bindings[name]) {
		if !e.spend() {
			return value{}, true
		}
		if ordered && !b.precedes(use.node) {
			continue
		}
		switch runs := e.runs(use.at(b.name), use.node); {
		case runs == no:
		case runs == maybe && b.by.Enclosing("except_clause") != nil: // Such as a second choice of import.
			guess = &b
		default:
			v := e.bound(b, use)
			v.doubtful = v.doubtful || runs == maybe && len(s.bindings[name]) > 1
			return e.withUpdates(v, s.changes[name], b, use), true
		}
	}
	if guess != nil {
		return e.bound(*guess, use), true
	}
	for _, statement := range s.wildcards {
		if module := e.imported(statement, statement.Field("module_name").Text()); module.node.Is("module") && e.enter() {
			v, ok := e.variable(module.node, name, module, false)
			e.leave()
			if ok {
				return v, true
			}
		}
	}
	return value{}, false
}

func (b binding) precedes(use *syntax.Node) bool {
	switch b.by.Kind {
	case "for_in_clause":
		return !b.by.Contains(use)
	case "for_statement":
		return b.by.Field("right") != nil && b.by.Field("right").End <= use.Start
	}
	return b.by.End <= use.Start
}

func (e *evaluator) bound(b binding, use value) value {
	switch b.by.Kind {
	case "function_definition", "class_definition", "augmented_assignment":
		return e.eval(use.at(b.by))
	case "assignment":
		right := b.by.Field("right")
		for right.Is("assignment") {
			right = right.Field("right")
		}
		return e.eval(e.unpack(b.name, b.by, use.at(right)))
	case "type_alias_statement":
		return e.eval(use.at(b.by.Child(-1)))
	case "for_statement", "for_in_clause":
		if turn := use.frame.of(b.by); turn != nil {
			return e.eval(e.unpack(b.name, b.by, turn.item))
		}
	case "parameters", "lambda_parameters":
		return e.parameter(b, use)
	case "import_statement", "import_from_statement":
		return e.importedName(b)
	}
	return value{}
}

// unpack gives the part of whole that goes to one target of an assignment or loop.
func (e *evaluator) unpack(target, statement *syntax.Node, whole value) value {
	if target.Parent == statement {
		return whole
	}
	items := e.items(e.unpack(target.Parent, statement, whole))
	if len(items) != len(target.Parent.Children) {
		return value{}
	}
	return items[slices.Index(target.Parent.Children, target)]
}

func (e *evaluator) importedName(b binding) value {
	name := b.name.Text()
	if b.name.Role == "alias" {
		name = b.name.Parent.Field("name").Text()
	}
	if b.by.Is("import_statement") {
		return e.imported(b.by, name)
	}
	from := b.by.Field("module_name").Text()
	// A package that imports from itself means the file of that name.
	if module := e.imported(b.by, from); module.node.File != b.by.File || module.external != "" {
		return e.attribute(module, lastPart(name))
	}
	return e.imported(b.by, submodule(from, name))
}

// imported is a module of the repository, or else a name from outside it.
func (e *evaluator) imported(site *syntax.Node, dotted string) value {
	if name := e.resolve(site.File, dotted); name != "" {
		if tree := e.load(name); tree.Is("module") {
			return value{node: tree, settled: true}
		}
	}
	return value{node: site, external: dotted, settled: true}
}

func (e *evaluator) moduleAttribute(module value, name string) value {
	if v, ok := e.variable(module.node, name, module, false); ok {
		return v
	}
	if strings.HasSuffix("/"+module.node.File.Path, "/"+packageFile) {
		return e.imported(module.node, "."+name)
	}
	return value{}
}
