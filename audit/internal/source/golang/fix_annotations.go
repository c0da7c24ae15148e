package golang

import (
	"go/ast"
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

func (e editor) SetHints(settings []locator.Setting, _ bool) []match.Change {
	v := e.view
	c := e.index.machine.follow(v, []string{"annotations"})
	written := len(c.rest) == 0 && c.entry.key.exists()
	switch {
	case !locator.Standard(settings) || !c.sure || v.kind != audit.KindTool:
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
	return e.result()
}

func (e *editor) annotateByOptions(v *view, settings []locator.Setting) {
	existing := v.item.get("annotations")
	// mcp.NewTool calls each tool destructive unless told otherwise.
	readOnly := slices.ContainsFunc(settings, func(s locator.Setting) bool { return s.Key == "readOnlyHint" && s.Flag })
	if readOnly && existing.entry("destructiveHint") == nil && !locator.Sets(settings, "destructiveHint") {
		settings = append(slices.Clip(settings), locator.Setting{Key: "destructiveHint"})
	}
	for _, s := range settings {
		// An option that several tools share is overridden by a later one.
		old := existing.entry(s.Key)
		shared := old != nil && !v.item.obj.builder.callNear(e.home).contains(old.key) && old.value.kind == kindBool && !old.value.is(s.Flag)
		if shared || !e.overwrite(existing, v.listed.Get("annotations"), s) {
			e.addOption(v.item, e.home, "With"+fieldName(s.Key)+"Annotation", s)
		}
	}
}

// newAnnotations is the entry that gives a tool's literal its first annotations.
func (e *editor) newAnnotations(tool *value, settings []locator.Setting) addition {
	m, f := &e.index.machine, tool.at.file
	r := m.resolve(tool.typ)
	a, origin := addition{name: "annotations", key: "Annotations"}, r.origin
	if own, ok := r.fieldNamed(a.key); ok {
		origin = m.resolve(own.typ).origin
		if is[*ast.StarExpr](own.typ.expr) != (origin == officialPackage) {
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
func (e *editor) annotation(f *file, origin string, s locator.Setting) addition {
	a := addition{name: s.Key, key: fieldName(s.Key), value: s.Code(strconv.Quote)}
	switch {
	case origin == mcpGoPackage:
		a.value = e.qualified(f, origin, "ToBoolPtr") + "(" + a.value + ")"
	case s.Key == "destructiveHint" || s.Key == "openWorldHint":
		a.value = e.index.machine.loader.pointerTo(f, s.Flag)
	}
	return a
}

// pointerTo is an expression for a *bool that needs no further import.
func (l *loader) pointerTo(f *file, truth bool) string {
	literal := strconv.FormatBool(truth)
	if helper := l.helpers.Get(f, func() string { return l.pointerHelper(f) }); helper != "" {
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
	for node := range ast.Preorder(f.syntax) {
		pair, ok := node.(*ast.KeyValueExpr)
		if !ok || typeName(pair.Key) != "DestructiveHint" && typeName(pair.Key) != "OpenWorldHint" {
			continue
		}
		if used, ok := pair.Value.(*ast.CallExpr); ok && len(used.Args) == 1 && slices.Contains([]string{"true", "false"}, typeName(used.Args[0])) {
			if name, local := used.Fun.(*ast.Ident); !local || l.lookup(f.pkg, name.Name) != nil {
				return site{f, used.Fun}.text()
			}
		}
	}
	return ""
}
