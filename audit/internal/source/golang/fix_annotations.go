package golang

import (
	"go/ast"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

var annotationKeys = []string{"title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"}

func (e *editor) annotate(v *view, settings []setting) {
	malformed := slices.ContainsFunc(settings, func(s setting) bool {
		return !slices.Contains(annotationKeys, s.key) || s.key == "title" && !s.value.IsString() || s.key != "title" && !s.value.IsBool()
	})
	c := e.index.machine.follow(v, []string{"annotations"})
	written := len(c.rest) == 0 && c.entry.key.exists()
	switch {
	case malformed || !c.sure || v.kind != audit.KindTool:
		e.failed = true
	case written:
		var additions []addition
		for _, s := range settings {
			if !e.overwrite(c.value, c.listed, s) {
				additions = append(additions, e.additionFor(c.value, s))
			}
		}
		e.addKeys(c.value, additions...)
	case v.item.obj.builder != nil:
		e.annotateByOptions(v, settings)
	case e.isOwn(v.item):
		e.addKeys(v.item, e.newAnnotations(v.item, settings))
	default:
		e.failed = true
	}
}

func (e *editor) annotateByOptions(v *view, settings []setting) {
	existing := v.item.get("annotations")
	// mcp.NewTool calls each tool destructive unless told otherwise.
	readOnly := slices.ContainsFunc(settings, func(s setting) bool { return s.key == "readOnlyHint" && s.value.IsTrue() })
	if readOnly && existing.entry("destructiveHint") == nil && !slices.ContainsFunc(settings, func(s setting) bool { return s.key == "destructiveHint" }) {
		settings = append(slices.Clip(settings), setting{"destructiveHint", jsontree.Lenient([]byte("false"))})
	}
	for _, s := range settings {
		// An option that several tools share is overridden by a later one.
		old := existing.entry(s.key)
		shared := old != nil && !v.item.obj.builder.callNear(e.home).contains(old.key) && old.value.kind == kindBool && !old.value.is(s.value.IsTrue())
		if shared || !e.overwrite(existing, v.listed.Get("annotations"), s) {
			e.addOption(v.item, e.home, "With"+fieldName(s.key)+"Annotation", s)
		}
	}
}

// newAnnotations is the entry that gives a tool's literal its first annotations.
func (e *editor) newAnnotations(tool *value, settings []setting) addition {
	m, f := &e.index.machine, tool.at.file
	r := m.resolve(tool.typ)
	a, origin := addition{name: "annotations", key: "Annotations"}, r.origin
	if own, ok := r.fieldNamed(a.key); ok {
		origin = m.resolve(own.typ).origin
		if _, pointer := own.typ.expr.(*ast.StarExpr); pointer != (origin == officialPackage) {
			origin = ""
		}
	}
	switch origin {
	case officialPackage:
		a.value = "&" + e.qualified(f, origin, "ToolAnnotations")
	case mcpGoPackage:
		a.value = e.qualified(f, origin, "ToolAnnotation")
	default:
		e.failed = true
	}
	for _, s := range settings {
		a.nested = append(a.nested, e.annotation(f, origin, s))
	}
	return a
}

// annotation is an entry of an SDK's struct of annotations, some of whose hints are pointers.
func (e *editor) annotation(f *file, origin string, s setting) addition {
	a := addition{name: s.key, key: fieldName(s.key), value: s.code()}
	switch {
	case s.key == "title":
	case origin == mcpGoPackage:
		a.value = e.qualified(f, origin, "ToBoolPtr") + "(" + a.value + ")"
	case s.key == "destructiveHint" || s.key == "openWorldHint":
		a.value = e.index.machine.loader.pointerTo(f, s.value.IsTrue())
	}
	return a
}

// pointerTo is an expression for a *bool that needs no further import.
func (l *loader) pointerTo(f *file, truth bool) string {
	literal := newBool(site{}, truth).text
	if helper := l.pointerHelper(f); helper != "" {
		return helper + "(" + literal + ")"
	}
	switch {
	case f.pkg.module.hasGo("1.26"):
		return "new(" + literal + ")"
	case f.importName(googleSchema) != "":
		return f.importName(googleSchema) + ".Ptr(" + literal + ")"
	case !truth:
		return "new(bool)"
	}
	return "func() *bool { b := true; return &b }()"
}

// pointerHelper is the function that a file already uses for a hint's pointer, or "".
func (l *loader) pointerHelper(f *file) string {
	helper, done := l.helpers[f]
	if done {
		return helper
	}
	for node := range ast.Preorder(f.syntax) {
		pair, ok := node.(*ast.KeyValueExpr)
		if !ok || typeName(pair.Key) != "DestructiveHint" && typeName(pair.Key) != "OpenWorldHint" {
			continue
		}
		if used, ok := pair.Value.(*ast.CallExpr); ok && len(used.Args) == 1 && slices.Contains([]string{"true", "false"}, typeName(used.Args[0])) {
			if name, local := used.Fun.(*ast.Ident); !local || l.lookup(f.pkg, name.Name) != nil {
				helper = site{f, used.Fun}.text()
				break
			}
		}
	}
	l.helpers[f] = helper
	return helper
}
