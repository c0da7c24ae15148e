package golang

import (
	"go/ast"
	"go/token"
)

// flow is how a statement ends.
type flow int

const (
	flowNext flow = iota
	// flowLeave ends a round of a loop, or a case.
	flowLeave
	flowReturn
)

func (m *machine) execAll(s *scope, statements []ast.Stmt) flow {
	for _, statement := range statements {
		if end := m.exec(s, statement); end != flowNext {
			return end
		}
	}
	return flowNext
}

// execConditionally runs statements that may or may not run.
func (m *machine) execConditionally(s *scope, statements ...ast.Stmt) flow {
	m.run.conditionDepth++
	defer func() { m.run.conditionDepth-- }()
	return m.execAll(s.inner(), statements)
}

func (m *machine) exec(s *scope, statement ast.Stmt) flow {
	if !m.spend(1) || m.nesting > maxNesting {
		return flowReturn
	}
	m.nesting++
	defer func() { m.nesting-- }()
	switch statement := statement.(type) {
	case *ast.ExprStmt:
		m.eval(s, statement.X)
	case *ast.GoStmt:
		m.eval(s, statement.Call)
	case *ast.AssignStmt:
		m.execAssign(s, statement)
	case *ast.DeclStmt:
		m.execDecl(s, statement.Decl.(*ast.GenDecl))
	case *ast.BlockStmt:
		return m.execAll(s.inner(), statement.List)
	case *ast.LabeledStmt:
		return m.exec(s, statement.Stmt)
	case *ast.IfStmt:
		return m.execIf(s.inner(), statement)
	case *ast.SwitchStmt:
		return m.execSwitch(s.inner(), statement)
	case *ast.TypeSwitchStmt:
		s = s.inner()
		m.exec(s, statement.Assign)
		for _, clause := range statement.Body.List {
			m.execConditionally(s, clause.(*ast.CaseClause).Body...)
		}
	case *ast.ForStmt:
		m.execConditionally(s, statement.Init, statement.Body)
	case *ast.RangeStmt:
		m.execRange(s, statement)
	case *ast.BranchStmt:
		return flowLeave
	case *ast.ReturnStmt:
		m.execReturn(s, statement)
		return flowReturn
	}
	return flowNext
}

func (m *machine) execIf(s *scope, statement *ast.IfStmt) flow {
	m.exec(s, statement.Init)
	switch condition := m.eval(s, statement.Cond); {
	case condition.is(true):
		return m.exec(s, statement.Body)
	case condition.is(false):
		return m.exec(s, statement.Else)
	}
	return min(m.execConditionally(s, statement.Body), m.execConditionally(s, statement.Else))
}

func (m *machine) execSwitch(s *scope, statement *ast.SwitchStmt) flow {
	m.exec(s, statement.Init)
	tag := unknown(s.at(statement))
	if statement.Tag != nil {
		tag = m.eval(s, statement.Tag)
	}
	var possible []*ast.CaseClause
	for _, clause := range statement.Body.List {
		clause := clause.(*ast.CaseClause)
		excluded := len(clause.List) > 0
		for _, label := range clause.List {
			same, decided := equal(tag, m.eval(s, label))
			if same && m.execAll(s.inner(), clause.Body) == flowReturn {
				return flowReturn
			} else if same {
				return flowNext
			}
			excluded = excluded && decided
		}
		if !excluded {
			possible = append(possible, clause)
		}
	}
	for _, clause := range possible {
		m.execConditionally(s, clause.Body...)
	}
	return flowNext
}

func (m *machine) execRange(s *scope, loop *ast.RangeStmt) {
	round := func(key, element *value) *scope {
		inner := s.inner()
		m.define(inner, loop.Key, key)
		m.define(inner, loop.Value, element)
		return inner
	}
	at := s.at(loop.X)
	for _, over := range m.eval(s, loop.X).alternatives() {
		switch {
		case over.kind == kindList && len(over.items) > 0:
			for _, item := range over.items {
				if !m.spend(1) {
					return
				}
				m.exec(round(unknown(at), item), loop.Body)
			}
		case len(over.keys()) > 0:
			for _, key := range over.keys() {
				if !m.spend(1) {
					return
				}
				e := over.entry(key)
				m.exec(round(newText(e.key, key), e.value), loop.Body)
			}
		default:
			m.execConditionally(round(unknown(at), &value{at: at, typ: m.resolve(over.typ).elementType()}), loop.Body)
		}
	}
}

func (m *machine) execReturn(s *scope, statement *ast.ReturnStmt) {
	f := m.run.stack[len(m.run.stack)-1]
	var results []*value
	if len(statement.Results) > 0 {
		results = m.evalAll(s, statement.Results, len(f.results))
		associateAll(results)
	} else {
		for _, named := range parameters(f.fn.signature.Results) {
			results = append(results, m.eval(s, &ast.Ident{Name: named.name, NamePos: statement.Pos()}))
		}
	}
	for i := range min(len(results), len(f.results)) {
		f.results[i] = either(f.results[i], results[i])
	}
}

// evalAll gives count values, which may all come from one call.
func (m *machine) evalAll(s *scope, exprs []ast.Expr, count int) []*value {
	var values []*value
	for _, expr := range exprs {
		if called, ok := expr.(*ast.CallExpr); ok && len(exprs) == 1 {
			values = m.evalResults(s, called)
		} else {
			values = append(values, m.eval(s, expr))
		}
	}
	for len(values) < count {
		values = append(values, unknown(s.at(exprs[0])))
	}
	return values
}

func (m *machine) execAssign(s *scope, statement *ast.AssignStmt) {
	values := m.evalAll(s, statement.Rhs, len(statement.Lhs))
	for i, target := range statement.Lhs {
		v := values[i]
		if len(statement.Lhs) == len(statement.Rhs) && m.copies(statement.Rhs[i], v) {
			v = m.clone(v)
		}
		switch statement.Tok {
		case token.DEFINE:
			m.define(s, target, v)
		case token.ASSIGN:
			m.assign(s, target, v)
		case token.ADD_ASSIGN:
			m.assign(s, target, m.binary(s.at(statement), token.ADD, m.eval(s, target), v))
		default:
		}
	}
}

// copies reports whether assigning expr, which gave v, makes a second struct.
func (m *machine) copies(expr ast.Expr, v *value) bool {
	switch expr.(type) {
	case *ast.StarExpr:
		return true
	case *ast.Ident, *ast.SelectorExpr:
		return v.obj != nil && v.obj.declaration != nil && !v.obj.addressed
	}
	return false
}

func (m *machine) define(s *scope, target ast.Expr, v *value) {
	if name, ok := target.(*ast.Ident); ok {
		s.define(name.Name, variable{value: v, conditionDepth: m.run.conditionDepth})
	}
}

func (m *machine) assign(s *scope, target ast.Expr, v *value) {
	switch target := ast.Unparen(target).(type) {
	case *ast.Ident:
		held := s.find(target.Name)
		if held == nil {
			declared, _ := m.symbolFor(s.file, target)
			if declared == nil || target.Name == "_" {
				return
			}
			held = m.global(declared)
		}
		if m.run.conditionDepth > held.conditionDepth && m.spend(len(v.items)/8) {
			v = either(held.value, v)
		}
		held.value = v
	case *ast.SelectorExpr:
		for _, container := range m.eval(s, target.X).alternatives() {
			container.set(fieldKey(target.Sel.Name), s.at(target.Sel), v)
		}
	case *ast.IndexExpr:
		key := m.eval(s, target.Index)
		for _, container := range m.eval(s, target.X).alternatives() {
			m.setKey(container, key, v)
		}
	}
}

func (m *machine) execDecl(s *scope, decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.define(spec.Name.Name, variable{value: &value{kind: kindType, at: s.at(spec), typ: typeRef{spec.Type, s}}})
		case *ast.ValueSpec:
			for i, name := range spec.Names {
				s.define(name.Name, variable{value: m.initialValue(s, spec, i), constant: decl.Tok == token.CONST, conditionDepth: m.run.conditionDepth})
			}
		}
	}
}

func (m *machine) initialValue(s *scope, spec *ast.ValueSpec, index int) *value {
	switch {
	case len(spec.Values) == len(spec.Names):
		v := m.eval(s, spec.Values[index])
		if spec.Type != nil {
			return v.as(typeRef{spec.Type, s})
		}
		return v
	case len(spec.Values) > 0:
		return m.evalAll(s, spec.Values, len(spec.Names))[index]
	}
	if is[*ast.StarExpr](spec.Type) {
		return &value{kind: kindNil, at: s.at(spec), typ: typeRef{spec.Type, s}}
	}
	return m.zero(s.at(spec), typeRef{spec.Type, s})
}

// zero is an empty value of a type, ready to be filled.
func (m *machine) zero(at site, t typeRef) *value {
	v, r := unknown(at), m.resolve(t)
	switch r.expr.(type) {
	case *ast.ArrayType:
		v = newList(at, nil)
	case *ast.MapType, *ast.StructType:
		v = newObject(at)
	case *ast.SelectorExpr:
		v = newObject(at)
		m.recognizeObject(v, r)
	default:
		v.kind = kindNil
	}
	v.typ = t
	return v
}
