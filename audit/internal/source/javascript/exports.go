package javascript

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// export is a name that a module offers.
type export struct {
	binding
	// node is where the module says so.
	node *syntax.Node
}

// exports is what a module offers, in ES or CommonJS syntax.
type exports struct {
	named map[string]export
	// forwarded holds the specifiers of `export * from`.
	forwarded []string
	// object is the value assigned to module.exports.
	object *syntax.Node
}

func newExports(root *syntax.Node) exports {
	e := exports{named: map[string]export{}}
	for _, statement := range root.Children {
		switch first := statement.Child(0); {
		case statement.Is("export_statement"):
			e.addStatement(statement)
		case !statement.Is("expression_statement"):
		case isData(root.File.Path):
			e.object = first
		case first.Is("assignment_expression"):
			e.addAssignment(first)
		case asCall(first).name == "__exportStar":
			e.forwarded = append(e.forwarded, nameOf(asCall(asCall(first).argument(0)).argument(0)))
		}
	}
	return e
}

func (e *exports) addStatement(statement *syntax.Node) {
	from := nameOf(statement.Field("source"))
	if value := statement.Field("value"); value != nil {
		e.named["default"] = export{binding{init: value}, value}
	} else if declared := statement.Field("declaration"); declared != nil && strings.Contains(statement.File.Text[statement.Start:declared.Start], "export default") {
		e.named["default"] = export{binding{init: declared}, declared}
	}
	for _, part := range statement.Children {
		switch part.Kind {
		case "lexical_declaration", "variable_declaration":
			for _, declarator := range part.Children {
				if name := declarator.Field("name"); name.Is("identifier") {
					e.named[name.Text()] = export{binding{init: name}, declarator}
				}
			}
		case "enum_declaration", "function_declaration", "class_declaration", "abstract_class_declaration":
			e.named[part.Field("name").Text()] = export{binding{init: part}, part}
		case "namespace_export":
			e.named[nameOf(part.Child(0))] = export{binding{from: from}, part}
		case "export_clause":
			for _, specifier := range part.Children {
				local := specifier.Field("name")
				b := binding{init: local}
				if from != "" {
					b = binding{from: from}.at(nameOf(local))
				}
				e.named[nameOf(specifier.Child(-1))] = export{b, specifier}
			}
		}
	}
	if from != "" && len(statement.Children) == 1 {
		e.forwarded = append(e.forwarded, from)
	}
}

func (e *exports) addAssignment(assignment *syntax.Node) {
	target, value := strings.TrimPrefix(assignment.Field("left").Text(), "module."), assignment.Field("right")
	if name, ok := strings.CutPrefix(target, "exports."); ok {
		e.named[name] = export{binding{init: value}, assignment}
	} else if target == "exports" {
		e.object = value
	}
}
