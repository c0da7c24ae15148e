package python

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// snakeCase gives the spelling of each annotation in version 2 of the official SDK.
var snakeCase = map[string]string{
	"readOnlyHint": "read_only_hint", "destructiveHint": "destructive_hint",
	"idempotentHint": "idempotent_hint", "openWorldHint": "open_world_hint",
}

func (e editor) SetHints(hints []locator.Setting, _ bool) []match.Change {
	c := e.item
	if !c.takes("annotations") || !locator.Standard(hints) {
		return nil
	}
	sdk := e.sdk(c.declaration)
	snake := strings.Contains(sdk, "MCPServer") || strings.HasPrefix(sdk, "mcp_types") || isSDK(sdk) && c.options.get("input_schema") != nil
	given := c.options.find("annotations")
	if given == nil {
		return e.addAnnotations(c.options, "annotations", sdk, snake, hints)
	}
	current := e.eval(given.value)
	if current.is("none") && current.node.Parent.Is("default_parameter", "typed_default_parameter") {
		if call := current.frame.of(current.node.Parent.Parent.Parent); call != nil {
			return e.addAnnotations(call.given, parameterName(current.node.Parent).Text(), sdk, snake, hints)
		}
	}
	r, ok := e.record(current)
	_, isDictionary := e.dictionary(current)
	if !ok || current.doubtful || !isDictionary && lastPart(current.madeBy()) != "ToolAnnotations" && lastName(current.node) != "model_copy" {
		return nil
	}
	snake = snake || slices.ContainsFunc(r.entries, func(hint entry) bool { return strings.HasSuffix(hint.key, "_hint") })
	hints = slices.DeleteFunc(spelled(hints, snake), func(hint locator.Setting) bool { return r.valueOf(hint.Key).node.Text() == e.code(given.at, hint) })
	if len(hints) == 0 {
		return nil
	}
	if n := given.value.node; !current.node.Parent.Is("keyword_argument", "pair", "argument_list") || current.node != n && given.value.frame == nil {
		if isDictionary {
			return override(n, "{**", ", ", "}", e.entries(n, true, hints...))
		}
		return override(n, "", ".model_copy(update={", "})", e.entries(n, true, hints...))
	}
	return e.setHints(r, hints)
}

// setHints edits annotations that are written in place. A hint that is computed is left alone.
func (e *evaluator) setHints(r record, hints []locator.Setting) []match.Change {
	var changes []match.Change
	for _, hint := range hints {
		var more []match.Change
		switch old := r.valueOf(hint.Key); {
		case r.site == nil:
		case !r.site.Contains(old.node):
			more = e.addEntry(r, hint.Key, e.code(r.site, hint))
		case old.is("true", "false", "none", "string"):
			more = replacement(old.node, e.code(r.site, hint))
		}
		if more == nil {
			return nil
		}
		changes = append(changes, more...)
	}
	return changes
}

func (e *evaluator) addAnnotations(options record, key, sdk string, snake bool, hints []locator.Setting) []match.Change {
	site := options.site
	if site == nil {
		return nil
	}
	if isStandalone(sdk) || site.Is("dictionary") {
		return e.addGroup(options, key, "{", "}", e.entries(site, true, hints...))
	}
	module := "mcp.types"
	if strings.HasPrefix(sdk, "mcp_types") {
		module = "mcp_types"
	}
	class, imports := e.importName(site, module, "ToolAnnotations")
	if class == "" {
		return nil
	}
	return withImports(e.addGroup(options, key, class+"(", ")", e.entries(site, false, spelled(hints, snake)...)), imports)
}

// spelled gives the hints under the keys that the SDK has for them.
func spelled(hints []locator.Setting, snake bool) []locator.Setting {
	hints = slices.Clone(hints)
	for i, hint := range hints {
		if snake {
			hints[i].Key = snakeCase[hint.Key]
		}
	}
	return hints
}
