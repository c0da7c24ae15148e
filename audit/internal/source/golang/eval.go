package golang

import (
	"cmp"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// eval never gives nil.
func (m *machine) eval(s *scope, expr ast.Expr) *value {
	at := s.at(expr)
	if !m.spend(1) || m.nesting > maxNesting {
		return unknown(at)
	}
	m.nesting++
	defer func() { m.nesting-- }()
	switch expr := expr.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(expr.Value); err == nil && expr.Kind == token.STRING {
			return newText(at, text)
		}
	case *ast.Ident:
		return m.evalName(s, expr)
	case *ast.SelectorExpr:
		if qualifier, ok := expr.X.(*ast.Ident); ok && s.find(qualifier.Name) == nil && s.file.pkg.symbols[qualifier.Name] == nil &&
			m.loader.importPath(s.file, qualifier.Name) != "" {
			return m.evalGlobal(s, expr)
		}
		return m.member(m.eval(s, expr.X), expr.Sel.Name, at)
	case *ast.CompositeLit:
		return m.evalLiteral(s, expr, typeRef{})
	case *ast.FuncLit:
		closure := &function{at: at, signature: expr.Type, body: expr.Body, scope: s}
		m.run.closures = append(m.run.closures, closure)
		return &value{kind: kindFunction, at: at, fn: closure}
	case *ast.CallExpr:
		return m.evalResults(s, expr)[0]
	case *ast.IndexExpr, *ast.IndexListExpr:
		return m.evalIndex(s, expr)
	case *ast.ParenExpr:
		return m.eval(s, expr.X)
	case *ast.TypeAssertExpr:
		return m.eval(s, expr.X)
	case *ast.SliceExpr:
		if whole := m.eval(s, expr.X); whole.kind == kindList {
			return whole
		}
	case *ast.StarExpr:
		return m.eval(s, expr.X)
	case *ast.UnaryExpr:
		return m.evalUnary(s, expr)
	case *ast.BinaryExpr:
		return m.binary(at, expr.Op, m.eval(s, expr.X), m.eval(s, expr.Y))
	case *ast.ArrayType, *ast.MapType, *ast.StructType, *ast.FuncType, *ast.InterfaceType:
		return &value{kind: kindType, at: at, typ: typeRef{expr, s}}
	}
	return unknown(at)
}

func newBool(at site, truth bool) *value {
	return &value{kind: kindBool, at: at, text: strconv.FormatBool(truth)}
}

func (v *value) is(truth bool) bool { return v.kind == kindBool && v.text == strconv.FormatBool(truth) }

func (m *machine) evalName(s *scope, name *ast.Ident) *value {
	at := s.at(name)
	if local := s.find(name.Name); local != nil {
		return local.read(at)
	}
	switch name.Name {
	case "true", "false":
		return newBool(at, name.Name == "true")
	case "nil":
		return &value{kind: kindNil, at: at}
	case "string", "any":
		return &value{kind: kindType, at: at, typ: typeRef{name, s}}
	case "append", "make", "new", "len":
		return &value{kind: kindForeign, at: at, text: name.Name}
	}
	return m.evalGlobal(s, name)
}

func (m *machine) evalGlobal(s *scope, name ast.Expr) *value {
	declared, origin := m.symbolFor(s.file, name)
	if declared != nil {
		v := m.global(declared).read(s.at(name))
		if m.isListedName(v) {
			return v.usedAt(s.at(name))
		}
		return v
	}
	return &value{kind: kindForeign, at: s.at(name), text: typeName(name), origin: origin}
}

func (v *variable) read(at site) *value {
	if !v.constant || v.value.kind != kindText && v.value.kind != kindBool {
		return v.value
	}
	return v.value.usedAt(at)
}

func (v *value) usedAt(at site) *value {
	used := *v
	used.use = at
	return &used
}

func (m *machine) isListedName(v *value) bool {
	return v != nil && v.kind == kindText && m.wanted[v.text] != ""
}

// picked is a member of a struct or a map. One from a table of names counts as written where it is picked, as a constant does.
func (m *machine) picked(table, member *value, at site) *value {
	const compared = 8
	if !m.isListedName(member) {
		return member
	}
	keys := table.keys()
	for _, key := range keys[:min(len(keys), compared)] {
		if other := table.get(key); m.isListedName(other) && other.text != member.text {
			return member.usedAt(at)
		}
	}
	return member
}

func (m *machine) evalUnary(s *scope, expr *ast.UnaryExpr) *value {
	operand := m.eval(s, expr.X)
	switch {
	case expr.Op == token.NOT && operand.kind == kindBool:
		return newBool(s.at(expr), operand.is(false))
	case expr.Op != token.AND:
		return unknown(s.at(expr))
	case operand.obj != nil:
		operand.obj.addressed = true
	case operand.kind == kindBool:
		// Whoever gets the pointer, such as package flag, may set it.
		m.assign(s, expr.X, unknown(s.at(expr)))
	}
	return operand
}

func (m *machine) binary(at site, op token.Token, x, y *value) *value {
	m.spend((len(x.text) + len(y.text)) / bytesPerStep)
	switch op {
	case token.ADD:
		if x.kind == kindText || y.kind == kindText {
			return concatenation(at, x, y)
		}
	case token.LAND, token.LOR:
		if decisive := op == token.LOR; x.is(decisive) || y.is(decisive) {
			return newBool(at, decisive)
		} else if x.kind == kindBool {
			return y
		}
	case token.EQL, token.NEQ:
		if same, decided := equal(x, y); decided {
			return newBool(at, same == (op == token.EQL))
		}
	default:
	}
	return unknown(at)
}

// equal does not trust what is nil or empty, since code that was not followed may have set it.
func equal(x, y *value) (same, decided bool) {
	if x.isText() && y.isText() && x.text != "" {
		return x.text == y.text, true
	}
	return false, y.kind == kindNil && (x.kind == kindObject || x.kind == kindFunction)
}

// concatenation counts as written where its last word is: a prefix is what many names share.
func concatenation(at site, parts ...*value) *value {
	var text strings.Builder
	var use site
	for _, part := range parts {
		if text.Len() <= maxTextBytes {
			text.WriteString(part.pattern())
		}
		if part.kind == kindText && strings.ContainsFunc(part.text, unicode.IsLetter) {
			use = part.written()
		}
	}
	joined := newText(at, text.String())
	if !at.contains(use) {
		joined.use = use
	}
	return joined
}

func (m *machine) evalIndex(s *scope, expr ast.Expr) *value {
	base, indexes := splitTypeArgs(expr)
	container := m.eval(s, base)
	switch container.kind {
	case kindType:
		return &value{kind: kindType, at: s.at(expr), typ: typeRef{expr, s}}
	case kindFunction, kindForeign:
		instance := *container
		instance.typeArgs = nil
		for _, index := range indexes {
			instance.typeArgs = append(instance.typeArgs, typeRef{index, s})
		}
		return &instance
	default:
	}
	if key := m.eval(s, indexes[0]); key.isText() && container.get(key.text) != nil {
		return m.picked(container, container.get(key.text), key.written())
	}
	if literal, ok := indexes[0].(*ast.BasicLit); ok && container.kind == kindList {
		if i, err := strconv.Atoi(literal.Value); err == nil && i < len(container.items) {
			return container.items[i]
		}
	}
	return &value{at: s.at(expr), typ: m.resolve(container.typ).elementType()}
}

// evalLiteral builds a struct, map or slice. implied is its type if it does not state one.
func (m *machine) evalLiteral(s *scope, literal *ast.CompositeLit, implied typeRef) *value {
	t := implied
	if literal.Type != nil {
		t = typeRef{literal.Type, s}
	}
	r := m.resolve(t)
	element := func(expr ast.Expr) *value {
		if inner, ok := expr.(*ast.CompositeLit); ok && m.spend(1) {
			return m.evalLiteral(s, inner, r.elementType())
		}
		return m.eval(s, expr)
	}
	isList, isMap := is[*ast.ArrayType](r.expr), is[*ast.MapType](r.expr)
	result := newObject(s.at(literal))
	var items []*value
	for i, expr := range literal.Elts {
		pair, keyed := expr.(*ast.KeyValueExpr)
		if keyed {
			expr = pair.Value
		}
		content := element(expr)
		items = append(items, content)
		switch {
		case isList:
		case !keyed:
			if fields := r.fields(); m.spend(len(fields)) && i < len(fields) {
				result.set(fieldKey(fields[i].name), s.at(expr), content)
			}
		case isMap || typeName(pair.Key) == "":
			m.setKey(result, m.eval(s, pair.Key), content)
		default:
			result.set(fieldKey(typeName(pair.Key)), s.at(pair.Key), content)
		}
	}
	if isList {
		result = newList(s.at(literal), items)
	} else if !isMap {
		associateAll(items)
	}
	result.typ = t
	m.recognizeObject(result, r)
	return result
}

func (m *machine) setKey(container, key, content *value) {
	if !key.isText() {
		return
	}
	container.set(key.text, key.written(), content)
	m.recognizeKeyed(key, content)
	known := m.orphanParameters[key.text]
	if container.obj == nil && content.entry("type") != nil && len(known) < maxAlternatives && !slices.Contains(known, key.written()) {
		m.orphanParameters[key.text] = append(known, key.written())
	}
}

// member selects a field or a method.
func (m *machine) member(of *value, name string, at site) *value {
	var found *value
	for _, alternative := range of.alternatives() {
		if v := m.findMember(alternative, name, at, 0); v != nil {
			found = either(found, v)
		}
	}
	return cmp.Or(found, &value{at: at, text: name, inputs: []*value{of}})
}

func (m *machine) findMember(of *value, name string, at site, depth int) *value {
	r := m.resolve(of.typ)
	// A method Name and a field name have one key, so methods come first.
	for _, named := range r.named {
		if method := m.loader.lookup(named.at.file.pkg, named.at.node.(*ast.TypeSpec).Name.Name+"."+name); method != nil {
			return declaredFunction(method.at, of)
		}
	}
	if v := of.get(fieldKey(name)); v != nil {
		return m.picked(of, v, at)
	}
	fields := r.fields()
	if declared, ok := r.expr.(*ast.InterfaceType); ok {
		fields = r.members(declared.Methods)
	}
	if !m.spend(1+len(fields)/8) || depth > maxTypeDepth {
		return nil
	}
	if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
		return &value{at: at, text: name, typ: fields[i].typ}
	}
	for _, f := range fields {
		if f.embedded() {
			if v := m.findMember(cmp.Or(of.get(fieldKey(f.name)), &value{at: at, typ: f.typ}), name, at, depth+1); v != nil {
				return v
			}
		}
	}
	return nil
}

// clone copies an object, but not what it holds.
func (m *machine) clone(v *value) *value {
	if v.obj == nil || !m.spend(len(v.keys())) {
		return v
	}
	copied, content := *v, *v.obj
	content.keys, content.entries, content.addressed = slices.Clone(content.keys), maps.Clone(content.entries), false
	copied.obj = &content
	if d := content.declaration; d != nil {
		twin := *d
		twin.item = &copied
		m.record(&twin)
	}
	return &copied
}
