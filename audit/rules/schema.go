package rules

import (
	"slices"
	"sync"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/schematree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

var schemaRules = citing(classicToolsSource, []Rule{
	{
		ID: "tools/input-schema-missing", Category: audit.CategorySchema, Severity: audit.Error, classic: audit.Error,
		Summary: "A tool has no input schema.",
		Reason:  "The protocol requires one even of a tool without parameters, and strict clients refuse the whole list.",
		Before:  `{"tools":[{"name":"list_notes"}]}`,
		After:   `{"tools":[{"name":"list_notes","inputSchema":{"type":"object","properties":{}}}]}`,
		check: eachTool(func(it *item) {
			if !it.value.Get("inputSchema").IsSet() {
				it.reportf("/inputSchema", "%s has no `inputSchema`, so strict clients refuse the whole list. "+
					"A tool without parameters takes `{\"type\": \"object\", \"properties\": {}}`.", it.subject())
			}
		}),
	},
	{
		ID: "tools/input-schema-not-object", Category: audit.CategorySchema, Severity: audit.Error, classic: audit.Error,
		Summary: "The root of a tool's input schema does not have type `object`.",
		Reason:  "Arguments are always an object of named values, and clients check that the schema says so.",
		Before:  `{"tools":[{"name":"read_note","inputSchema":{"type":"string"}}]}`,
		After:   `{"tools":[{"name":"read_note","inputSchema":{"type":"object","properties":{"id":{"type":"string"}}}}]}`,
		check: eachTool(func(it *item) {
			if schema := it.value.Get("inputSchema"); schema.IsSet() && schema.Get("type").Text() != "object" {
				it.reportf("/inputSchema/type", "%s has an input schema with %s, which clients refuse. "+
					"Give it `\"type\": \"object\"`, with the parameters under `properties`.", it.subject(), rootType(schema))
			}
		}),
	},
	{
		ID: "tools/parameter-description-missing", Category: audit.CategoryDocs, Severity: audit.Warning, classic: audit.Warning,
		Target:  audit.TargetMissingText,
		Summary: "A top-level parameter of a tool has no description.",
		Reason: "A model fills in arguments from the schema alone, and guesses at formats, units and meanings that it is not told. " +
			"A description inside `anyOf`, `oneOf` or `allOf`, or behind a local `$ref`, counts.",
		Before: `{"tools":[{"name":"read_note","inputSchema":{"type":"object","properties":{"id":{"type":"string"}}}}]}`,
		After: `{"tools":[{"name":"read_note","inputSchema":{"type":"object","properties":` +
			`{"id":{"type":"string","description":"ID of the note to read."}}}}]}`,
		check: eachTool(undescribedParameters),
	},
	{
		ID: "tools/schema-fragile-keywords", Category: audit.CategorySchema, Severity: audit.Info, classic: audit.Info,
		Summary: "An input schema uses `$ref`, `oneOf`, `anyOf`, `allOf`, `not`, `if` or `patternProperties`.",
		Reason: "They are valid, but some clients and model APIs drop or refuse them. " +
			"A local `$ref`, and `anyOf` for a value that may be null, are what the SDKs write by default, and count only in the classic score.",
		Before: `{"tools":[{"name":"read_note","inputSchema":{"type":"object","properties":{"id":{"oneOf":[{"type":"string"},{"type":"integer"}]}}}}]}`,
		After:  `{"tools":[{"name":"read_note","inputSchema":{"type":"object","properties":{"id":{"type":"string"}}}}]}`,
		check:  eachTool(fragileKeywords),
	},
})

// rootType completes "has a schema with".
func rootType(schema *jsontree.Value) string {
	if schema.Get("type") == nil {
		return "no `type`"
	}
	return "type " + text.Quote(schema.Get("type").Canonical())
}

func undescribedParameters(tool *item) {
	documented := sync.OnceValue(func() map[string]string { return documentedParameters(tool.value.Get("description").Text()) })
	for _, parameter := range parameters(tool) {
		if described(parameter.Value, tool.input) {
			continue
		}
		problem := "has no description, so a model must guess what to pass. Say what it means and what form it takes"
		if documented()[parameter.Key] != "" {
			problem = "is explained in the tool's description but not in its schema, where clients look. Move those words to the parameter"
		}
		tool.reportf(jsontree.Pointer("inputSchema", "properties", parameter.Key), "Parameter %s of tool %s %s.", text.Quote(parameter.Key), tool.label, problem)
	}
}

// parameters are a tool's top-level properties as a client sees them: of duplicates, the last.
func parameters(tool *item) []jsontree.Member {
	return schematree.Distinct(tool.value.Get("inputSchema", "properties"))
}

// described looks where generators put a parameter's description: zod moves it into anyOf for a
// nullable value, and pydantic leaves it on the model that a $ref points to.
func described(parameter *jsontree.Value, tree *schematree.Tree) bool {
	const mostSchemas = 64 // References may form a cycle, and many parameters may share one.
	pending := []*jsontree.Value{parameter}
	for i := 0; i < len(pending) && i < mostSchemas; i++ {
		schema := pending[i]
		if schema.Get("description").HasText() {
			return true
		}
		for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
			branches := schema.Get(keyword).Items()
			pending = append(pending, branches[:min(len(branches), max(0, mostSchemas-len(pending)))]...)
		}
		if target := tree.Resolve(schema); target != nil {
			pending = append(pending, target.Value)
		}
	}
	return false
}

func fragileKeywords(tool *item) {
	var chosen []string
	used := false
	for _, schema := range tool.input.Nodes {
		for _, keyword := range []string{"$ref", "oneOf", "anyOf", "allOf", "not", "if", "patternProperties"} {
			if schema.Get(keyword) == nil {
				continue
			}
			if used = true; !isGenerated(schema, keyword) && !slices.Contains(chosen, "`"+keyword+"`") {
				chosen = append(chosen, "`"+keyword+"`")
			}
		}
	}
	if len(chosen) > 0 {
		tool.reportf("/inputSchema", "%s uses %s in its input schema, which some clients drop or refuse. A plain schema works everywhere.",
			tool.subject(), text.List(chosen, "and"))
	} else if used {
		tool.report(defect{pointer: "/inputSchema", severity: audit.Off})
	}
}

// isGenerated reports whether a keyword is only how pydantic or zod spells a named type, or a value that may be null or absent.
func isGenerated(schema *schematree.Node, keyword string) bool {
	isAbsence := func(branch *jsontree.Value) bool {
		return branch.Get("type").Text() == "null" || branch.Get("not").IsObject() && branch.Count() == 2
	}
	switch keyword {
	case "$ref":
		return schema.Target != nil
	case "not":
		return schema.Keyword == "anyOf" && isAbsence(schema.Value)
	case "anyOf", "allOf":
		return len(slices.DeleteFunc(slices.Clone(schema.Get(keyword).Items()), isAbsence)) == 1
	}
	return false
}
