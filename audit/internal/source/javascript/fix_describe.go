package javascript

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// descriptionKeepers are the methods after which an earlier description is still the property's.
var descriptionKeepers = []string{"optional", "default", "min", "max"}

// describe sets the description of the parameter that keys name within the input schema.
func (e *evaluator) describe(config value, keys []string, text string) (match.Change, bool) {
	schema, _ := e.member(config, "inputSchema")
	property, below := e.parameter(e.eval(valueOf(schema)), keys)
	if property == nil || property.Broken || !slices.Equal(below, []string{"description"}) || !e.describable(valueOf(property)) {
		return match.Change{}, false
	}
	chain := unwrap(valueOf(property))
	quoted := e.moduleOf(property).style.quoted(text)
	if current := descriptionInForce(chain); current != nil {
		// Words that the server did not list mean a stale build, and they are the author's to keep.
		if words, ok := literal(current); !ok || strings.TrimSpace(words) != "" {
			return match.Change{}, false
		}
		return replacement(property, current, quoted), true
	}
	lead, end := chainBreak(chain), chain.End
	if chain.Is("shorthand_property_identifier") {
		lead = ": " + chain.Text()
	} else if chain.Parent.Is("non_null_expression") {
		end = chain.Parent.End
	}
	return insertion(property, end, "description", lead+".describe("+quoted+")"), true
}

// descriptionInForce is the argument of the .describe call that describes the whole chain, if any.
func descriptionInForce(chain *syntax.Node) *syntax.Node {
	c := asCall(chain)
	for slices.Contains(descriptionKeepers, c.name) {
		c = asCall(unwrap(c.receiver))
	}
	if c.name == "describe" {
		return c.argument(0)
	}
	return nil
}

// chainBreak is what goes before one more call: a new line if the last call has its own.
func chainBreak(chain *syntax.Node) string {
	method := asCall(chain).callee.Field("property")
	if method == nil {
		return ""
	}
	if indent, ok := indentation(method, method.Start-len(".")); ok {
		return chain.File.Newline(chain.End) + indent
	}
	return ""
}
