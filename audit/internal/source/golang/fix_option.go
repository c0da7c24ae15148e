package golang

import (
	"go/ast"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
)

// The releases of mcp-go that are known to have a feature.
const (
	mcpGoClosedSchemas = "v0.44.0"
	mcpGoPlainTags     = "v0.46.0"
)

// options gives the function of mcp-go that sets a key, by the type of option that is wanted.
var options = map[[2]string]string{
	{"ToolOption", "description"}:              "WithDescription",
	{"PropertyOption", "description"}:          "Description",
	{"PropertyOption", "additionalProperties"}: "AdditionalProperties",
	{"PromptOption", "description"}:            "WithPromptDescription",
	{"ArgumentOption", "description"}:          "ArgumentDescription",
	{"ResourceOption", "description"}:          "WithResourceDescription",
	{"ResourceTemplateOption", "description"}:  "WithTemplateDescription",
	{"ServerOption", "instructions"}:           "WithInstructions",
}

// callNear is the call that takes options where something is named, or nowhere.
func (b *builder) callNear(name site) site {
	for _, call := range b.calls {
		if call.near(name) {
			return call
		}
	}
	return site{}
}

// addOption passes one more option to the call that builds target, which is named at name.
func (e *editor) addOption(target *value, name site, option string, s locator.Setting) {
	b := target.obj.builder
	at := b.callNear(name)
	if !at.exists() || option == "" || b.origin != mcpGoPackage && b.origin != mcpGoServer ||
		option == "WithSchemaAdditionalProperties" && !at.file.pkg.module.hasMCPGo(mcpGoClosedSchemas) {
		e.failed = true
		return
	}
	code := e.qualified(at.file, b.origin, option) + "(" + s.Code(strconv.Quote) + ")"
	expr, ok := at.node.(*ast.CallExpr)
	if !ok || len(expr.Args) == 0 {
		e.failed = true
		return
	}
	if expr.Ellipsis.IsValid() {
		spread := expr.Args[len(expr.Args)-1]
		appended, ok := spread.(*ast.CallExpr)
		if !ok || typeName(appended.Fun) != "append" || appended.Ellipsis.IsValid() || len(appended.Args) == 0 {
			e.insert(at, offset(spread.Pos()), 0, "append", "append(")
			e.insert(at, offset(spread.End()), orderOf(s.Key), option, ", "+code)
			e.insert(at, offset(spread.End()), orderLast, "append", ")")
			return
		}
		expr = appended
	}
	f, last := at.file, expr.Args[len(expr.Args)-1]
	newline, indent := f.Newline(at.start()), f.indentAt(offset(last.Pos()))
	where, text := offset(last.End()), ", "+code
	switch closing := offset(expr.Rparen); {
	case f.startsLine(closing):
		if !f.startsLine(offset(last.Pos())) {
			indent = f.indentAt(closing) + "\t"
		}
		where, text = f.LineStart(f.LineOf(closing)), indent+code+","+newline
	case f.startsLine(offset(last.Pos())):
		text = "," + newline + indent + code
	}
	e.insert(at, where, orderOf(s.Key), option, text)
}
