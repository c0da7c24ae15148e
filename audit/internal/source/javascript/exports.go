package javascript

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// exports is what a module offers, in ES or CommonJS syntax.
type exports struct {
	named map[string]binding
	// forwarded holds the specifiers of `export * from`.
	forwarded []string
	// object is the value assigned to module.exports.
	object *syntax.Node
}

func newExports(root *syntax.Node) exports {
	e := exports{named: map[string]binding{}}
	for _, statement := range root.Children {
		switch {
		case statement.Is("export_statement"):
			e.addStatement(statement)
		case statement.Is("expression_statement") && statement.Child(0).Is("assignment_expression"):
			e.addAssignment(statement.Child(0))
		}
	}
	return e
}

func (e *exports) addStatement(statement *syntax.Node) {
	from := nameOf(statement.Field("source"))
	if value := statement.Field("value"); value != nil {
		e.named["default"] = binding{init: value}
	}
	for _, part := range statement.Children {
		switch part.Kind {
		case "lexical_declaration", "variable_declaration":
			for _, declarator := range part.Children {
				if name := declarator.Field("name"); name.Is("identifier") {
					e.named[name.Text()] = binding{init: name}
				}
			}
		case "enum_declaration", "function_declaration":
			e.named[part.Field("name").Text()] = binding{init: part}
		case "namespace_export":
			e.named[nameOf(part.Child(0))] = binding{from: from}
		case "export_clause":
			for _, specifier := range part.Children {
				local := specifier.Field("name")
				b := binding{init: local}
				if from != "" {
					b = binding{from: from, key: nameOf(local)}
				}
				e.named[nameOf(specifier.Child(-1))] = b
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
		e.named[name] = binding{init: value}
	} else if target == "exports" {
		e.object = value
	}
}
