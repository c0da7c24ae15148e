package rules

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/schematree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// What a limit on a schema's size counts.
const (
	countedProperties = "properties"
	countedLevels     = "levels of objects"
	countedChoices    = "enum values"
)

// clientSubsetRules are for the model APIs that take only a subset of JSON Schema.
var clientSubsetRules = []Rule{
	clientRule(Rule{
		ID: ruleKeyword, Severity: audit.Warning,
		Summary: "An input schema has a keyword that a chosen model API does not take.",
		Reason:  "Gemini was reported to refuse `exclusiveMinimum` and `exclusiveMaximum`, and OpenAI's strict mode refuses `allOf`, `not` and `if`.",
		Before:  exampleParameters(`"limit":{"type":"integer","exclusiveMinimum":0}`),
		After:   exampleParameters(`"limit":{"type":"integer","minimum":1}`),
	}, unsupportedKeywords),
	clientRule(Rule{
		ID: ruleEnumType, Severity: audit.Warning,
		Summary: "An `enum` in an input schema has a value that is no string.",
		Reason:  "Gemini was reported to take only enums of strings.",
		Before:  exampleParameters(`"stars":{"type":"integer","enum":[1,2,3]}`),
		After:   exampleParameters(`"stars":{"type":"integer","minimum":1,"maximum":3}`),
	}, func(limits limitSet) check {
		return eachInputSchema(func(_ *server, tool *item, n *schematree.Node) []defect {
			for _, choice := range n.Get("enum").Items() {
				if !choice.IsString() {
					return at(n.Pointer("enum"),
						fmt.Sprintf("%s has %s in its `enum`, which is no string, so %s. Use strings, or give the choices in the description.",
							placeOf(tool, n), quoteJSON(choice), limits.consequence()))
				}
			}
			return nil
		})
	}),
	clientRule(Rule{
		ID: ruleStringFormat, Severity: audit.Warning,
		Summary: "A string in an input schema has a `format` other than `enum` and `date-time`.",
		Reason:  "Gemini was reported to take no other.",
		Before:  exampleParameters(`"link":{"type":"string","format":"uri"}`),
		After:   exampleParameters(`"link":{"type":"string","description":"An absolute URL."}`),
	}, func(limits limitSet) check {
		return eachInputSchema(func(_ *server, tool *item, n *schematree.Node) []defect {
			format := n.Get("format").Text()
			if format == "" || !n.HasType("string") || limits.naming(format) != nil {
				return nil
			}
			return at(n.Pointer("format"),
				fmt.Sprintf("%s has the format %s, so %s. Say it in the description instead.", placeOf(tool, n), text.Quote(format), limits.consequence()))
		})
	}),
	clientRule(Rule{
		ID: ruleOpenObject, Severity: audit.Warning,
		Summary: "An object in an input schema does not have `additionalProperties: false`.",
		Reason: "OpenAI's strict mode takes only closed objects. " +
			"A map, or an object that is made of several schemas, gets no fix, since closing it would refuse valid calls.",
		Before: exampleParameters(`"query":{"type":"string"}`),
		After:  exampleTool(`{"type":"object","properties":{"query":{"type":"string"}},"additionalProperties":false}`),
	}, openObjects),
	clientRule(Rule{
		ID: ruleOptionalField, Severity: audit.Warning,
		Summary: "An object in an input schema has a property that is not required.",
		Reason:  "OpenAI's strict mode wants every property required, and an optional one made nullable instead.",
		Before:  exampleParameters(`"query":{"type":"string"}`),
		After:   exampleTool(`{"type":"object","properties":{"query":{"type":["string","null"]}},"required":["query"]}`),
	}, optionalFields),
	clientRule(Rule{
		ID: ruleSchemaSize, Severity: audit.Warning,
		Summary: "An input schema has over 5,000 properties, 10 levels of objects or 1,000 enum values.",
		Reason:  "OpenAI's strict mode refuses a larger one.",
		Before:  exampleTool(nested(`{"type":"object","properties":{"within":%s}}`, 11)),
		After:   exampleTool(nested(`{"type":"object","properties":{"within":%s}}`, 2)),
	}, oversizedSchemas),
}

func unsupportedKeywords(limits limitSet) check {
	return eachInputSchema(func(_ *server, tool *item, n *schematree.Node) []defect {
		var defects []defect
		for _, member := range n.Members() {
			broken := limits.naming(member.Key)
			if broken == nil || member.Key == "allOf" && slices.Contains(roots(tool.input), n) {
				continue // clients/root-combinator speaks for the root.
			}
			advice := "Say it in the description, and check it in the handler."
			if inclusive := map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}[member.Key]; inclusive != "" {
				advice = "Use `" + inclusive + "` with the nearest value that is allowed."
			}
			defects = append(defects, defect{pointer: n.Pointer(member.Key),
				message: fmt.Sprintf("%s uses `%s`, so %s. %s", placeOf(tool, n), member.Key, broken.consequence(), advice)})
		}
		return defects
	})
}

// describesObject reports whether a schema says what an object holds, rather than narrowing one.
func describesObject(n *schematree.Node) bool {
	return (n.HasType("object") || n.Get("properties").IsObject() && n.Get("type") == nil) && !n.IsTest()
}

func openObjects(limits limitSet) check {
	return eachInputSchema(func(s *server, tool *item, n *schematree.Node) []defect {
		if !describesObject(n) || n.IsClosed() || n.Target != nil && n.Get("properties") == nil {
			return nil
		}
		d := defect{pointer: n.Pointer(), message: fmt.Sprintf(
			"%s is an open object, so %s. List its properties, and set `additionalProperties` to false.", placeOf(tool, n), limits.consequence())}
		if canClose(n) && undefinedRequired(s, tool, n) == nil {
			d.fix = &audit.Fix{
				Title:    "Close an object of tool " + tool.label + "; calls with unknown fields may now be refused",
				Question: "Does every caller send only the listed fields? A closed object refuses any other.",
				Patch:    []audit.PatchOp{{Op: "add", Path: n.Pointer("additionalProperties"), Value: json.RawMessage("false")}},
			}
		}
		return []defect{d}
	})
}

// canClose reports whether an object lists all that it is meant to hold. One that lists nothing
// is free-form, unless it is the root of a tool without parameters.
func canClose(n *schematree.Node) bool {
	listed := len(n.Get("properties").Members())
	if n.Group().Dynamic || listed == 0 && n.Parent != nil {
		return false
	}
	// Branches of anyOf and oneOf exclude one another, so they need not know each other's fields.
	isAlternative := (n.Keyword == "anyOf" || n.Keyword == "oneOf") && n.Parent.Get("properties") == nil &&
		!slices.ContainsFunc(n.Children, (*schematree.Node).IsBranch)
	return isAlternative || len(n.Group().Properties) == listed
}

func optionalFields(limits limitSet) check {
	return eachInputSchema(func(_ *server, tool *item, n *schematree.Node) []defect {
		if !describesObject(n) {
			return nil
		}
		required := map[string]bool{}
		for _, name := range n.Get("required").Items() {
			required[name.Text()] = true
		}
		var optional []string
		for _, property := range schematree.Distinct(n.Get("properties")) {
			if !required[property.Key] {
				optional = append(optional, property.Key)
			}
		}
		if optional == nil {
			return nil
		}
		return atEach(n.Pointer("required"), optional, fmt.Sprintf("%s does not require %s, so %s. Require every property, and let an optional one be null.",
			placeOf(tool, n), quoteAll(optional), limits.consequence()))
	})
}

func oversizedSchemas(limits limitSet) check {
	return each(audit.KindTool, func(_ *server, tool *item) []defect {
		counts := map[string]int{countedLevels: tool.input.Nesting()}
		for _, n := range tool.input.Nodes {
			counts[countedProperties] += len(n.Get("properties").Members())
			counts[countedChoices] += len(n.Get("enum").Items())
		}
		var defects []defect
		for _, limit := range limits {
			if counts[limit.of] > limit.most {
				defects = append(defects, defect{pointer: "/inputSchema", digest: text.Digest(limit.of), message: fmt.Sprintf(
					"%s has %d %s in its input schema. Over %d, %s. Split the tool, or simplify the schema.", tool.subject(), counts[limit.of], limit.of,
					limit.most, limitSet{limit}.consequence())})
			}
		}
		return defects
	})
}
