package python

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// snakeCase gives the spelling of each annotation in version 2 of the official SDK.
var snakeCase = map[string]string{
	"title": "title", "readOnlyHint": "read_only_hint", "destructiveHint": "destructive_hint",
	"idempotentHint": "idempotent_hint", "openWorldHint": "open_world_hint",
}

func (ed itemEditor) SetHints(hints []locator.Setting, _ bool) []match.Change {
	c := ed.item
	if !c.takes("annotations") || !locator.Standard(hints) {
		return nil
	}
	sdk := ed.sdk(c.declaration)
	snake := strings.Contains(sdk, "MCPServer") || strings.HasPrefix(sdk, "mcp_types") || isSDK(sdk) && c.options.get("input_schema") != nil
	given := c.options.find("annotations")
	if given == nil {
		return ed.addAnnotations(c.options, "annotations", sdk, snake, hints)
	}
	current := ed.eval(given.value)
	if current.is("none") && current.node.Parent.Is("default_parameter", "typed_default_parameter") {
		if call := current.frame.of(current.node.Parent.Parent.Parent); call != nil {
			return ed.addAnnotations(call.given, parameterName(current.node.Parent).Text(), sdk, snake, hints)
		}
	}
	r, ok := ed.record(current)
	_, isDictionary := ed.dictionary(current)
	if !ok || current.doubtful || !isDictionary && lastPart(current.madeBy()) != "ToolAnnotations" && lastName(current.node) != "model_copy" {
		return nil
	}
	snake = snake || slices.ContainsFunc(r.entries, func(hint entry) bool { return strings.HasSuffix(hint.key, "_hint") })
	hints = slices.DeleteFunc(slices.Clone(hints), func(hint locator.Setting) bool {
		return r.valueOf(hint.Key).node.Text() == ed.hintValue(given.at, hint)
	})
	if len(hints) == 0 {
		return nil
	}
	if n := given.value.node; !current.node.Parent.Is("keyword_argument", "pair", "argument_list") || current.node != n && given.value.frame == nil {
		if isDictionary {
			return override(n, "{**", ", ", "}", ed.hintParts(n, hints, true, snake))
		}
		return override(n, "", ".model_copy(update={", "})", ed.hintParts(n, hints, true, snake))
	}
	return ed.setHints(r, snake, hints)
}

// setHints edits annotations that are written in place. A hint that is computed is left alone.
func (ed editor) setHints(r record, snake bool, hints []locator.Setting) []match.Change {
	var changes []match.Change
	for _, hint := range hints {
		var more []match.Change
		switch old := r.valueOf(hint.Key); {
		case r.site == nil:
		case !r.site.Contains(old.node):
			more = ed.addEntry(r, hintKey(hint, snake), ed.hintValue(r.site, hint))
		case old.is("true", "false", "none", "string"):
			more = replacement(old.node, ed.hintValue(r.site, hint))
		}
		if more == nil {
			return nil
		}
		changes = append(changes, more...)
	}
	return changes
}

func (ed editor) addAnnotations(options record, key, sdk string, snake bool, hints []locator.Setting) []match.Change {
	site := options.site
	if site == nil {
		return nil
	}
	if isStandalone(sdk) || site.Is("dictionary") {
		return ed.addGroup(options, key, "{", "}", ed.hintParts(site, hints, true, false))
	}
	module := "mcp.types"
	if strings.HasPrefix(sdk, "mcp_types") {
		module = "mcp_types"
	}
	class, imports := ed.importName(site, module, "ToolAnnotations")
	if class == "" {
		return nil
	}
	return withImports(ed.addGroup(options, key, class+"(", ")", ed.hintParts(site, hints, false, snake)), imports)
}

func (ed editor) hintParts(n *syntax.Node, hints []locator.Setting, inDictionary, snake bool) []match.Entry {
	var parts []match.Entry
	for _, hint := range hints {
		label := hintKey(hint, snake) + "="
		if inDictionary {
			label = ed.quoted(n, hintKey(hint, snake)) + ": "
		}
		parts = append(parts, match.Entry{Key: hint.Key, Code: label + ed.hintValue(n, hint)})
	}
	return parts
}

func hintKey(hint locator.Setting, snake bool) string {
	if snake {
		return snakeCase[hint.Key]
	}
	return hint.Key
}

func (ed editor) hintValue(n *syntax.Node, hint locator.Setting) string {
	switch {
	case hint.IsText:
		return ed.quoted(n, hint.Text)
	case hint.Flag:
		return "True"
	}
	return "False"
}
