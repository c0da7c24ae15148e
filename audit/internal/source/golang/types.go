package golang

import (
	"go/ast"
	"reflect"
	"strconv"
)

// maxTypeDepth bounds chains of type names and of embedded structs.
const maxTypeDepth = 12

// typeRef is a type as it is written. The zero value is a type that is not known.
type typeRef struct {
	expr  ast.Expr
	scope *scope
}

func (t typeRef) known() bool { return t.expr != nil }

func (t typeRef) with(expr ast.Expr) typeRef { return typeRef{expr, t.scope} }

// resolved is a type with its names followed and its pointers dropped.
type resolved struct {
	// typeRef is the underlying type, or the last name if that is foreign or predeclared.
	typeRef
	// named lists the declared types on the way, whose methods it has.
	named []*symbol
	// name is the last name on the way. origin is its import path if it is foreign.
	name, origin string
	args         []typeRef
}

// splitTypeArgs takes the brackets off a generic type or function.
func splitTypeArgs(expr ast.Expr) (ast.Expr, []ast.Expr) {
	switch expr := expr.(type) {
	case *ast.IndexExpr:
		return expr.X, []ast.Expr{expr.Index}
	case *ast.IndexListExpr:
		return expr.X, expr.Indices
	}
	return expr, nil
}

// typeName is the bare name in a type such as *pkg.Name[T], or "" if it has none.
func typeName(expr ast.Expr) string {
	switch expr, _ := splitTypeArgs(ast.Unparen(expr)); expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.StarExpr:
		return typeName(expr.X)
	}
	return ""
}

func (m *machine) resolve(t typeRef) resolved {
	r := resolved{typeRef: t}
	for range maxTypeDepth {
		base, args := splitTypeArgs(ast.Unparen(r.expr))
		switch base := base.(type) {
		case *ast.StarExpr:
			r.expr = base.X
		case *ast.Ident, *ast.SelectorExpr:
			r.args = nil
			for _, arg := range args {
				r.args = append(r.args, r.with(arg))
			}
			if !m.followName(&r, base) {
				return r
			}
		default:
			return r
		}
	}
	return resolved{}
}

// followName moves r to what a type's name stands for, and reports whether that is in the sources.
func (m *machine) followName(r *resolved, name ast.Expr) bool {
	r.name = typeName(name)
	if is[*ast.Ident](name) {
		if local := r.scope.find(r.name); local != nil {
			r.typeRef = local.value.typ
			return true
		}
	}
	var declared *symbol
	if declared, r.origin = m.symbolFor(r.scope.file, name); declared == nil {
		return false
	}
	spec, ok := declared.at.node.(*ast.TypeSpec)
	if !ok {
		return false
	}
	inner := &scope{file: declared.at.file}
	inner.bindTypes(spec.TypeParams, r.args)
	r.typeRef, r.named = typeRef{spec.Type, inner}, append(r.named, declared)
	return true
}

// symbolFor finds the declaration of a top-level Name or of pkg.Name. For a name from a package
// that is not in the sources, it gives that package's path.
func (m *machine) symbolFor(f *file, name ast.Expr) (declared *symbol, origin string) {
	switch name := name.(type) {
	case *ast.Ident:
		if declared := m.loader.lookup(f.pkg, name.Name); declared != nil || !name.IsExported() {
			return declared, ""
		}
		origin = f.imports["."]
	case *ast.SelectorExpr:
		if qualifier, ok := name.X.(*ast.Ident); ok {
			origin = m.loader.importPath(f, qualifier.Name)
		}
	}
	if p := m.loader.imported(f.pkg, origin); p != nil {
		return m.loader.lookup(p, typeName(name)), ""
	}
	return nil, origin
}

// elementType is the type of the elements of a slice, an array or a map.
func (r resolved) elementType() typeRef {
	switch expr := r.expr.(type) {
	case *ast.ArrayType:
		return r.with(expr.Elt)
	case *ast.Ellipsis:
		return r.with(expr.Elt)
	case *ast.MapType:
		return r.with(expr.Value)
	}
	return typeRef{}
}

func (r resolved) isStruct() bool { return is[*ast.StructType](r.expr) }

// field is one field of a struct type.
type field struct {
	// at is the field's name, which for an embedded field is its type.
	at     site
	name   string
	typ    typeRef
	syntax *ast.Field
	// siblings are the lines of the struct, the field's own among them.
	siblings []*ast.Field
}

func (f field) embedded() bool { return len(f.syntax.Names) == 0 }

func tagOf(syntax *ast.Field) reflect.StructTag {
	if syntax.Tag == nil {
		return ""
	}
	tag, _ := strconv.Unquote(syntax.Tag.Value)
	return reflect.StructTag(tag)
}

// fields lists the fields that a struct declares itself, and nothing for another type.
func (r resolved) fields() []field {
	if declared, ok := r.expr.(*ast.StructType); ok {
		return r.members(declared.Fields)
	}
	return nil
}

// members gives a field for each name in a struct or an interface, and for each type that it embeds.
func (r resolved) members(list *ast.FieldList) (fields []field) {
	for _, syntax := range list.List {
		f := field{site{r.scope.file, syntax.Type}, typeName(syntax.Type), r.with(syntax.Type), syntax, list.List}
		if f.embedded() {
			fields = append(fields, f)
		}
		for _, name := range syntax.Names {
			f.at.node, f.name = name, name.Name
			fields = append(fields, f)
		}
	}
	return fields
}

// parameter is one name, or one unnamed type, in a list of parameters or results.
type parameter struct {
	name string
	typ  ast.Expr
}

func parameters(list *ast.FieldList) []parameter {
	if list == nil {
		return nil
	}
	var all []parameter
	for _, group := range list.List {
		if len(group.Names) == 0 {
			all = append(all, parameter{"_", group.Type})
		}
		for _, name := range group.Names {
			all = append(all, parameter{name.Name, group.Type})
		}
	}
	return all
}
